/* Growth over many calls. Closing an engine could hide it, so most of them share one. */
#include "stress.h"

#include <glob.h>
#include <malloc.h>

#include "base/clock.h"

enum {
    CYCLE = 100, /* products that come round again and again */
    WARM_CYCLES = 3,
    CYCLES = 100,
    ENGINES = 20,
    HEAP_SLACK = 16 * CYCLE * CYCLES, /* less than the smallest allocation, for each call */
    GPU_SLACK = 2 << 20,              /* one of CUDA's pages */
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): the address sanitizer's, where it is there
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static int64_t count_files(const char *pattern)
{
    glob_t found;

    assert_int_equal(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return (int64_t)count;
}

holdings take_stock(void)
{
    evener_sleep(0.05); /* a thread stays listed for a moment after it is joined */
    const struct mallinfo2 heap = mallinfo2();
    holdings now = {(int64_t)(__sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes()
                                                                      : heap.uordblks + heap.hblkhd),
                    count_files("/proc/self/fd/*"), count_files("/proc/self/task/*"), 0};
    FILE *maps = fopen("/proc/self/smaps", "r");

    assert_non_null(maps);
    for (char line[512]; fgets(line, sizeof line, maps);)
        now.rings += strstr(line, " dc ") && strstr(line, " hg "); /* the flags that base/shared sets */
    fclose(maps);
    return now;
}

void require_no_more(holdings then)
{
    const holdings now = take_stock();

    require(now.descriptors <= then.descriptors && now.threads <= then.threads && now.rings <= then.rings,
            "descriptors grew by %d, threads by %d and shared mappings by %d",
            (int)(now.descriptors - then.descriptors), (int)(now.threads - then.threads),
            (int)(now.rings - then.rings));
}

/* A tenth of the calls meet a failure, since that is where leaks hide. The last may retire the GPU. */
static void cycle(const bench *on, evener_engine *engine, unsigned calls, fault last)
{
    for (unsigned i = 0, seed = 1; i < calls; i++) {
        const int64_t side = on->simulated ? 20 : 100;
        /* The long sums are for int8. */
        const evener_shape shape =
            i % 12 == 3 ? random_shape(&seed, 1, side / 5, 1500) : random_shape(&seed, 1, side, side);
        const trial t = trial_of(engine, shape, i, i % 16 == 1 ? i / 16 + 1 : 0);

        faults_arm(i % 10 != 9 ? NO_FAULT : i + 1 < calls ? HOST_FAULT : last, i % 3, true);
        const evener_status status = trial_run(&t, &error);
        require(faults_disarm() > 0 || !status, "call %u: %s", i, error.message);
        trial_free(t);
    }
}

static evener_engine *open_engine(const bench *on)
{
    char options[100];

    snprintf(options, sizeof options, "gpus=0,offload=always,measure=no,threads=3,mem=4M,arithmetic=%s", on->int8);
    return engine_with(on->backend, options);
}

static void cycles_on_one(const bench *on, evener_engine *engine, int count)
{
    for (int i = 0; i < count; i++) {
        begin(on, "cycle %d of %d calls", i, CYCLE);
        cycle(on, engine, CYCLE, RESERVE_FAULT);
    }
}

static void engines_in_turn(const bench *on, evener_engine *unused, int count)
{
    (void)unused;
    for (int i = 0; i < count; i++) {
        begin(on, "engine %d", i);
        evener_engine *engine = open_engine(on);
        cycle(on, engine, CYCLE / 5, i % 2 ? COPY_FAULT : HOST_FAULT);
        evener_engine_close(engine);
    }
}

/* If the memory never comes back, the test is stopped as hanging. */
static usage await_idleness(const bench *on)
{
    const usage busy = gpus_usage();

    begin(on, "waiting for an idle engine to give the GPU's memory back");
    while (gpus_usage().reserved > 0)
        evener_sleep(0.05);
    return busy;
}

static void require_level(const bench *on, void (*work)(const bench *, evener_engine *, int), evener_engine *engine,
                          int count, const char *what)
{
    work(on, engine, WARM_CYCLES);
    const usage used = await_idleness(on);
    describe_gpu(on); /* it opens a device, which may start threads for good */
    const int64_t gpu = describe_gpu(on).memory;
    const holdings before = take_stock();

    work(on, engine, count);
    const usage now = await_idleness(on);
    const int64_t heap_growth = take_stock().heap - before.heap, gpu_growth = gpu - describe_gpu(on).memory;
    print_message("%d %s on %s, with %ld schedules: the heap grew by %ld bytes, and the GPU's memory by %ld\n",
                  engine ? count * CYCLE : count, what, on->backend, now.runs - used.runs, (long)heap_growth,
                  (long)gpu_growth);
    assert_true(now.runs - used.runs > count * CYCLE / (engine ? 2 : 10));
    assert_true(now.int8 || !engine || strcmp(on->int8, "native") == 0);
    assert_true(now.open == used.open && now.pinned == used.pinned);
    assert_true(heap_growth < HEAP_SLACK && gpu_growth <= GPU_SLACK);
    require_no_more(before);
}

void many_calls_leak_nothing(void **state)
{
    const bench *on = *state;
    evener_engine *engine = open_engine(on);

    require_level(on, cycles_on_one, engine, CYCLES, "calls");
    evener_engine_close(engine);
    require_level(on, engines_in_turn, NULL, ENGINES, "engines");
}
