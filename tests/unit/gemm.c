#include "products.h"

#include "worker/calibrate.h"

static void try_products(evener_worker *worker, unsigned count, int64_t side, int64_t depth)
{
    for (unsigned seed = 1; seed <= count; seed++) {
        unsigned state = seed;
        const sample made = sample_of(random_shape(&state, 0, seed % 4 ? side : 3, seed % 5 ? depth : 2), seed);
        if (evener_device_is_gpu(&worker->device)) {
            worker->rates.memory = (double)(pick(&state, 12, 100) << pick(&state, 10, 14));
            worker->rates.staged = (unsigned)pick(&state, 0, EVENER_ALL_MATRICES);
            worker->rates.upload = (double)(1000000 << pick(&state, 4, 10));
        }
        assert_ok(evener_worker_multiply(worker, &made.product, &error));
        assert_product(made, seed);
    }
}

static void every_cpu_backend_is_gemm(void **state)
{
    (void)state;
    for (const char **name = (const char *[]){BUILT_BACKENDS NULL}; *name; name++) {
        evener_worker worker;
        open_worker(&worker, *name, "threads=2");
        print_message("%s, kernel '%s', from %s\n", worker.device.info.library, worker.device.info.kernel,
                      worker.device.info.file);
        /* This program links GSL, whose cblas_dgemm would win an ordinary lookup. */
        assert_non_null(strstr(strrchr(worker.device.info.file, '/'), *name));
        try_products(&worker, 60, 40, 60);
        try_products(&worker, 2, 400, 600);
        evener_worker_close(&worker);
    }
}

static void the_gpu_is_gemm_in_any_memory(void **state)
{
    (void)state;
    evener_worker worker;
    open_worker(&worker, gpu_backend(), "");
    try_products(&worker, 400, 90, 200);
    evener_worker_close(&worker);
}

/* The tuner would never choose most of these. */
static void every_tuning_is_gemm(void **state)
{
    (void)state;
    evener_worker worker;
    open_worker(&worker, gpu_backend(), "");
    worker.staging.threads = 2;
    assert_ok(evener_staging_prepare(&worker.staging, &worker.device, (int64_t)48 * 16 * 4, &error));
    for (unsigned seed = 1; seed <= 400; seed++) {
        unsigned s = seed;
        evener_shape shape = random_shape(&s, 1, 60, 80);
        shape.alpha[0] = 1;
        const sample made = sample_of(shape, seed);
        evener_gemm_tuning tuning = {.grain = 2, .first_panel = 2, .growth = (double)pick(&s, 1, 3)};
        for (int64_t **size = (int64_t *[]){&tuning.tile_m, &tuning.tile_n, &tuning.sweep, NULL}; *size; size++)
            **size = 2 * pick(&s, 1, 24);
        tuning.panel = 2 * pick(&s, 1, 6);
        tuning.early_panels = seed % 5;
        tuning.block_rows = 2 * pick(&s, 1, 12);
        tuning.block_columns = 2 * pick(&s, 1, 6);
        tuning.staged = (unsigned)pick(&s, 0, EVENER_ALL_MATRICES);
        tuning.chunk = 48 * evener_element_bytes(shape.type) * pick(&s, 1, 4);

        const int64_t bytes = evener_gemm_workspace_of(&shape, &tuning).bytes;
        assert_ok(worker.device.backend->reserve(worker.device.handle, bytes, &error));
        evener_gemm_emit(&made.product, &tuning, worker.staging.ring.memory, NULL, &worker.graph);
        assert_ok(evener_worker_run(&worker, NULL, &error));
        assert_product(made, seed);
    }
    evener_worker_close(&worker);
}

