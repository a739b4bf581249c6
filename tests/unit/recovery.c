/* A GPU that fails costs time, and nothing else. */
#include "scratch.h"

#include "level3.h"

#include "engine/private.h"
#include "engine/stepping.h"

/* Each GPU fails its Nth operation. */
static evener_engine *failing_engine(int operation, const char *options)
{
    char number[16];

    snprintf(number, sizeof number, "%d", operation);
    setenv("EVENER_SIMULATED_FAULT", number, 1);
    evener_engine *engine = engine_with("simulated", options);
    unsetenv("EVENER_SIMULATED_FAULT");
    return engine;
}

static int count_notices(evener_engine *engine)
{
    int count = 0;

    for (const char *notice; (notice = evener_engine_notice(engine)); count++)
        assert_non_null(strstr(notice, "has failed and is no longer used: the simulated GPU fell off the bus"));
    return count;
}

static void *pinned_copy(evener_engine *engine, const sample *made)
{
    const evener_shape *s = &made->product.shape;

    return memcpy(evener_alloc(engine, bytes_of(s->type, s->ldc, s->n)), made->before, bytes_of(s->type, s->ldc, s->n));
}

/* A link so slow that nothing else counts. */
static void slow_the_links(evener_engine *engine)
{
    for (int type = 0; type < EVENER_TYPES; type++) {
        engine->has_models[type] = true;
        for (size_t i = 1; i < engine->count; i++)
            engine->members[i].rates[type] =
                (evener_rates){1e12, .upload = 1e6 * (double)(i + 2), .download = 1e9, .memory = 1e5, .grain = 8};
    }
}

static void a_split_k_is_right_wherever_the_gpus_fail(void **state)
{
    (void)state;
    int along_k = 0, retired = 0;

    for (unsigned trial = 0, seed = 1; trial < 60; trial++) {
        evener_engine *engine =
            failing_engine(trial % 2 ? (int)pick(&seed, 1, 60) : 0, "offload=always,measure=no,gpus=0:1:2");
        evener_shape s = random_shape(&seed, 1, 12, 1);
        s.k = pick(&seed, 400, 600);
        s.lda = s.trans_a ? s.k : s.m;
        s.ldb = s.trans_b ? s.n : s.k;
        const sample made = sample_of(s, trial);
        slow_the_links(engine);
        along_k += evener_split_choose(engine, &s, EVENER_ALL_MATRICES, 0, 1, true).along_k;
        assert_ok(evener_engine_multiply(engine, &made.product, &error));
        assert_product(made, trial);
        retired += count_notices(engine);
        evener_engine_close(engine);
    }
    assert_true(along_k > 50 && retired > 20);
}

static void a_split_k_writes_only_the_triangle(void **state)
{
    (void)state;
    evener_engine *engine = failing_engine(0, "offload=always,measure=no,gpus=0:1");

    for (unsigned seed = 1, found = 0; found < 12; seed++) {
        unsigned trial = seed, random = seed;
        pick(&trial, 0, 1);
        const evener_shape s = random_arguments(&trial, 200);
        if (!evener_writes_triangle(&s) || s.routine == EVENER_SYR2K || s.alpha[0] == 0 || s.n < 2 || 8 * s.n > s.k)
            continue;
        const routine_sample made = random_routine(&random, 200);
        evener_product product;
        assert_ok(evener_call_product(&made.call, &product, &error));
        slow_the_links(engine);
        assert_true(evener_split_choose(engine, &product.shape, EVENER_ALL_MATRICES, 0, 1, true).along_k);
        assert_ok(call_routine(engine, &made.call, &error));
        assert_routine(made, seed);
        found++;
    }
    evener_engine_close(engine);
}

typedef struct {
    int64_t entries;
    evener_block blocks[1000];
    size_t count;
} redoing;

static void note_undone(void *context, evener_block block)
{
    redoing *r = context;

    r->blocks[r->count++] = block;
    r->entries += evener_block_area(block);
}

static bool copies_c(const evener_graph *graph, const evener_product *product)
{
    bool found = false;

    for (const evener_operation *at = graph->operations; at < graph->operations + graph->count; at++)
        found |= at->views[0].buffer.host == product->c || at->views[1].buffer.host == product->c;
    return found;
}

