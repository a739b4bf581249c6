/* Tests cannot see speed, so they see what decides it: the operations chosen for seeded products, the order that binds
 * them, and their predicted time. After a change that is meant to alter these, and has been benchmarked on a GPU, run
 * this program with any argument and put its output in recorded.h. */
#include "products.h"

#include "base/hash.h"

enum { PRODUCTS = 56 };

typedef struct {
    size_t operations;
    unsigned long long digest;
    double seconds;
} record;

static const record recorded[PRODUCTS] = {
#include "recorded.h"
};

/* An H200, with all of its memory or with little, and a card whose doubles are slow. */
static evener_rates rates_for(unsigned number)
{
    evener_rates rates = {5.7e13, 90,     100, 4.7e-6, 5.4e10,          4.6e10,          number % 3 ? 1.4e11 : 3e9,
                          128,    1.1e14, 900, 1500,   .stage = 6.4e10, .column = 1.4e-7};

    rates.product = number % 7 == 6 ? 1e12 : rates.product;
    rates.arithmetic = number % 4 == 1 ? EVENER_INT8_WHERE_FASTER : EVENER_NATIVE;
    rates.staged = (unsigned[]){0, EVENER_ALL_MATRICES, 0, EVENER_ALL_MATRICES, 1 << EVENER_RESULT}[number % 5];
    return rates;
}

static evener_shape shape_for(unsigned number)
{
    static const int64_t sides[] = {256, 2048, 4096, 8192, 12000, 16384, 16384, 32768, 48000};
    unsigned seed = 977 * number;
    evener_shape shape = random_shape(&seed, 1, 1, 1);
    const int64_t side = sides[number % 9];

    shape.m = number % 2 ? side : sides[pick(&seed, 0, 8)];
    shape.n = number % 2 ? side : sides[pick(&seed, 0, 8)];
    shape.k = number % 2 ? side : sides[pick(&seed, 0, 8)];
    shape.lda = shape.trans_a ? shape.k : shape.m;
    shape.ldb = shape.trans_b ? shape.n : shape.k;
    shape.ldc = shape.m;
    return shape;
}

static void sizes_of(const evener_operation *o, int64_t sizes[3])
{
    const evener_shape shape = evener_operation_shape(o);

    if (o->opcode == EVENER_COPY)
        sizes[0] = evener_view_length(&o->views[0]), sizes[1] = o->views[0].stored.columns.count;
    else
        sizes[0] = shape.m, sizes[1] = shape.n, sizes[2] = shape.k;
}

/* It takes in all that an operation waits for, directly or not, so it does not depend on which edges are spelt out. */
static unsigned long long digest_of(const evener_graph *graph)
{
    size_t(*awaited)[EVENER_STREAMS] = test_calloc(graph->count + 1, sizeof *awaited), last[EVENER_STREAMS] = {0};
    unsigned long long digest = 0;

    for (size_t i = 0; i < graph->count; i++) {
        const evener_operation *operation = &graph->operations[i];
        int64_t facts[4] = {operation->stream};
        for (int by = 0; by < EVENER_STREAMS; by++)
            for (int stream = 0; stream < EVENER_STREAMS; stream++) {
                const size_t theirs = awaited[by == (int)operation->stream ? last[by] : operation->after[by]][stream];
                awaited[i + 1][stream] = theirs > awaited[i + 1][stream] ? theirs : awaited[i + 1][stream];
            }
        awaited[i + 1][operation->stream] = last[operation->stream] = i + 1;
        sizes_of(operation, facts + 1);
        digest = evener_hash(evener_hash(digest, facts, sizeof facts), awaited[i + 1], sizeof awaited[i + 1]);
    }
    test_free(awaited);
    return digest;
}

static record record_of(unsigned number)
{
    const evener_rates rates = rates_for(number);
    const evener_shape shape = shape_for(number);
    evener_gemm_tuning tuning;
    evener_graph graph = {0};
    record found;

    assert_ok(evener_gemm_tune(&rates, &shape, &tuning, &found.seconds, &error));
    evener_gemm_emit(&(evener_product){.shape = shape}, &tuning, NULL, NULL, &graph);
    found.operations = graph.count;
    found.digest = digest_of(&graph);
    evener_graph_free(&graph);
    return found;
}

static void products_get_the_recorded_graphs_and_times(void **state)
{
    (void)state;
    for (unsigned i = 0; i < PRODUCTS; i++) {
        const record found = record_of(i), *then = &recorded[i];
        if (found.operations != then->operations || found.digest != then->digest ||
            fabs(found.seconds / then->seconds - 1) > 1e-5)
            fail_msg("product %u: %zu operations in %g s, for %zu in %g s", i, found.operations, found.seconds,
                     then->operations, then->seconds);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_get_the_recorded_graphs_and_times)};

    (void)argv;
    if (argc == 1)
        return cmocka_run_group_tests(tests, NULL, NULL);
    puts("// clang-format off");
    for (unsigned i = 0; i < PRODUCTS; i++) {
        const record found = record_of(i);
        printf("{%zu, 0x%016llx, %.7g},\n", found.operations, found.digest, found.seconds);
    }
    return 0;
}
