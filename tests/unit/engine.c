/* The C call, as a user's program makes it. */
#include "scratch.h"

#include "products.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parallel.h"
#include "engine/private.h"

static void the_textbook_product_by_rows(void **state)
{
    (void)state;
    evener_engine *engine = engine_with(gpu_backend(), "offload=always");
    double *a = evener_alloc(engine, 6 * sizeof *a), c[] = {NAN, NAN};
    memcpy(a, (double[]){1, 2, 3, 4, 5, 6}, 6 * sizeof *a);
    assert_ok(evener_dgemm(engine, EVENER_ROW_MAJOR, EVENER_PLAIN, EVENER_PLAIN, 2, 1, 3, 1, a, 3,
                           (double[]){1, 10, 100}, 1, 0, c, 1, &error));
    assert_true(c[0] == 321 && c[1] == 654);
    assert_int_equal(engine->members[1].worker.prepared.tuning.gemm.staged, 1 << EVENER_A | 1 << EVENER_RESULT);

    /* TF32 keeps 10 bits of each factor. */
    enum { SIDE = 256 };
    static float x[SIDE * SIDE], identity[SIDE * SIDE], y[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        x[i] = 1 + 0x1p-22F;
        identity[i] = i % (SIDE + 1) == 0 ? 1.0F : 0.0F;
    }
    assert_ok(evener_sgemm(engine, EVENER_ROW_MAJOR, EVENER_PLAIN, EVENER_PLAIN, SIDE, SIDE, SIDE, 1, x, SIDE, identity,
                           SIDE, 0, y, SIDE, &error));
    assert_memory_equal(x, y, sizeof x);
    evener_free(engine, a);
    evener_engine_close(engine);
}

/* The small workspace makes panels so thin that their operations overflow a graph. */
static void a_k_too_long_for_one_graph_stays_on_the_gpu(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "offload=always,measure=no,gpus=0,mem=6K");
    const sample made = sample_of(evener_plain_shape(EVENER_D, 1, 1, 8 * EVENER_MOST_OPERATIONS / 4), 1);
    assert_ok(call(engine, false, &made.product, &error));
    assert_in_range(engine->members[1].worker.prepared.shape.k, 1, made.product.shape.k / 2);
    assert_product(made, 1);
    assert_null(evener_engine_notice(engine));
    evener_engine_close(engine);
}

enum { THREADS = 3, CALLS = 40 };

typedef struct {
    evener_engine *engine;
    sample samples[THREADS * CALLS];
    evener_status statuses[THREADS * CALLS];
} crowd;

static void call_many(void *context, int thread)
{
    crowd *c = context;
    evener_error own;
    for (int i = thread * CALLS; i < (thread + 1) * CALLS; i++)
        c->statuses[i] = call(c->engine, i % 2, &c->samples[i].product, &own);
}

static void random_products_from_several_threads(void **state)
{
    (void)state;
    const char *const setups[][2] = {{gpu_backend(), "offload=always,gpus=0,mem=200K,threads=2"},
                                     {"simulated", "offload=always"},
                                     {"cpu", "gpus=none"}};
    for (unsigned setup = 0; setup < 3; setup++) {
        crowd c = {.engine = engine_with(setups[setup][0], setups[setup][1])};
        for (unsigned i = 0, seed = setup; i < THREADS * CALLS; i++)
            c.samples[i] = sample_of(random_shape(&seed, 0, i % 4 ? 90 : 2, i % 5 ? 120 : 1), i);
        evener_parallel(THREADS, call_many, &c);
        for (unsigned i = 0; i < THREADS * CALLS; i++) {
            assert_int_equal(c.statuses[i], EVENER_OK);
            assert_product(c.samples[i], i);
        }
        for (size_t i = 1; i < c.engine->count; i++)
            assert_true(c.engine->members[i].worker.prepared.tuning.seconds > 0);
        assert_null(evener_engine_notice(c.engine));
        evener_engine_close(c.engine);
    }
}

static void leading_dimensions_past_an_int(void **state)
{
    (void)state;
    const int64_t ld = ((int64_t)1 << 31) + 8;
    const size_t bytes = sizeof(float) * (size_t)(ld + 8);
    float *m = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(m != MAP_FAILED);
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        evener_engine *engine = engine_with(gpu_backend(), on_gpu ? "offload=always" : "gpus=none");
        memcpy(m, (float[]){1, 3, 5, 7, 1, 1}, 6 * sizeof *m);
        memcpy(m + ld, (float[]){2, 4, 6, 8, 1, 1}, 6 * sizeof *m);
        assert_ok(evener_sgemm(engine, EVENER_COLUMN_MAJOR, EVENER_PLAIN, EVENER_PLAIN, 2, 2, 2, 1, m, ld, m + 2, ld,
                               100, m + 4, ld, &error));
        assert_true(m[4] == 119 && m[5] == 143 && m[ld + 4] == 122 && m[ld + 5] == 150);
        evener_engine_close(engine);
    }
    munmap(m, bytes);
}

