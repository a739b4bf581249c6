/* The routines other than a single gemm, against their definitions. */
#include "level3.h"

#include "engine/private.h"

static void try_routines(evener_worker *worker, unsigned count, int64_t side)
{
    for (unsigned seed = 1; seed <= count; seed++) {
        unsigned state = seed;
        const routine_sample made = random_routine(&state, seed % 7 ? side : 3);
        evener_product product;
        if (evener_device_is_gpu(&worker->device)) {
            worker->rates.memory = (double)(pick(&state, 96, 200) << pick(&state, 10, 14));
            worker->rates.staged = (unsigned)pick(&state, 0, EVENER_ALL_MATRICES);
            worker->rates.upload = (double)(1000000 << pick(&state, 4, 10));
        }
        assert_ok(evener_call_product(&made.call, &product, &error));

        /* In two strips, as several devices would do it. */
        const int64_t length = evener_strips_length(&product.shape), cut = seed % 2 ? pick(&state, 0, length) : 0;
        for (int half = 0; half < 2; half++) {
            const evener_product strip =
                evener_strip(&product, half ? (evener_range){cut, length - cut} : (evener_range){0, cut});
            assert_ok(evener_worker_multiply(worker, &strip, &error));
        }
        assert_routine(made, seed);
    }
}

static void every_cpu_backend_does_them(void **state)
{
    (void)state;
    for (const char **name = (const char *[]){BUILT_BACKENDS NULL}; *name; name++) {
        evener_worker worker;
        open_worker(&worker, *name, "threads=1");
        assert_int_equal(worker.device.info.all_routines, strcmp(*name, "gsl") != 0);
        try_routines(&worker, 300, 80);
        evener_worker_close(&worker);
    }
}

static void the_gpu_does_them_in_any_memory(void **state)
{
    (void)state;
    evener_worker worker;
    open_worker(&worker, gpu_backend(), "");
    try_routines(&worker, 700, 90);
    evener_worker_close(&worker);
}

/* With cuBLAS's grain, and so with its usual kernels. */
static void the_public_calls_do_them(void **state)
{
    (void)state;
    for (const char **options = (const char *[]){"gpus=none", "offload=always,measure=no,gpus=0", NULL}; *options;
         options++) {
        evener_engine *engine = engine_with(gpu_backend(), *options);
        for (unsigned seed = 1; seed <= 400; seed++) {
            unsigned s = seed;
            const routine_sample made = random_routine(&s, seed % 50 ? 20 : 200);
            assert_ok(call_routine(engine, &made.call, seed % 2 ? &error : NULL));
            assert_routine(made, seed);
        }
        evener_engine_close(engine);
    }
}

static void they_are_right_wherever_the_gpus_fail(void **state)
{
    (void)state;
    int retired = 0;

    for (unsigned trial = 0, seed = 1; trial < 500; trial++) {
        char number[16];
        snprintf(number, sizeof number, "%d", (int)pick(&seed, 1, trial % 3 ? 120 : 20));
        setenv("EVENER_SIMULATED_FAULT", number, 1);
        evener_engine *engine = engine_with("simulated", trial % 4 ? "offload=always,measure=no,mem=100K,gpus=0"
                                                                   : "offload=always,measure=no,mem=100K,gpus=0:1:2");
        unsetenv("EVENER_SIMULATED_FAULT");

        const routine_sample made = random_routine(&seed, 90);
        assert_ok(call_routine(engine, &made.call, &error));
        assert_routine(made, trial);
        retired += evener_engine_notice(engine) != NULL;
        evener_engine_close(engine);
    }
    assert_in_range(retired, 100, 450);
}

static void trsm_survives_a_tiny_diagonal(void **state)
{
    (void)state;
    for (const char **options = (const char *[]){"gpus=none", "offload=always,measure=no,gpus=0", NULL}; *options;
         options++)
        for (int64_t n = 3; n <= 300; n *= 10) {
            evener_engine *engine = engine_with(gpu_backend(), *options);
            double *a = test_calloc(2 * (size_t)(n * n), sizeof *a), *b = a + n * n;
            for (int64_t i = 0; i < n; i++)
                a[i * n + i] = b[i * n + i] = n == 3 || i == n / 3 ? 0x1p-1074 : 2;
            assert_ok(evener_dtrsm(engine, EVENER_COLUMN_MAJOR, EVENER_LEFT, EVENER_LOWER, EVENER_PLAIN,
                                   EVENER_NON_UNIT, n, n, 1, a, n, b, n, &error));
            for (int64_t i = 0; i < n * n; i++)
                assert_true(b[i] == (i % (n + 1) == 0));
            test_free(a);
            evener_engine_close(engine);
        }
}

/* An H200's rates. */
static const evener_rates card = {
    5.7e13,          90, 100, 4.7e-6, 5.4e10, 4.6e10, 1.4e11, 128, .staged = EVENER_ALL_MATRICES, .stage = 5e10,
    .column = 1.4e-7};

static evener_shape shape_of(evener_level3 routine, int64_t n, int64_t k)
{
    const evener_call call = {
        .shape = {EVENER_D, .m = n, .n = n, .k = k, .lda = n, .ldb = n, .ldc = n, .routine = routine}};

    return evener_call_unfold(&call).shape;
}

