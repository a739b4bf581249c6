/* The program's ordinary memory: pinned for a call, and faulted in ahead of the copies. */
#include "scratch.h"

#include "products.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "engine/private.h"

enum { ROOM = 8 << 20 };

/* As if one slow thread staged. */
static evener_engine *pinning_engine(const char *backend)
{
    evener_engine *engine = engine_with(backend, "gpus=0,offload=always,measure=no,mem=300K,threads=2");
    evener_staging *speeds = &engine->members[1].worker.staging;

    speeds->rate = 1e3;
    speeds->pin = speeds->unpin = 1e10;
    return engine;
}

static char *fresh_pages(void)
{
    char *memory = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_true(memory != MAP_FAILED);
    madvise(memory, ROOM, MADV_NOHUGEPAGE);
    return memory;
}

static int pinnings_in_last_run(const evener_engine *engine)
{
    const evener_graph *graph = &engine->members[1].worker.graph;
    int count = 0;

    for (size_t i = 0; i < graph->count; i++)
        count += evener_pins(&graph->operations[i]);
    return count;
}

/* Each matrix gets pages of its own, and the operands are read-only. With `taken`, a page of that one is pinned
 * already. */
static void multiply_apart(evener_engine *engine, evener_shape s, unsigned seed, int taken)
{
    const sample made = sample_of(s, seed);
    const evener_device *gpu = &engine->members[1].worker.device;
    char *pages[3], *at[3];
    size_t bytes = 0;

    for (evener_matrix i = EVENER_A; i <= EVENER_RESULT; i++) {
        const evener_view view = evener_matrix_view(&made.product, i, 0, EVENER_PAGEABLE);
        bytes = bytes_of(s.type, view.ld, view.stored.columns.count);
        at[i] = memcpy((pages[i] = fresh_pages()) + 16, view.buffer.host, bytes);
        if ((int)i == taken)
            assert_true(evener_device_pin(gpu, at[i] + bytes / 2 / 4096 * 4096, 4096));
        else if (i != EVENER_RESULT)
            mprotect(pages[i], ROOM, PROT_READ);
    }
    assert_ok(call(engine, false, &(evener_product){s, at[0], at[1], at[2]}, &error));
    memcpy(made.product.c, at[EVENER_RESULT], bytes);
    assert_product(made, seed);
    for (int i = 0; i < 3 && taken < 0; i++) {
        mprotect(pages[i], ROOM, PROT_READ | PROT_WRITE);
        if (evener_engine_gpus(engine) > 0) {
            assert_true(evener_device_pin(gpu, pages[i], ROOM)); /* so nothing was left pinned */
            gpu->backend->unpin(gpu->handle, pages[i]);
        }
        munmap(pages[i], ROOM);
    }
}

static evener_shape large_shape(unsigned *seed)
{
    evener_shape s = random_shape(seed, 50, 100, 120);

    s.alpha[0] = 1;
    return s;
}

static void matrices_are_pinned_piece_by_piece_and_released(void **state)
{
    (void)state;
    evener_engine *engine = pinning_engine(gpu_backend());
    int most = 0;

    for (unsigned trial = 1, seed = 1; trial <= 40; trial++) {
        const evener_shape s = large_shape(&seed);
        multiply_apart(engine, s, trial, -1);
        assert_int_equal(engine->members[1].worker.prepared.tuning.gemm.pinning, evener_reads_c(&s) ? 3 : 7);
        most = (int)evener_max(most, pinnings_in_last_run(engine));
    }
    assert_true(most > 3);
    assert_int_equal(evener_engine_gpus(engine), 1);
    evener_engine_close(engine);
}

static void memory_that_cannot_be_pinned_is_staged(void **state)
{
    (void)state;
    for (unsigned trial = 0, seed = 1; trial < 9; trial++) {
        evener_engine *engine = pinning_engine(gpu_backend());
        multiply_apart(engine, large_shape(&seed), trial, (int)trial % 2);
        assert_int_equal(pinnings_in_last_run(engine), 0);
        assert_null(evener_engine_notice(engine));
        evener_engine_close(engine);
    }
}

/* A refusal would come after some of it had been replaced. */
static void nothing_is_pinned_while_the_gpu_copies_straight_into_a_c_that_is_read(void **state)
{
    (void)state;
    evener_engine *engine = pinning_engine("simulated");
    evener_product product = {evener_plain_shape(EVENER_D, 90, 90, 90), fresh_pages(), fresh_pages(),
                              evener_alloc(engine, ROOM)};

    for (int beta = 0; beta < 2; beta++) {
        product.shape.beta[0] = beta;
        assert_ok(call(engine, false, &product, &error));
        assert_int_equal(pinnings_in_last_run(engine) > 0, beta == 0);
    }
    evener_engine_close(engine);
}

