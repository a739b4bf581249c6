/* Random graphs on the runtime, against the same operations done one by one. */
#include "products.h"

enum { SIDE = 24, AREA = SIDE * SIDE, ON_HOST = 2, ON_DEVICE = 3, BUFFERS = ON_HOST + ON_DEVICE, OPERATIONS = 60 };

static double host[ON_HOST][AREA], expected[BUFFERS][AREA];

/* The first is staged, and the second is not. */
static evener_view whole(int number)
{
    const evener_buffer buffer =
        number < ON_HOST ? (evener_buffer){EVENER_RING_SLOTS + number, number ? EVENER_PINNED : EVENER_PAGEABLE,
                                           .host = (char *)host[number]}
                         : (evener_buffer){EVENER_RING_SLOTS + number, EVENER_ON_DEVICE,
                                           .offset = (number - ON_HOST) * (int64_t)sizeof host[0]};

    return evener_view_of(buffer, EVENER_D, EVENER_PLAIN, SIDE, SIDE, SIDE);
}

static evener_view anywhere_in(int number, int64_t rows, int64_t columns, unsigned *seed)
{
    const evener_view all = whole(number);
    const evener_range down = {pick(seed, 0, SIDE - rows), rows}, along = {pick(seed, 0, SIDE - columns), columns};

    return evener_view_part(&all, down, along);
}

static double *expected_at(const evener_view *view, int64_t i, int64_t j)
{
    return &expected[view->buffer.number - EVENER_RING_SLOTS]
                    [(view->stored.columns.first + j) * SIDE + view->stored.rows.first + i];
}

static void transfer(evener_graph *graph, evener_staging_ring *ring, evener_view from, evener_view to)
{
    evener_graph_transfer(graph, ring, from, to);
    for (int64_t j = 0; j < evener_view_columns(&from); j++)
        memcpy(expected_at(&to, 0, j), expected_at(&from, 0, j), (size_t)evener_view_length(&from));
}

/* With k = 1 and beta = 0 there is one rounding, so every device gives the same bits. */
static void multiply(evener_graph *graph, int64_t m, int64_t n, unsigned *seed)
{
    const int result = (int)pick(seed, 0, ON_DEVICE - 1);
    const evener_view a = anywhere_in(ON_HOST + (result + 1) % ON_DEVICE, m, 1, seed);
    const evener_view b = anywhere_in(ON_HOST + (result + 2) % ON_DEVICE, 1, n, seed);
    const evener_view c = anywhere_in(ON_HOST + result, m, n, seed);
    const evener_operation product =
        evener_blas3(pick(seed, 0, 1) ? EVENER_COMPUTE : EVENER_COMPUTE_TOO, &(evener_shape){.alpha = {1}}, a, b, c);

    evener_graph_add(graph, &product);
    for (int64_t i = 0; i < m * n; i++)
        *expected_at(&c, i % m, i / m) = *expected_at(&a, i % m, 0) * *expected_at(&b, 0, i / m);
}

/* What is downloaded may be uploaded again, as by an algorithm that works in place. */
static void a_graph_gives_what_its_operations_give_in_order(void **state)
{
    (void)state;
    evener_worker worker;
    open_worker(&worker, gpu_backend(), "");
    worker.staging.threads = 2;
    assert_ok(evener_staging_prepare(&worker.staging, &worker.device, (int64_t)sizeof(double) * 2 * SIDE, &error));
    assert_ok(evener_device_reserve(&worker.device, ON_DEVICE * (int64_t)sizeof host[0], &error));

    for (unsigned trial = 1, seed = 1; trial <= 200; trial++) {
        evener_staging_ring ring = {worker.staging.ring.memory, .chunk = (int64_t)sizeof(double) * 2 * SIDE};
        evener_fill_random(EVENER_D, host, (evener_range){0, (int64_t)ON_HOST * AREA}, trial);
        memcpy(expected, host, sizeof host);
        evener_graph_clear(&worker.graph);
        for (int number = ON_HOST; number < BUFFERS; number++)
            transfer(&worker.graph, &ring, whole(number % ON_HOST), whole(number));

        for (int i = 0; i < OPERATIONS; i++) {
            const int64_t m = pick(&seed, 1, SIDE / 2), n = pick(&seed, 1, SIDE / 2), kind = pick(&seed, 0, 4);
            const evener_view here = anywhere_in((int)pick(&seed, 0, ON_HOST - 1), m, n, &seed);
            const evener_view there = anywhere_in((int)pick(&seed, ON_HOST, BUFFERS - 1), m, n, &seed);
            if (kind == 0)
                multiply(&worker.graph, m, n, &seed);
            else
                transfer(&worker.graph, &ring, kind % 2 ? here : there, kind % 2 ? there : here);
        }
        assert_ok(evener_worker_run(&worker, NULL, &error));
        for (int i = 0; i < ON_HOST * AREA; i++)
            if (host[i / AREA][i % AREA] != expected[i / AREA][i % AREA])
                fail_msg("trial %u: number %d", trial, i);
    }
    evener_worker_close(&worker);
}

static void operations_on_different_blocks_do_not_wait_for_each_other(void **state)
{
    (void)state;
    const evener_view here = whole(1), there = whole(ON_HOST);
    const evener_range all = {0, SIDE}, left = {0, SIDE / 2}, right = {SIDE / 2, SIDE / 2};
    evener_graph graph = {0};

    evener_graph_transfer(&graph, NULL, evener_view_part(&here, left, all), evener_view_part(&there, left, all));
    evener_graph_transfer(&graph, NULL, evener_view_part(&there, right, all), evener_view_part(&here, right, all));
    evener_graph_transfer(&graph, NULL, evener_view_part(&there, right, all), evener_view_part(&here, left, all));
    assert_int_equal(graph.operations[1].after[EVENER_UPLOAD], 0);
    assert_int_equal(graph.operations[2].after[EVENER_UPLOAD], 1);
    evener_graph_free(&graph);
}

/* A neighbour on the device would be spoilt by a product over C's padding. */
static void gemm_touches_only_its_own_entries(void **state)
{
    (void)state;
    const evener_gemm_tuning tuning = {16, 32, 32, 16, 16, 1, 16, 16, .block_columns = 16};
    evener_graph graph = {0};
    double flops = 0;

    evener_gemm_emit(&(evener_product){.shape = evener_plain_shape(EVENER_D, 37, 41, 43)}, &tuning, NULL, NULL, &graph);
    for (size_t i = 0; i < graph.count; i++) {
        const evener_shape shape = evener_operation_shape(&graph.operations[i]);
        flops += graph.operations[i].opcode == EVENER_BLAS3 ? evener_flops(&shape) : 0;
    }
    assert_true(flops == 2.0 * 37 * 41 * 43);
    evener_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_graph_gives_what_its_operations_give_in_order),
                                       cmocka_unit_test(operations_on_different_blocks_do_not_wait_for_each_other),
                                       cmocka_unit_test(gemm_touches_only_its_own_entries)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