static void only_what_is_needed_crosses_the_link(void **state)
{
    (void)state;
    const evener_shape shapes[] = {shape_of(EVENER_SYRK, 16384, 16384),  shape_of(EVENER_SYRK, 4096, 100000),
                                   shape_of(EVENER_GEMMT, 16384, 16384), shape_of(EVENER_SYMM, 16384, 0),
                                   shape_of(EVENER_TRMM, 16384, 0),      shape_of(EVENER_TRSM, 32768, 0)};
    evener_graph graph = {0};

    for (const evener_shape *s = shapes; s < shapes + sizeof shapes / sizeof *shapes; s++) {
        evener_tuning tuning;
        double bytes = 0;
        assert_ok(evener_tune(&card, s, &tuning, &error));
        evener_algorithm_for(s)->emit(&(evener_product){.shape = *s}, &tuning, NULL, NULL, &graph);
        for (const evener_operation *o = graph.operations; o < graph.operations + graph.count; o++)
            if (o->stream == EVENER_UPLOAD || o->stream == EVENER_DOWNLOAD)
                bytes += 8 * (double)evener_block_area(o->views[0].stored);
        print_message("%s: %.3f of the bytes, predicted at %.1f TFLOP/s\n", evener_routine_name(s),
                      bytes / evener_shape_bytes(s), 1e-12 * evener_flops(s) / tuning.seconds);
        assert_true(bytes >= evener_shape_bytes(s) && bytes < 1.05 * evener_shape_bytes(s));
    }
    evener_graph_free(&graph);
}

static void a_batch_is_predicted_to_overlap_its_products(void **state)
{
    (void)state;
    evener_shape shape = evener_plain_shape(EVENER_D, 2048, 2048, 2048);
    evener_rates pinned = card;

    pinned.stage = 1e12;
    const double one = evener_predict_product(&pinned, &shape);
    shape.count = 64;
    assert_true(evener_predict_product(&pinned, &shape) < 0.9 * 64 * one);
}

static void flops_count_the_entries_of_a_triangle(void **state)
{
    (void)state;
    for (unsigned trial = 1, seed = 1; trial <= 500; trial++) {
        const evener_shape s = {.m = pick(&seed, 0, 9),
                                .n = pick(&seed, 0, 9),
                                .k = 1,
                                .routine = EVENER_GEMMT,
                                .uplo = trial % 2,
                                .diagonal = pick(&seed, -12, 12)};
        int entries = 0;
        for (int64_t i = 0; i < s.m; i++)
            for (int64_t j = 0; j < s.n; j++)
                entries += s.uplo == EVENER_LOWER ? j <= i + s.diagonal : j >= i + s.diagonal;
        assert_true(evener_flops(&s) == 2 * entries);
    }
}

static void bad_arguments_are_named(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "gpus=none");
    const evener_order order = EVENER_COLUMN_MAJOR;
    const evener_form plain = EVENER_PLAIN;
    double x[8] = {1}, *list[] = {x, NULL};

    assert_refused(evener_dsyrk(engine, order, (evener_uplo)2, plain, 1, 1, 1, x, 1, 0, x, 1, &error), "uplo");
    assert_refused(evener_zherk(engine, order, EVENER_LOWER, EVENER_TRANSPOSED, 1, 1, 1, x, 1, 0, x, 1, &error),
                   "herk takes no trans but");
    assert_refused(evener_dsymm(engine, order, EVENER_RIGHT, EVENER_LOWER, 1, 2, 1, x, 1, x, 1, 0, x, 1, &error),
                   "lda is 1; it must be at least 2");
    assert_refused(
        evener_dtrsm(engine, order, EVENER_LEFT, EVENER_LOWER, plain, EVENER_UNIT, 2, 1, 1, x, 2, x, 1, &error),
        "ldb is 1");
    assert_refused(
        evener_dgemm_batch_strided(engine, order, plain, plain, 1, 1, 1, 1, x, 1, 0, x, 1, 0, 0, x, 1, 0, 2, &error),
        "C's stride");
    assert_refused(evener_dgemm_batch(engine, order, plain, plain, 1, 1, 1, 1, (const double **)list, 1,
                                      (const double **)list, 1, 0, list, 1, 2, &error),
                   "product 1 is NULL");
    assert_refused(evener_dgemm_batch(engine, order, plain, plain, 1, 1, 1, 1, (const double **)list, 1,
                                      (const double **)list, 1, 0, list, 1, -1, &error),
                   "negative");
    assert_true(x[0] == 1);
    evener_engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_cpu_backend_does_them),
                                       cmocka_unit_test(the_gpu_does_them_in_any_memory),
                                       cmocka_unit_test(the_public_calls_do_them),
                                       cmocka_unit_test(they_are_right_wherever_the_gpus_fail),
                                       cmocka_unit_test(trsm_survives_a_tiny_diagonal),
                                       cmocka_unit_test(only_what_is_needed_crosses_the_link),
                                       cmocka_unit_test(a_batch_is_predicted_to_overlap_its_products),
                                       cmocka_unit_test(flops_count_the_entries_of_a_triangle),
                                       cmocka_unit_test(bad_arguments_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