static void bad_arguments_are_named(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("cpu", "gpus=none"), *none;
    double x[6] = {0};
    assert_refused(evener_dgemm(engine, EVENER_ROW_MAJOR, 0, 0, 2, 1, 3, 1, x, 2, x, 1, 0, x, 1, &error),
                   "lda is 2; it must be at least 3");
    assert_refused(evener_dgemm(engine, 0, 0, 0, -1, 1, 1, 1, x, 1, x, 1, 0, x, 1, &error), "negative");
    assert_refused(evener_dgemm(engine, 102, 0, 0, 1, 1, 1, 1, x, 1, x, 1, 0, x, 1, &error), "no evener_order");
    assert_refused(evener_dgemm(engine, 0, 111, 0, 1, 1, 1, 1, x, 1, x, 1, 0, x, 1, &error), "no evener_form");
    assert_refused(evener_dgemm(engine, 0, 0, 0, 1, 1, 1, 1, x, 1, NULL, 1, 0, x, 1, &error), "b is NULL");
    assert_ok(evener_dgemm(engine, 0, 0, 0, 1, 1, 1, 0, NULL, 1, NULL, 1, 0, x, 1, &error));
    assert_refused(evener_engine_open("offload=maybe", &none, &error), "auto or always");
    assert_refused(evener_engine_open("backend=simulated,gpus=1:9", &none, &error), "no GPU 9");
    assert_refused(evener_engine_open("backend=simulated,gpus=none,g=0", &none, &error), "given twice");
    assert_refused(evener_engine_open("backend=simulated,mem=lots", &none, &error), "mem is");
    assert_null(evener_alloc(engine, SIZE_MAX));
    evener_engine_close(engine);

    engine = engine_with("simulated", "offload=always,mem=1K");
    assert_refused(evener_dgemm(engine, 0, 0, 0, 1, 1, 1, 1, x, 1, x, 1, 0, x + 1, 1, &error), "no GPU has the memory");
    evener_engine_close(engine);
}

/* Invented rates: a CPU of 100 GFLOP/s, and a GPU of `gpu` on a link of 20 GB/s. */
static evener_split split_for(evener_engine *engine, double gpu, int64_t m, int64_t n, int64_t k)
{
    const evener_shape shape = evener_plain_shape(EVENER_D, m, n, k);
    engine->members[0].rates[EVENER_D] = (evener_rates){.product = 1e11};
    engine->members[1].rates[EVENER_D] =
        (evener_rates){gpu, .latency = 1e-5, .upload = 2e10, .download = 2e10, .memory = 1e10, .grain = 128};
    engine->members[1].worker.staging.rate = 4e9;
    return evener_split_choose(engine, &shape, 0, 0, 0, true);
}

static void the_cost_model_picks_devices_by_shape(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "gpus=0,threads=1");
    const evener_worker *cpu = &engine->members[0].worker;
    evener_split split = split_for(engine, 1e13, 8000, 8000, 8000);
    assert_true(split.count == 1 && split.workers[0] != cpu);
    split = split_for(engine, 1e13, 64, 64, 64);
    assert_true(split.count == 1 && split.workers[0] == cpu);
    split = split_for(engine, 1e13, 20000, 1, 20000);
    assert_true(split.count == 1 && split.workers[0] == cpu);
    split = split_for(engine, 2e11, 6000, 9000, 8000);
    assert_int_equal(split.count, 2);
    assert_in_range(split.strips[1].count, 2950, 3150);

    /* Its cores would be staging most of the time. */
    const evener_shape shallow = evener_plain_shape(EVENER_D, 30000, 30000, 200);
    assert_int_equal(evener_split_choose(engine, &shallow, 0, 0, 0, true).count, 2);
    assert_int_equal(evener_split_choose(engine, &shallow, EVENER_ALL_MATRICES, 0, 0, true).count, 1);
    evener_engine_close(engine);
}

/* Strips of C would have each GPU upload all of A. */
static void gpus_split_a_long_k_by_their_speeds(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "gpus=0:1,threads=1");
    engine->members[2].rates[EVENER_D] =
        (evener_rates){1e13, .latency = 1e-5, .upload = 1e10, .download = 1e10, .memory = 1e10, .grain = 128};
    const evener_split split = split_for(engine, 1e13, 512, 512, 3000000);
    assert_true(split.along_k && split.count == 2 && split.workers[0] == &engine->members[1].worker);
    assert_in_range(split.strips[1].count, 950000, 1050000);
    assert_int_equal(split.strips[0].count + split.strips[1].count, 3000000);
    assert_false(split_for(engine, 1e13, 20000, 20000, 20000).along_k);

    /* A shorter k is split only where it stays native. */
    evener_rates *rates = &engine->members[2].rates[EVENER_D];
    rates->int8_product = 1e12;
    rates->arithmetic = EVENER_INT8_AUTO;
    assert_true(split_for(engine, 1e13, 512, 512, 12000).along_k);
    rates->int8_product = 1e14;
    rates->arithmetic = EVENER_INT8_ALWAYS;
    assert_false(split_for(engine, 1e13, 512, 512, 12000).along_k);
    evener_engine_close(engine);
}