static void steps_give_way_to_int8_only_if_they_would_use_it(void **state)
{
    (void)state;
    const evener_shape whole = evener_plain_shape(EVENER_D, 16, 16, 2048);

    for (int i = 0; i < 4; i++) {
        evener_engine *engine = engine_with("simulated", i % 2 ? "offload=always,measure=no,gpus=0,arithmetic=int8"
                                                               : "offload=always,measure=no,gpus=0,arithmetic=auto");
        const sample made = sample_of(whole, 1);
        const int64_t steps = i / 2 ? 2 : 32;
        evener_stepping stepping = {0};
        assert_int_equal(evener_stepping_begin(engine, &whole, whole.k / steps, &stepping), i != 3);
        if (!stepping.engine)
            assert_ok(evener_engine_multiply(engine, &made.product, &error));
        for (int64_t step = 0; stepping.engine; step++) {
            const evener_product part = evener_product_part(
                &made.product,
                (evener_box){{0, whole.m}, {0, whole.n}, evener_range_slice((evener_range){0, whole.k}, step, steps)});
            assert_true(evener_stepping_take(&stepping, &part, NULL, NULL));
        }
        assert_int_equal(evener_engine_tally(engine).int8 > 0, i == 3);
        assert_product(made, 1);
        evener_engine_close(engine);
    }
}

/* One tuning serves all forms of a size, and a prediction leaves its own behind. */
static void steps_lay_out_the_forms_of_their_own_product(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "offload=always,measure=no,gpus=0");
    const evener_shape plain = evener_plain_shape(EVENER_D, 70, 40, 300);

    for (unsigned forms = 1; forms <= 4; forms++) {
        evener_shape s = plain;
        evener_stepping stepping = {0};
        s.trans_a = forms & 1 ? EVENER_TRANSPOSED : EVENER_PLAIN;
        s.trans_b = forms & 2 ? EVENER_TRANSPOSED : EVENER_PLAIN;
        s.lda = s.trans_a ? s.k : s.m;
        s.ldb = s.trans_b ? s.n : s.k;
        const sample made = sample_of(s, forms);
        assert_true(isfinite(evener_stepping_predict(engine, &plain, 100)));
        assert_true(evener_stepping_begin(engine, &s, 100, &stepping));
        for (int64_t first = 0; first < s.k; first += 100) {
            const evener_product step =
                evener_product_part(&made.product, (evener_box){{0, s.m}, {0, s.n}, {first, 100}});
            assert_true(evener_stepping_take(&stepping, &step, NULL, NULL));
        }
        assert_product(made, forms);
    }
    evener_engine_close(engine);
}

/* C travels only in the last step, and in the first if it is read. */
static void steps_keep_c_on_the_gpu_wherever_it_fails(void **state)
{
    (void)state;
    int outcomes[3] = {0}; /* nothing is undone, a part, or all */

    for (unsigned trial = 0, seed = 1; trial < 200; trial++) {
        evener_engine *engine = failing_engine((int)pick(&seed, 1, 70), "offload=always,measure=no,gpus=0,mem=1M");
        const sample made = sample_of(random_shape(&seed, 20, 70, 60), trial);
        const evener_shape *s = &made.product.shape;
        const int64_t steps = pick(&seed, 2, 4);
        redoing r = {0};
        evener_stepping stepping = {0};

        assert_int_equal(evener_stepping_begin(engine, s, evener_divide_up(s->k, steps), &stepping),
                         evener_has_arithmetic(s));
        for (int64_t i = 0; stepping.engine; i++) {
            const evener_product step = evener_product_part(
                &made.product,
                (evener_box){{0, s->m}, {0, s->n}, evener_range_slice((evener_range){0, s->k}, i, steps)});
            if (evener_stepping_take(&stepping, &step, note_undone, &r))
                assert_int_equal(copies_c(&stepping.gpu->graph, &step),
                                 i == steps - 1 || (i == 0 && evener_reads_c(s)));
        }
        outcomes[(r.entries > 0) + (r.entries == s->m * s->n)]++;
        if (!evener_has_arithmetic(s))
            note_undone(&r, evener_block_of(s->m, s->n));
        for (size_t i = 0; i < r.count; i++) {
            const evener_product rest =
                evener_product_part(&made.product, (evener_box){r.blocks[i].rows, r.blocks[i].columns, {0, s->k}});
            assert_ok(evener_engine_multiply(engine, &rest, &error));
        }
        assert_product(made, trial);
        evener_engine_close(engine);
    }
    assert_true(outcomes[0] > 0 && outcomes[1] > 0 && outcomes[2] > 0);
}