static void the_last_tile_may_be_narrow_and_shallow(void **state)
{
    (void)state;
    const evener_gemm_tuning twos = {2, 2, 2, 2, 2, .growth = 1, .sweep = 2, .block_rows = 2, .block_columns = 2};
    const sample made = sample_of(evener_plain_shape(EVENER_D, 2, 7, 21), 1);
    evener_worker worker;
    open_worker(&worker, gpu_backend(), "");
    const int64_t bytes = evener_gemm_workspace_of(&made.product.shape, &twos).bytes;
    assert_ok(worker.device.backend->reserve(worker.device.handle, bytes, &error));
    evener_gemm_emit(&made.product, &twos, NULL, NULL, &worker.graph);
    assert_ok(evener_worker_run(&worker, NULL, &error));
    assert_product(made, 1);
    evener_worker_close(&worker);
}

/* What makes the tests above worth having without a GPU. */
static void the_simulated_gpu_exposes_a_missing_dependency(void **state)
{
    (void)state;
    for (int dropped = 0; dropped < EVENER_STREAMS; dropped++) {
        evener_worker worker;
        open_worker(&worker, "simulated", "mem=24K");
        worker.rates.staged = dropped >= EVENER_STAGE_IN ? EVENER_ALL_MATRICES : 0;
        sample made = sample_of(evener_plain_shape(EVENER_D, 96, 96, 96), 1);
        const size_t bytes = bytes_of(EVENER_D, 96, 96);
        assert_ok(evener_worker_multiply(&worker, &made.product, &error));
        memcpy(made.before, made.product.c, bytes);

        for (size_t i = 0; i < worker.graph.count; i++)
            worker.graph.operations[i].after[dropped] = 0;
        for (int order = 0; order < 10 && memcmp(made.before, made.product.c, bytes) == 0; order++)
            assert_ok(evener_worker_run(&worker, NULL, &error));
        if (memcmp(made.before, made.product.c, bytes) == 0)
            fail_msg("stream %d", dropped);
        memcpy(made.product.c, made.before, bytes);
        assert_product(made, 1);
        evener_worker_close(&worker);
    }
}

static void workspace_follows_the_problem_and_the_cap(void **state)
{
    (void)state;
    evener_worker worker;
    open_worker(&worker, gpu_backend(), "mem=1M");
    worker.rates.grain = (double)worker.device.info.grain;
    const evener_shape tiny = evener_plain_shape(EVENER_S, 2, 7, 21),
                       large = evener_plain_shape(EVENER_D, 600, 600, 600);
    assert_ok(evener_worker_prepare(&worker, &tiny, &error));
    assert_true(worker.device.reserved <= 200 << 10);

    const sample made = sample_of(large, 1);
    assert_ok(evener_worker_multiply(&worker, &made.product, &error));
    assert_true(worker.device.reserved <= 1 << 20);
    assert_product(made, 1);

    worker.rates.memory = 1000;
    assert_refused(evener_worker_prepare(&worker, &tiny, &error), "1000 bytes of GPU memory is too little");
    evener_worker_close(&worker);
}

static void a_gpu_that_lost_memory_makes_do(void **state)
{
    (void)state;
    evener_worker worker;
    open_worker(&worker, "simulated", "");
    worker.rates.memory = (double)(worker.device.memory = (int64_t)1 << 34); /* it really has 1 GiB */
    worker.rates.grain = 128;
    const evener_shape shape = evener_plain_shape(EVENER_D, 9000, 9000, 9000);
    assert_ok(evener_worker_prepare(&worker, &shape, &error));
    assert_in_range(worker.device.reserved, 1, 1 << 30);
    evener_worker_close(&worker);
}

/* Tiles of a few elements take over half a million operations. */
static void a_product_may_take_several_graphs(void **state)
{
    (void)state;
    const int64_t sides[][2] = {{160, 159}, {26000, 1}};

    for (unsigned i = 0; i < 2; i++) {
        evener_worker worker;
        open_worker(&worker, "simulated", "mem=256");
        worker.rates.grain = 1;
        evener_shape shape = evener_plain_shape(EVENER_D, sides[i][0], sides[i][1], 100);
        shape.beta[0] = 2;
        const sample made = sample_of(shape, i);
        assert_ok(evener_worker_multiply(&worker, &made.product, &error));
        assert_product(made, i);

        evener_gemm_emit(&(evener_product){.shape = shape}, &worker.prepared.tuning.gemm, NULL, NULL, &worker.graph);
        assert_true(worker.graph.overflowed);
        evener_worker_close(&worker);
    }
}