static void a_failure_still_costs_only_time(void **state)
{
    (void)state;
    int retired = 0;

    for (unsigned trial = 1, seed = 1; trial <= 60; trial++) {
        char number[16];
        snprintf(number, sizeof number, "%d", (int)pick(&seed, 1, 60));
        setenv("EVENER_SIMULATED_FAULT", number, 1);
        evener_engine *engine = pinning_engine("simulated");
        unsetenv("EVENER_SIMULATED_FAULT");
        multiply_apart(engine, large_shape(&seed), trial, -1);
        retired += evener_engine_gpus(engine) == 0;

        int64_t offloaded = 0;
        evener_account account;
        for (size_t i = 0; evener_engine_account(engine, i, &account); i++)
            offloaded += account.offloaded;
        assert_int_equal(offloaded, evener_engine_gpus(engine));
        evener_engine_close(engine);
    }
    assert_true(retired > 20);
}

static void faulting_in_takes_just_the_pages_that_a_copy_would(void **state)
{
    (void)state;
    enum { PAGE = 4096, PAGES = ROOM / PAGE };

    for (unsigned trial = 1, seed = 1; trial <= 20 && getpagesize() == PAGE; trial++) {
        char *memory = fresh_pages();
        unsigned char present[PAGES], expected[PAGES] = {0};
        const int64_t ld = pick(&seed, 1000, 4000), rows = pick(&seed, 1, ld);
        evener_host_job job = {.to = evener_view_of((evener_buffer){.host = memory + 8 * pick(&seed, 0, 999)}, EVENER_D,
                                                    EVENER_PLAIN, ld, rows, pick(&seed, 1, 250))};
        job.to.triangular = trial % 2;
        job.to.uplo = (evener_uplo)pick(&seed, 0, 1);
        job.to.diagonal = -pick(&seed, 0, rows);

        assert_true(evener_view_is_untouched(&job.to));
        for (int64_t piece = 0; piece < evener_job_pieces(&job); piece++)
            evener_job_do_piece(&job, piece);
        for (int64_t j = 0; j < job.to.stored.columns.count; j++)
            for (int64_t i = 0; i < rows; i++)
                if (!job.to.triangular ||
                    (job.to.uplo == EVENER_LOWER ? i + job.to.diagonal >= j : i + job.to.diagonal <= j))
                    expected[(job.to.buffer.host + 8 * (j * ld + i) - memory) / PAGE] = 1;
        assert_int_equal(mincore(memory, ROOM, present), 0);
        assert_memory_equal(present, expected, PAGES);
        munmap(memory, ROOM);
    }
}

static void a_fresh_result_is_right(void **state)
{
    (void)state;
    evener_engine *engine = engine_with(gpu_backend(), "gpus=0,offload=always,measure=no,threads=3");
    const sample made = sample_of(evener_plain_shape(EVENER_D, 3000, 300, 2), 1);
    evener_product fresh = made.product;

    fresh.c = fresh_pages();
    assert_ok(call(engine, false, &fresh, &error));
    memcpy(made.product.c, fresh.c, bytes_of(EVENER_D, 3000, 300));
    assert_product(made, 1);
    munmap(fresh.c, ROOM);
    evener_engine_close(engine);
}

/* A small copy wakes nobody. */
static void small_products_end_while_many_copiers_sleep(void **state)
{
    (void)state;
    evener_engine *engine = engine_with(gpu_backend(), "gpus=0,offload=always,measure=no,threads=1");

    engine->members[1].worker.staging.threads = 16;
    for (unsigned seed = 0; seed < 3; seed++) {
        const sample made = sample_of(evener_plain_shape(EVENER_D, 20, 20, 20), seed);
        assert_ok(call(engine, false, &made.product, &error));
        assert_product(made, seed);
        evener_sleep(0.05);
    }
    evener_engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_are_pinned_piece_by_piece_and_released),
        cmocka_unit_test(memory_that_cannot_be_pinned_is_staged),
        cmocka_unit_test(nothing_is_pinned_while_the_gpu_copies_straight_into_a_c_that_is_read),
        cmocka_unit_test(a_failure_still_costs_only_time),
        cmocka_unit_test(faulting_in_takes_just_the_pages_that_a_copy_would),
        cmocka_unit_test(a_fresh_result_is_right),
        cmocka_unit_test(small_products_end_while_many_copiers_sleep)};
    return cmocka_run_group_tests(tests, use_an_empty_cache, remove_scratch);
}
