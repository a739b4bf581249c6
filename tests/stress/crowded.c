/* Another program holds most of the GPU's memory. On a card, that is a second copy of this one. */
#include "stress.h"

#include <err.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"

typedef enum { NEVER, BEFORE_OPENING, AFTER_OPENING, BETWEEN_CALLS, ONLY_AT_FIRST } moment;

static const char *const moments[] = {"never", "before opening", "after opening", "between calls", "only at first"};

evener_device_info describe_gpu(const bench *on)
{
    evener_device_info info = {0};
    void *gpu;

    if (on->unwrapped->open(0, 0, &gpu, &info, &error))
        errx(1, "%s", error.message);
    on->unwrapped->close(gpu);
    return info;
}

/* In ever smaller pieces, since a card does not give all that is free in one. */
int hold_gpu(const bench *on, int64_t left)
{
    void *kept = NULL, *held;

    describe_gpu(on);
    if (left > 0 && cudaMalloc(&kept, (size_t)left))
        errx(1, "the GPU has less than %ld bytes free", (long)left);
    for (size_t piece = (size_t)1 << 40; piece >= 1 << 20;)
        if (cudaMalloc(&held, piece))
            piece /= 2;
    cudaFree(kept);
    puts("holding");
    fflush(stdout);
    return poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, -1) < 0;
}

static FILE *start_holding(const bench *on, int64_t left)
{
    char text[128];

    if (on->simulated) {
        gpus_withhold(describe_gpu(on).memory - left);
        return NULL;
    }
    snprintf(text, sizeof text, "exec /proc/%d/exe --backend %s --hold %ld", getpid(), on->backend, (long)left);
    FILE *holder = popen(text, "re");
    assert_true(holder && fgets(text, sizeof text, holder));
    return holder;
}

static void stop_holding(FILE *holder)
{
    gpus_withhold(0);
    assert_true(!holder || pclose(holder) == 0);
}

/* Returns the bytes of workspace that the product got; 0 if it ran on the CPU. */
static int64_t multiply(const bench *on, trial t, const char *arithmetic, moment when, int64_t left)
{
    char options[100];
    const bool early = when == BEFORE_OPENING || when == ONLY_AT_FIRST;
    FILE *holder = early ? start_holding(on, left) : NULL;

    begin(on, "%s, memory taken %s, but for %ld bytes", arithmetic, moments[when], (long)left);
    /* A GPU that is named must open. */
    snprintf(options, sizeof options, "offload=always,measure=no,arithmetic=%s,gpus=%s", arithmetic,
             early && left == 0 ? "all" : "0");
    t.engine = engine_with(on->backend, options);
    if (when == BETWEEN_CALLS) {
        const trial small = trial_of(t.engine, evener_plain_shape(EVENER_S, 9, 9, 9), 1, 0);
        assert_ok(trial_run(&small, &error));
        trial_free(small);
    }
    if (when == AFTER_OPENING || when == BETWEEN_CALLS)
        holder = start_holding(on, left);
    if (when == ONLY_AT_FIRST) {
        assert_ok(trial_run(&t, &error));
        stop_holding(holder);
        holder = NULL;
        evener_sleep(left > 0 ? 0.3 : 2.1); /* until the engine looks again */
    }
    rate_cpu(t.engine, &t.product.shape, 1e-3);

    gpus_usage();
    require(trial_run(&t, &error) == EVENER_OK, "%s", error.message);
    const int64_t workspace = gpus_usage().workspace;
    print_message("%s: right, in a workspace of %ld\n", doing, (long)workspace);
    evener_engine_close(t.engine);
    stop_holding(holder);
    return workspace;
}

static trial square(int64_t side)
{
    return trial_of(NULL, evener_plain_shape(EVENER_D, side, side, side), 1, 0);
}

/* What is left is less than the product takes on a free card, and on a real one enough for cuBLAS to start. */
void a_crowded_gpu_is_slower_not_wrong(void **state)
{
    const bench *on = *state;
    const trial t = square(on->simulated ? 256 : 6144);
    const int64_t ample = multiply(on, t, "native", NEVER, 0);

    for (moment when = BEFORE_OPENING; when <= BETWEEN_CALLS; when++)
        assert_in_range(multiply(on, t, "native", when, ample * 3 / 4), 1, ample - 1);
    assert_in_range(multiply(on, t, on->int8, AFTER_OPENING, ample * 3 / 4), 1, ample - 1);
    assert_int_equal(multiply(on, t, "native", ONLY_AT_FIRST, ample * 3 / 4), ample);
    trial_free(t);
}

/* Run alone on a card, the first case leaves no room for even a context. */
void a_full_gpu_leaves_the_cpu(void **state)
{
    const bench *on = *state;
    const trial t = square(on->simulated ? 256 : 2048);

    for (moment when = BEFORE_OPENING; when <= BETWEEN_CALLS; when++) {
        const int64_t workspace = multiply(on, t, "native", when, 0);
        assert_true(workspace == 0 || when == BETWEEN_CALLS);
    }
    assert_true(multiply(on, t, "native", ONLY_AT_FIRST, 0) > 0);
    trial_free(t);
}