/* The invented rates say that the GPU wins by far, and its throttle makes it lose a third of a second. */
static void a_drop_in_leaves_a_gpu_that_loses_time(void **state)
{
    (void)state;
    const sample made = sample_of(evener_plain_shape(EVENER_D, 300, 300, 300), 1);
    const evener_host_blas host = {.seconds = 0.01};
    evener_engine *engine = engine_with("simulated", "gpus=0,threads=1,throttle=0.15");
    split_for(engine, 1e13, 1, 1, 1);
    engine->has_models[EVENER_D] = true;
    assert_false(evener_engine_offload(engine, &made.product, &(evener_host_blas){.seconds = 1e-3}, &error));
    for (int i = 0; i < 2; i++)
        assert_true(evener_engine_offload(engine, &made.product, &host, &error));

    long declined = 0;
    while (!evener_engine_offload(engine, &made.product, &host, &error))
        declined++;
    assert_true(declined > 100);
    evener_engine_close(engine);
    assert_product(made, 1);
}

static void the_process_is_left_as_it_was_and_may_fork(void **state)
{
    (void)state;
    size_t before = 0, after = 0;
    while (environ[before])
        before++;
    evener_engine *engine = engine_with(gpu_backend(), "offload=always,threads=2");
    double c = 0;
    assert_ok(evener_dgemm(engine, 0, 0, 0, 1, 1, 1, 1, &(double){2}, 1, &(double){3}, 1, 0, &c, 1, &error));
    while (environ[after])
        after++;
    assert_int_equal(before, after);

    pthread_mutex_lock(&engine->lock); /* as if another thread were multiplying */
    const pid_t child = fork();
    if (child == 0)
        _exit(evener_dgemm(engine, 0, 0, 0, 1, 1, 1, 1, &(double){2}, 1, &(double){3}, 1, 1, &c, 1, &error) ? 0
                                                                                                            : (int)c);
    pthread_mutex_unlock(&engine->lock);
    int status = 0;
    waitpid(child, &status, 0);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 12);
    evener_engine_close(engine);
}

/* A card whose int8 units beat the CPU, and whose FP64 ones do not. */
static void data_unfit_for_int8_leaves_a_weak_gpu_alone(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "gpus=0,arithmetic=int8,threads=1");
    const evener_shape shape = evener_plain_shape(EVENER_D, 64, 64, 4096);
    const double flops = evener_flops(&shape);

    engine->has_models[EVENER_D] = true;
    engine->members[0].rates[EVENER_D] = (evener_rates){.product = 1e7};
    engine->members[1].rates[EVENER_D] =
        (evener_rates){1e5, 0, 0, 1e-6, 1e10, 1e10, 1e8, 8, 1e9, .arithmetic = EVENER_INT8_WHERE_FASTER};
    for (int wild = 1; wild >= 0; wild--) {
        const sample made = sample_of(shape, 1);
        for (int64_t i = 0; wild && i < shape.m * shape.k; i++) {
            double *a = (double *)made.product.a + i, *b = (double *)made.product.b + i;
            *a = ldexp(*a, -(int)(fabs(*a) * 2e4));
            *b = ldexp(*b, -(int)(fabs(*b) * 2e4));
        }
        assert_ok(evener_engine_multiply(engine, &made.product, &error));
        assert_product(made, 1);
        const evener_tally tally = evener_engine_tally(engine);
        assert_true(tally.fallback == flops && tally.int8 == (wild ? 0 : flops));
        assert_int_equal(engine->members[1].worker.prepared.tuning.seconds > 0, !wild);
    }
    evener_engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_process_is_left_as_it_was_and_may_fork),
                                       cmocka_unit_test(the_textbook_product_by_rows),
                                       cmocka_unit_test(random_products_from_several_threads),
                                       cmocka_unit_test(a_k_too_long_for_one_graph_stays_on_the_gpu),
                                       cmocka_unit_test(leading_dimensions_past_an_int),
                                       cmocka_unit_test(bad_arguments_are_named),
                                       cmocka_unit_test(data_unfit_for_int8_leaves_a_weak_gpu_alone),
                                       cmocka_unit_test(a_drop_in_leaves_a_gpu_that_loses_time),
                                       cmocka_unit_test(gpus_split_a_long_k_by_their_speeds),
                                       cmocka_unit_test(the_cost_model_picks_devices_by_shape)};
    return cmocka_run_group_tests(tests, use_an_empty_cache, remove_scratch);
}