static void products_are_right_wherever_the_gpus_fail(void **state)
{
    (void)state;
    int retired = 0, lost = 0;

    for (unsigned trial = 0, seed = 1; trial < 150; trial++) {
        const int gpus = trial % 2 ? 1 : 3;
        evener_engine *engine =
            failing_engine((int)pick(&seed, 1, 45), gpus == 1 ? "offload=always,measure=no,mem=40K,gpus=0"
                                                              : "offload=always,measure=no,mem=40K,gpus=0:1:2");
        for (unsigned i = 0; i < 3; i++) {
            const sample made = sample_of(random_shape(&seed, 1, 60, 60), trial);
            const evener_shape *s = &made.product.shape;
            const bool pinned = trial % 3 > 0, direct = trial % 3 == 2;
            evener_product product = made.product;

            product.c = pinned ? pinned_copy(engine, &made) : product.c;
            const evener_status status =
                direct ? call(engine, false, &product, &error) : evener_engine_multiply(engine, &product, &error);
            memmove(made.product.c, product.c, bytes_of(s->type, s->ldc, s->n));
            if (status && direct && evener_reads_c(s) && strstr(error.message, "C is lost")) {
                lost++;
                free_sample(made);
            } else {
                assert_ok(status);
                assert_product(made, trial);
            }
        }
        assert_int_equal(count_notices(engine), gpus - evener_engine_gpus(engine));
        retired += gpus - evener_engine_gpus(engine);
        evener_engine_close(engine);
    }
    assert_in_range(retired, 100, 300);
    assert_true(lost > 0);
}

static void the_other_gpu_takes_over_and_keeps_the_memory_pinned(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "offload=always,measure=no,gpus=0:1");
    evener_device *first = &engine->members[1].worker.device;
    evener_engine *donor = failing_engine(1, "gpus=0");
    const sample made = sample_of(evener_plain_shape(EVENER_D, 40, 40, 40), 1);
    const evener_product pinned = {.c = evener_alloc(engine, 8)};

    void *sound = first->handle;
    first->handle = donor->members[1].worker.device.handle;
    donor->members[1].worker.device.handle = sound;
    evener_engine_close(donor);

    assert_ok(evener_engine_multiply(engine, &made.product, &error));
    assert_product(made, 1);
    assert_int_equal(evener_engine_gpus(engine), 1);
    assert_int_equal(count_notices(engine), 1);
    assert_true(engine->members[2].worker.prepared.tuning.seconds > 0);
    assert_int_equal(evener_engine_staged(engine, &pinned) >> EVENER_RESULT, 0);
    evener_engine_close(engine);
}

static void a_gpu_that_fails_while_it_is_measured_is_retired(void **state)
{
    (void)state;
    evener_engine *engine = failing_engine(3, "gpus=0");
    double seconds = 0;
    const evener_shape shape = evener_plain_shape(EVENER_S, 300, 300, 300);

    assert_ok(evener_engine_predict(engine, &shape, &seconds, &error));
    assert_true(seconds > 0 && isfinite(seconds));
    assert_int_equal(count_notices(engine), 1);
    evener_engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_split_k_is_right_wherever_the_gpus_fail),
                                       cmocka_unit_test(a_split_k_writes_only_the_triangle),
                                       cmocka_unit_test(steps_give_way_to_int8_only_if_they_would_use_it),
                                       cmocka_unit_test(steps_lay_out_the_forms_of_their_own_product),
                                       cmocka_unit_test(steps_keep_c_on_the_gpu_wherever_it_fails),
                                       cmocka_unit_test(products_are_right_wherever_the_gpus_fail),
                                       cmocka_unit_test(the_other_gpu_takes_over_and_keeps_the_memory_pinned),
                                       cmocka_unit_test(a_gpu_that_fails_while_it_is_measured_is_retired)};
    return cmocka_run_group_tests(tests, use_an_empty_cache, remove_scratch);
}