/* The partitioner asks what each device would take alone, however large the cluster. */
static void a_cluster_s_product_has_a_predicted_time_on_one_gpu(void **state)
{
    (void)state;
    const evener_rates rates = {.product = 5e13, .upload = 5e10, .download = 5e10, .memory = 8e10, .grain = 128};
    const evener_shape shape = evener_plain_shape(EVENER_D, 2000000, 2000000, 2000000);

    assert_true(fabs(evener_predict_product(&rates, &shape) / (evener_flops(&shape) / 5e13) - 1) < 0.05);
}

static void the_predicted_time_lies_between_full_overlap_and_none(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 200; seed++) {
        unsigned s = seed;
        const evener_rates rates = {.product = 5e13, .upload = 5e10, .download = 5e10, .memory = 8e10, .grain = 128};
        const int64_t m = pick(&s, 1000, 30000), n = pick(&s, 1000, 30000), k = pick(&s, 100, 30000);
        const evener_shape shape = evener_plain_shape(EVENER_D, m, n, k);
        const double product = evener_flops(&shape) / 5e13, in = 8 * (double)((m + n) * k) / 5e10;
        const double out = 8 * (double)(m * n) / 5e10, predicted = evener_predict_product(&rates, &shape);
        const double columns = 2e-7 * (double)(k + 2 * n);
        if (predicted < fmax(product, fmax(in, out)) || predicted > 0.95 * (product + in + out + columns))
            fail_msg("seed %u", seed);
    }
}

static void rates_are_measured_and_survive_as_facts(void **state)
{
    (void)state;
    evener_worker worker;
    evener_facts facts = {0};
    evener_rates loaded;
    open_worker(&worker, gpu_backend(), "mem=64M");
    assert_ok(evener_calibrate(&worker, EVENER_Z, 0, &error));
    assert_ok(evener_rates_store(&worker.rates, &facts, &error));
    assert_ok(evener_rates_load(&facts, &loaded, &error));
    assert_true(fabs(loaded.product / worker.rates.product - 1) < 1e-4);
    assert_true(fabs(loaded.memory * (1 + worker.device.info.scratch) / (64 << 20) - 1) < 1e-4);
    assert_true(worker.rates.column > 0 && fabs(loaded.column / worker.rates.column - 1) < 1e-4);

    /* As a model of 1.0.0 has them. */
    evener_facts_free(&facts);
    worker.rates.column = 0;
    assert_ok(evener_rates_store(&worker.rates, &facts, &error));
    assert_null(evener_facts_get(&facts, "rate.column"));
    assert_ok(evener_rates_load(&facts, &loaded, &error));
    assert_true(loaded.column == 1.4e-7);

    assert_ok(evener_facts_set(&facts, &error, "rate.upload", "0"));
    assert_refused(evener_rates_load(&facts, &loaded, &error), "rate.upload");
    evener_facts_free(&facts);
    evener_worker_close(&worker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_cpu_backend_is_gemm),
                                       cmocka_unit_test(the_gpu_is_gemm_in_any_memory),
                                       cmocka_unit_test(every_tuning_is_gemm),
                                       cmocka_unit_test(the_last_tile_may_be_narrow_and_shallow),
                                       cmocka_unit_test(the_simulated_gpu_exposes_a_missing_dependency),
                                       cmocka_unit_test(workspace_follows_the_problem_and_the_cap),
                                       cmocka_unit_test(a_gpu_that_lost_memory_makes_do),
                                       cmocka_unit_test(a_product_may_take_several_graphs),
                                       cmocka_unit_test(a_cluster_s_product_has_a_predicted_time_on_one_gpu),
                                       cmocka_unit_test(the_predicted_time_lies_between_full_overlap_and_none),
                                       cmocka_unit_test(rates_are_measured_and_survive_as_facts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
