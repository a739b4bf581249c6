/* What tests/unit/gemm.c does not reach of the OpenCL back end. tests/opencl.bats runs both. */
#include "products.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

#include "base/clock.h"
#include "engine/private.h"

/* CLBlast copies only the operands of large products, so it is told that all are large. */
static void use_scratch_always(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;

    assert_int_equal(clGetPlatformIDs(16, platforms, &count), CL_SUCCESS);
    for (cl_uint i = 0; i < count && i < 16; i++) {
        cl_device_id device;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS)
            assert_int_equal(CLBlastOverrideParameters(device, "GemmRoutine", CLBlastPrecisionComplexDouble, 1,
                                                       (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"}, (size_t[]){1}),
                             CLBlastSuccess);
    }
}

/* One product of the whole matrices, whose copies are larger than the least scratch, 4 MiB. */
static void a_product_is_halved_until_its_copies_fit(void **state)
{
    static const int64_t sizes[][3] = {{1201, 30, 250}, {250, 1201, 30}, {130, 130, 1201}};
    const evener_gemm_tuning whole = {16,
                                      1216,
                                      1216,
                                      .first_panel = 1216,
                                      .panel = 16,
                                      .growth = 1,
                                      .sweep = 1216,
                                      .block_rows = 1216,
                                      .block_columns = 1216};
    evener_worker worker;

    (void)state;
    use_scratch_always();
    open_worker(&worker, "opencl", "");
    for (unsigned seed = 0; seed < 9; seed++) {
        const int64_t *size = sizes[(seed + seed / 3) % 3];
        const evener_shape shape = {EVENER_Z,
                                    (evener_form)(seed % 3),
                                    (evener_form)(seed / 3),
                                    size[0],
                                    size[1],
                                    size[2],
                                    {1, -2},
                                    {seed % 2, 0},
                                    1203,
                                    1203,
                                    .ldc = 1203};
        const sample made = sample_of(shape, seed);
        evener_gemm_tuning tuning = whole;
        tuning.tile_m = evener_round_up(shape.m, 16);
        tuning.tile_n = evener_round_up(shape.n, 16);
        tuning.sweep = evener_round_up(shape.k, 16);
        assert_ok(evener_device_reserve(&worker.device, evener_gemm_workspace_of(&shape, &tuning).bytes, &error));
        evener_gemm_emit(&made.product, &tuning, NULL, NULL, &worker.graph);
        assert_ok(evener_worker_run(&worker, NULL, &error));
        assert_product(made, seed);
    }
    evener_worker_close(&worker);
}

static void all_memory_is_staged_through_the_drivers_ring_and_can_be_traced(void **state)
{
    const sample made = sample_of(evener_plain_shape(EVENER_D, 100, 90, 80), 1);
    evener_worker worker;

    (void)state;
    open_worker(&worker, "opencl", "mem=128K");
    worker.tracing = true;
    const double start = evener_now();
    assert_ok(evener_worker_multiply(&worker, &made.product, &error));
    assert_product(made, 1);
    assert_int_equal(worker.prepared.tuning.gemm.staged, EVENER_ALL_MATRICES);
    assert_non_null(worker.staging.ring.memory);
    assert_null(worker.staging.ring.own.memory);
    assert_true(worker.event_count > 0);
    for (const evener_event *event = worker.events; event < worker.events + worker.event_count; event++)
        assert_true(start <= event->span.start && event->span.start <= event->span.end &&
                    event->span.end <= evener_now());
    evener_worker_close(&worker);
}

static void memory_that_cuda_has_pinned_is_staged_for_opencl(void **state)
{
    const sample made = sample_of(evener_plain_shape(EVENER_D, 1000, 300, 300), 1);
    evener_product product = made.product;
    const size_t bytes = bytes_of(EVENER_D, 1000, 300);
    evener_engine *engine;

    (void)state;
    assert_ok(evener_engine_open("offload=always,measure=no", &engine, &error));
    assert_int_equal(evener_engine_gpus(engine), 2);
    product.a = memcpy(evener_alloc(engine, bytes), product.a, bytes);
    assert_ok(call(engine, false, &product, &error));
    assert_product(made, 1);
    assert_int_equal(engine->members[1].worker.rates.staged, EVENER_ALL_MATRICES & ~(1U << EVENER_A));
    assert_int_equal(engine->members[2].worker.rates.staged, EVENER_ALL_MATRICES);
    evener_engine_close(engine);
}

/* With an argument, the host has one GPU of CUDA's and one of OpenCL's. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_is_halved_until_its_copies_fit),
        cmocka_unit_test(all_memory_is_staged_through_the_drivers_ring_and_can_be_traced)};

    const struct CMUnitTest mixed[] = {cmocka_unit_test(memory_that_cuda_has_pinned_is_staged_for_opencl)};

    (void)argv;
    return argc > 1 ? cmocka_run_group_tests(mixed, NULL, NULL) : cmocka_run_group_tests(tests, NULL, NULL);
}
