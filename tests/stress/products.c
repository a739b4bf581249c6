/* Seeded random products, with failures injected. Five seeds in a row share an engine, so that what one call leaves
 * behind meets the next. To repeat a failure, start at a multiple of five. */
#include "stress.h"

#include "engine/engine.h"

enum { SEEDS_TO_AN_ENGINE = 5, ENOUGH_FOR_ALL_FAULTS = 300 };

typedef struct {
    char options[200];
    bool starved;  /* its cap is too small for any product */
    bool shares;   /* its CPU is said to be as fast as a GPU */
    bool measures; /* it finds real models */
    bool int8;
    evener_engine *engine;
} setup;

typedef struct {
    long right, on_gpus, on_several, in_int8, struck[FAULTS], errors[FAULTS], retired;
} tally;

/* Every power of two up to 2^bits is as likely a scale. */
static int64_t pick_scale(unsigned *seed, int bits)
{
    return pick(seed, 0, ((int64_t)1 << pick(seed, 0, bits)) - 1);
}

/* rand_r's first numbers follow its seed closely. */
static unsigned scramble(unsigned seed)
{
    seed = (seed ^ seed >> 15) * 0x85ebca6b + 1;
    return (seed ^ seed >> 13) * 0xc2b2ae35;
}

static setup random_setup(const bench *on, unsigned number)
{
    static const char *const gpus[] = {"none", "0", "0", "0", "all", "all", "all", "0:2"};
    unsigned seed = scramble(~number);
    setup s = {.measures = number % 50 == 25,
               .starved = number % 20 == 13,
               .shares = number % 8 == 2,
               .int8 = number % 3 == 1};
    const int64_t cap = (on->simulated ? 24 : 1024) << pick(&seed, 0, 5);
    const char *which = s.measures ? "0" : gpus[pick(&seed, 0, on->simulated ? 7 : 6)];
    const int length = snprintf(s.options, sizeof s.options, "backend=%s,gpus=%s,arithmetic=%s,threads=%d,%s",
                                on->backend, which, s.int8 ? on->int8 : "native", (int)pick(&seed, 1, 4),
                                s.measures ? "offload=auto" : "offload=always,measure=no");

    if (s.starved || (!s.measures && pick(&seed, 0, 4)))
        snprintf(s.options + length, sizeof s.options - (size_t)length, ",mem=%dK", s.starved ? 1 : (int)cap);
    return s;
}

static evener_shape random_size(const bench *on, const setup *s, unsigned *seed)
{
    const int64_t side = on->simulated ? 100 : 1200;

    /* Small products never leave the CPU by choice. */
    if (s->shares && pick(seed, 0, on->simulated ? 3 : 0) == 0)
        return random_shape(seed, 250, on->simulated ? 260 : side, on->simulated ? 260 : side);
    /* Only long sums in double precision are done in int8. */
    if (s->int8 && pick(seed, 0, 1)) {
        evener_shape deep = random_shape(seed, 1, side / 3, on->simulated ? 1500 : 6000);
        deep.type = evener_is_complex(deep.type) ? EVENER_Z : EVENER_D;
        return deep;
    }
    switch (pick(seed, 0, 7)) {
    case 0:
        return random_shape(seed, 0, 3, 20 * side);
    case 1:
        return random_shape(seed, 0, side, 3);
    case 2:
        return random_shape(seed, 1, side / 4, 4 * side);
    default:
        return random_shape(seed, 1, side, side);
    }
}

static fault arm(unsigned *seed, const fault kinds[], int count)
{
    static const int bits[FAULTS] = {[HOST_FAULT] = 9, [OPEN_FAULT] = 1, [PIN_FAULT] = 2, [COPY_FAULT] = 7};
    const fault kind = kinds[pick(seed, 0, count - 1)];
    const long spared = pick_scale(seed, bits[kind]);

    faults_arm(kind, spared, pick(seed, 0, 1));
    return kind;
}

/* Counts the outcome. Returns whether it was an error that a fault explains. */
static bool settle(tally *sum, fault kind, evener_status status)
{
    const bool struck = faults_disarm() > 0;

    sum->struck[kind] += struck;
    sum->errors[kind] += struck && status;
    require(!status || *error.message, "status %d has no message", (int)status);
    return struck && status && kind != PIN_FAULT; /* pinning only saves time */
}

static void open_engine(setup *s, unsigned seed, tally *sum)
{
    static const fault opening[] = {NO_FAULT, NO_FAULT, HOST_FAULT, OPEN_FAULT},
                       measuring[] = {HOST_FAULT, RESERVE_FAULT, PIN_FAULT, COPY_FAULT};
    fault kind = arm(&seed, opening, 4);

    *error.message = '\0';
    evener_status status = evener_engine_open(s->options, &s->engine, &error);
    if (settle(sum, kind, status)) {
        require(!s->engine, "an engine came with \"%s\"", error.message);
        status = evener_engine_open(s->options, &s->engine, &error);
    }
    if (!status && s->measures) {
        const evener_type type = (evener_type)pick(&seed, 0, 3);
        kind = arm(&seed, measuring, 4);
        status = evener_engine_measure(s->engine, type, &error);
        if (settle(sum, kind, status))
            status = evener_engine_measure(s->engine, type, &error);
    }
    require(!status, "%s", error.message);
    while (evener_engine_notice(s->engine))
        ;
}

/* A GPU is retired only for a failed copy, and then with one notice. */
static void count_retirements(const setup *s, int gpus_before, fault kind, tally *sum)
{
    const int retired = gpus_before - evener_engine_gpus(s->engine);
    int notices = 0;

    for (const char *notice; (notice = evener_engine_notice(s->engine)); notices++)
        require(kind == COPY_FAULT && strstr(notice, "no longer used"), "the notice \"%s\"", notice);
    require(notices == (retired > 0 ? retired : 0), "%d GPUs were retired, with %d notices", retired, notices);
    sum->retired += notices;
}

static void multiply(const bench *on, const setup *s, unsigned number, tally *sum)
{
    static const fault kinds[] = {NO_FAULT,   NO_FAULT,      HOST_FAULT, HOST_FAULT,
                                  HOST_FAULT, RESERVE_FAULT, PIN_FAULT,  COPY_FAULT};
    unsigned seed = scramble(number);
    const evener_shape shape = random_size(on, s, &seed);
    const unsigned pinned = pick(&seed, 0, 1) ? (unsigned)pick(&seed, 0, 7) | (s->shares ? 7 : 0) : 0;

    begin(on, "seed %u, %s, %cgemm %d x %d x %d", number, s->options, evener_type_letter(shape.type), (int)shape.m,
          (int)shape.n, (int)shape.k);
    if (s->shares)
        rate_cpu(s->engine, &shape, (double)pick(&seed, 2, 15) / 10);
    gpus_usage();

    const fault kind = arm(&seed, kinds, s->starved ? 1 : 8);
    const trial t = trial_of(s->engine, shape, number, pinned);
    const int gpus = evener_engine_gpus(s->engine);
    evener_status status = trial_run(&t, &error);
    if (settle(sum, kind, status))
        status = trial_run(&t, &error);
    require(!status || (s->starved && status == EVENER_NO_ROOM), "%s", error.message);

    count_retirements(s, gpus, kind, sum);

    const usage seen = gpus_usage();
    sum->right += !status;
    sum->on_gpus += seen.used > 0;
    sum->on_several += seen.used > 1;
    sum->in_int8 += seen.int8;
    trial_free(t);
}

static void report(const bench *on, const tally *sum)
{
    static const char *const names[FAULTS] = {"", "host allocation", "opening", "GPU allocation", "pinning", "copy"};

    print_message("%u products on %s: %ld right in the end, %ld on GPUs, %ld on several, %ld in int8; the rest had too "
                  "low a cap\n",
                  on->count, on->backend, sum->right, sum->on_gpus, sum->on_several, sum->in_int8);
    print_message("%ld GPUs were retired\n", sum->retired);
    for (fault kind = HOST_FAULT; kind < FAULTS; kind++) {
        print_message("failed %s: %ld calls, of which %ld gave an error and the rest did without\n", names[kind],
                      sum->struck[kind], sum->errors[kind]);
        if (on->count >= ENOUGH_FOR_ALL_FAULTS)
            assert_true(sum->struck[kind] > 0);
    }
    if (on->count >= ENOUGH_FOR_ALL_FAULTS) {
        assert_true(sum->retired > 0 && sum->on_gpus > on->count / 3 && (sum->on_several > 0 || !on->simulated));
        assert_true(sum->in_int8 > on->count / 100 || strcmp(on->int8, "native") == 0);
    }
}

void random_products(void **state)
{
    const bench *on = *state;
    const unsigned end = on->first + on->count;
    tally sum = {0};
    holdings first = {0};

    for (unsigned seed = on->first; seed < end;) {
        setup s = random_setup(on, seed / SEEDS_TO_AN_ENGINE);
        begin(on, "seed %u, opening %s", seed, s.options);
        open_engine(&s, scramble(seed + 1) + 1, &sum);
        do
            multiply(on, &s, seed++, &sum);
        while (seed % SEEDS_TO_AN_ENGINE && seed < end);
        evener_engine_close(s.engine);

        const usage left = gpus_usage();
        require(!left.open && !left.pinned, "%d devices stay open, and %d ranges pinned", left.open, left.pinned);
        /* By now the BLAS and CUDA have the threads and descriptors that they keep. */
        if (!first.threads && sum.on_gpus >= 20)
            first = take_stock();
    }
    report(on, &sum);
    if (first.threads)
        require_no_more(first);
}
