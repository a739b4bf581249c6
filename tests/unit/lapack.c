/* LAPACK's routines, against their definitions and LAPACK's contract. */
#include "scratch.h"

#include <evener/lapack.h>
#include <float.h>
#include <sys/mman.h>

#include "engine/factorise.h"

#include "products.h"

/* A matrix in the program's order, with a gap after each row or column. All starts as NaN. */
typedef struct {
    evener_view view;
    int64_t m, n;
    bool by_rows;
} matrix;

static matrix new_matrix(evener_type type, evener_order order, int64_t m, int64_t n, int64_t gap)
{
    const bool by_rows = order == EVENER_ROW_MAJOR;
    const int64_t ld = (by_rows ? n : m) + gap, lines = by_rows ? m : n;
    const size_t bytes = (size_t)(ld * lines * evener_element_bytes(type));

    return (matrix){evener_host_matrix(0, type, memset(malloc(bytes + 1), 0xff, bytes), ld, ld, lines), m, n, by_rows};
}

static double complex at(const matrix *a, int64_t i, int64_t j)
{
    return evener_entry(&a->view, a->by_rows ? j : i, a->by_rows ? i : j);
}

static void set(const matrix *a, int64_t i, int64_t j, double complex x)
{
    evener_set_entry(&a->view, a->by_rows ? j : i, a->by_rows ? i : j, x);
}

typedef struct {
    evener_order order;
    evener_lapack_call call;
    matrix a, b, given_a, given_b;
    unsigned seed;
} trial;

static bool is_stored(const trial *t, int64_t i, int64_t j)
{
    return evener_is_lu(t->call.routine) || i == j || (i > j) == (t->call.uplo == EVENER_LOWER);
}

/* Of a general or Hermitian matrix. */
static double complex whole(const trial *t, const matrix *a, int64_t i, int64_t j)
{
    return is_stored(t, i, j) ? at(a, i, j) : conj(at(a, j, i));
}

static double complex random_number(unsigned *state, evener_type type)
{
    const double re = (double)pick(state, -1000, 1000) / 1024, im = (double)pick(state, -1000, 1000) / 1024;

    return evener_is_complex(type) ? __builtin_complex(re, im) : re;
}

static void set_given(const trial *t, int64_t i, int64_t j, double complex x)
{
    set(&t->a, i, j, x);
    set(&t->given_a, i, j, x);
}

static trial trial_of(evener_order order, evener_lapack_call call, unsigned seed)
{
    const int64_t gap = 1 + seed % 3;
    trial t = {order,
               call,
               new_matrix(call.type, order, call.m, call.n, gap),
               new_matrix(call.type, order, call.n, call.nrhs, gap),
               new_matrix(call.type, order, call.m, call.n, gap),
               new_matrix(call.type, order, call.n, call.nrhs, gap),
               seed};
    const bool definite = !evener_is_lu(call.routine) && call.routine != EVENER_SYEVD;

    for (int64_t j = 0; j < call.n; j++)
        for (int64_t i = 0; i < call.m; i++) {
            const double complex x = random_number(&seed, call.type);
            if (is_stored(&t, i, j))
                set_given(&t, i, j,
                          i != j || evener_is_lu(call.routine) ? x + (i == j) / 2048.0
                                                               : creal(x) + definite * (3 + 2 * sqrt((double)call.n)));
        }
    for (int64_t i = 0; i < call.n * call.nrhs; i++) {
        set(&t.b, i % call.n, i / call.n, random_number(&seed, call.type));
        set(&t.given_b, i % call.n, i / call.n, at(&t.b, i % call.n, i / call.n));
    }
    t.call.a = t.a.view.buffer.host, t.call.lda = t.a.view.ld;
    t.call.b = t.b.view.buffer.host, t.call.ldb = t.b.view.ld;
    t.call.pivots = calloc((size_t)call.n + 1, sizeof(int64_t));
    t.call.values = calloc((size_t)call.n + 1, sizeof(double));
    return t;
}

static void free_trial(const trial *t)
{
    void *all[] = {t->call.a,      t->call.b,     t->given_a.view.buffer.host, t->given_b.view.buffer.host,
                   t->call.pivots, t->call.values};

    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        free(all[i]);
}

static trial random_trial(unsigned seed, int64_t side, int routines)
{
    unsigned state = seed;
    evener_lapack_call call = {(evener_lapack_routine)(seed % (unsigned)routines), (evener_type)pick(&state, 0, 3),
                               (evener_uplo)pick(&state, 0, 1), .n = pick(&state, 1, seed % 11 ? side : 3)};

    call.n = call.routine == EVENER_SYEVD ? call.n / 3 + 1 : call.n;
    call.m = call.routine == EVENER_GETRF && seed % 4 ? pick(&state, 1, side) : call.n;
    call.nrhs = evener_solves(call.routine) ? pick(&state, 1, seed % 2 ? 3 : 2 * side) : 0;
    call.trans = call.routine == EVENER_GETRS ? (evener_form)pick(&state, 0, 2) : EVENER_PLAIN;
    call.vectors = call.routine == EVENER_SYEVD;
    return trial_of((evener_order)(pick(&state, 0, 3) == 0), call, seed);
}

#define TYPED(name, ...)                                                                                               \
    (c->type == EVENER_S   ? evener_s##name(engine, order, __VA_ARGS__, why)                                           \
     : c->type == EVENER_D ? evener_d##name(engine, order, __VA_ARGS__, why)                                           \
     : c->type == EVENER_C ? evener_c##name(engine, order, __VA_ARGS__, why)                                           \
                           : evener_z##name(engine, order, __VA_ARGS__, why))

static evener_status call_lapack(evener_engine *engine, evener_order order, evener_lapack_routine routine,
                                 const evener_lapack_call *c, int64_t *info, evener_error *why)
{
    switch (routine) {
    case EVENER_POTRF:
        return TYPED(potrf, c->uplo, c->n, c->a, c->lda, info);
    case EVENER_POTRS:
        return TYPED(potrs, c->uplo, c->n, c->nrhs, c->a, c->lda, c->b, c->ldb);
    case EVENER_POSV:
        return TYPED(posv, c->uplo, c->n, c->nrhs, c->a, c->lda, c->b, c->ldb, info);
    case EVENER_POTRI:
        return TYPED(potri, c->uplo, c->n, c->a, c->lda, info);
    case EVENER_GETRF:
        return TYPED(getrf, c->m, c->n, c->a, c->lda, c->pivots, info);
    case EVENER_GETRS:
        return TYPED(getrs, c->trans, c->n, c->nrhs, c->a, c->lda, c->pivots, c->b, c->ldb);
    case EVENER_GESV:
        return TYPED(gesv, c->n, c->nrhs, c->a, c->lda, c->pivots, c->b, c->ldb, info);
    case EVENER_GETRI:
        return TYPED(getri, c->n, c->a, c->lda, c->pivots, info);
    default:
#define EIGEN engine, order, c->vectors, c->uplo, c->n, c->a, c->lda, c->values, why
        return c->type == EVENER_S   ? evener_ssyevd(EIGEN)
               : c->type == EVENER_D ? evener_dsyevd(EIGEN)
               : c->type == EVENER_C ? evener_cheevd(EIGEN)
                                     : evener_zheevd(EIGEN);
    }
}

/* The largest difference, against the largest sum of the terms' sizes. */
typedef struct {
    double difference, size;
} residual;

static void compare(residual *r, double complex sum, double size, double complex wanted)
{
    r->difference = isnan(r->difference) || cabs(sum - wanted) <= r->difference ? r->difference : cabs(sum - wanted);
    r->size = fmax(r->size, size + cabs(wanted));
}

static void assert_small(const trial *t, residual r, const char *what)
{
    const double epsilon = evener_is_single(t->call.type) ? FLT_EPSILON : DBL_EPSILON;

    if (!(r.difference <= (8 + 2 * (double)t->call.n) * epsilon * r.size))
        fail_msg("seed %u: %c%s of %d x %d: %s is off by %g of %g", t->seed, evener_type_letter(t->call.type),
                 evener_lapack_name(t->call.routine, t->call.type), (int)t->call.m, (int)t->call.n, what, r.difference,
                 r.size);
}

#define SUM(r, count, term, wanted)                                                                                    \
    do {                                                                                                               \
        double complex sum = 0;                                                                                        \
        double size = 0;                                                                                               \
        for (int64_t k = 0; k < (count); k++) {                                                                        \
            const double complex next = (term);                                                                        \
            sum += next, size += fabs(creal(next)) + fabs(cimag(next));                                                \
        }                                                                                                              \
        compare(r, sum, size, wanted);                                                                                 \
    } while (0)

static void assert_cholesky(const trial *t, int64_t n)
{
    residual r = {0};

    for (int64_t j = 0; j < n; j++) {
        assert_true(cimag(at(&t->a, j, j)) == 0);
        for (int64_t i = j; i < n; i++)
            SUM(&r, j + 1, whole(t, &t->a, i, k) * conj(whole(t, &t->a, j, k)), whole(t, &t->given_a, i, j));
    }
    assert_small(t, r, "L L'");
}

static void assert_lu(const trial *t)
{
    const int64_t order = evener_lapack_order(&t->call);
    residual r = {0};

    for (int64_t i = 0; i < t->call.m; i++) {
        int64_t row = i;
        for (int64_t k = order - 1; k >= 0; k--)
            row = row == k ? t->call.pivots[k] - 1 : row == t->call.pivots[k] - 1 ? k : row;
        assert_in_range(row, 0, t->call.m - 1);
        for (int64_t j = 0; j < t->call.n; j++) {
            assert_true(j >= i || cabs(at(&t->a, i, j)) <= (evener_is_complex(t->call.type) ? 1.42 : 1.0001));
            SUM(&r, evener_min(i, j) + 1, (k == i ? 1 : at(&t->a, i, k)) * at(&t->a, k, j), at(&t->given_a, row, j));
        }
    }
    assert_small(t, r, "P L U");
}

static void assert_solution(const trial *t)
{
    const evener_form trans = t->call.trans;
    residual r = {0};

    for (int64_t j = 0; j < t->call.nrhs; j++)
        for (int64_t i = 0; i < t->call.n; i++)
            SUM(&r, t->call.n,
                (!trans                       ? whole(t, &t->given_a, i, k)
                 : trans == EVENER_TRANSPOSED ? at(&t->given_a, k, i)
                                              : conj(at(&t->given_a, k, i))) *
                    at(&t->b, k, j),
                at(&t->given_b, i, j));
    assert_small(t, r, "A X");
}

static void assert_inverse(const trial *t)
{
    residual r = {0};

    for (int64_t j = 0; j < t->call.n; j++)
        for (int64_t i = 0; i < t->call.n; i++)
            SUM(&r, t->call.n, whole(t, &t->a, i, k) * whole(t, &t->given_a, k, j), i == j);
    assert_small(t, r, "X A");
}

static void assert_eigen(const trial *t)
{
    const evener_view values =
        evener_host_matrix(0, evener_real_type(t->call.type), t->call.values, t->call.n, t->call.n, 1);
    residual r = {0}, orthogonal = {0};

    for (int64_t j = 0; j < t->call.n; j++) {
        assert_true(j == 0 || creal(evener_entry(&values, j - 1, 0)) <= creal(evener_entry(&values, j, 0)));
        for (int64_t i = 0; i < t->call.n; i++) {
            SUM(&r, t->call.n, whole(t, &t->given_a, i, k) * at(&t->a, k, j),
                evener_entry(&values, j, 0) * at(&t->a, i, j));
            SUM(&orthogonal, t->call.n, conj(at(&t->a, k, i)) * at(&t->a, k, j), i == j);
        }
    }
    assert_small(t, r, "A V");
    assert_small(t, orthogonal, "V' V");
}

/* The gaps, and the other triangle. */
static void assert_rest_untouched(const trial *t)
{
    for (const matrix *x = &t->a; x <= &t->b; x++)
        for (int64_t place = 0; place < evener_block_area(x->view.stored); place++) {
            const int64_t along = place % x->view.ld, line = place / x->view.ld,
                          size = evener_element_bytes(x->view.type);
            const int64_t i = x->by_rows ? line : along, j = x->by_rows ? along : line;
            if (i >= x->m || j >= x->n || (x == &t->a && !t->call.vectors && !is_stored(t, i, j)))
                for (int64_t byte = 0; byte < size; byte++)
                    if ((unsigned char)x->view.buffer.host[place * size + byte] != 0xff)
                        fail_msg("seed %u: (%d, %d) has changed", t->seed, (int)i, (int)j);
        }
}

/* `factoriser` does what the routine starts from. */
static void try_routine(evener_engine *factoriser, evener_engine *engine, trial t)
{
    const evener_lapack_routine routine = t.call.routine;
    int64_t info = -1;

    if (!evener_factorises(routine) && routine != EVENER_SYEVD)
        assert_ok(call_lapack(factoriser, t.order, evener_is_lu(routine) ? EVENER_GETRF : EVENER_POTRF, &t.call, &info,
                              &error));
    assert_ok(call_lapack(engine, t.order, routine, &t.call, routine == EVENER_SYEVD ? NULL : &info, &error));
    assert_int_equal(info, routine == EVENER_SYEVD ? -1 : 0);
    assert_rest_untouched(&t);
    if (routine == EVENER_SYEVD)
        assert_eigen(&t);
    else if (evener_inverts(routine))
        assert_inverse(&t);
    else if (evener_is_lu(routine))
        assert_lu(&t);
    else
        assert_cholesky(&t, t.call.n);
    assert_solution(&t);
    free_trial(&t);
}

static int64_t offloaded(const evener_engine *engine)
{
    evener_account account;
    int64_t sum = 0;

    for (size_t i = 0; evener_engine_account(engine, i, &account); i++)
        sum += account.offloaded;
    return sum;
}

static evener_engine *gpu_engine(const char *more)
{
    char options[128];

    snprintf(options, sizeof options, "offload=always,measure=no,threads=1,%s", more);
    return engine_with(gpu_backend(), options);
}

static void every_cpu_backend_does_them(void **state)
{
    (void)state;
    for (const char **name = (const char *[]){BUILT_BACKENDS NULL}; *name; name++) {
        evener_engine *engine = engine_with(*name, "gpus=none");
        const bool has_lapack = engine->members[0].worker.device.info.lapack;
        assert_true(has_lapack || strcmp(*name, "openblas") != 0);
        for (unsigned seed = 1; seed <= 150; seed++)
            try_routine(engine, engine, random_trial(seed, 45, EVENER_SYEVD + has_lapack));
        const trial t = random_trial(EVENER_SYEVD, 9, EVENER_LAPACK_ROUTINES);
        if (!has_lapack)
            assert_refused(call_lapack(engine, t.order, EVENER_SYEVD, &t.call, NULL, &error),
                           "a CPU back end with LAPACK");
        free_trial(&t);
        evener_engine_close(engine);
    }
}

/* Its factors are the CPU's, and the other way round, so the two agree on what the pivots mean. */
static void a_gpu_does_them_whole(void **state)
{
    evener_engine *cpu = *state, *gpu = gpu_engine("gpus=0");

    for (unsigned seed = 1; seed <= 360; seed++)
        try_routine(cpu, gpu, random_trial(seed, seed % 20 ? 40 : 110, EVENER_LAPACK_ROUTINES));
    assert_int_equal(offloaded(gpu), 360);
    for (unsigned seed = 1; seed <= 64; seed++)
        try_routine(gpu, cpu, random_trial(seed, 40, EVENER_SYEVD));
    assert_null(evener_engine_notice(gpu));
    evener_engine_close(gpu);
}

static void matrices_beyond_its_memory_go_in_parts(void **state)
{
    const bool real = strcmp(gpu_backend(), "simulated") != 0;
    evener_engine *cpu = *state, *gpu = gpu_engine(real ? "gpus=0,mem=400K" : "gpus=0,mem=12K");

    for (unsigned seed = 1; seed <= (real ? 48 : 160); seed++)
        try_routine(cpu, gpu, random_trial(seed, real ? 250 : 60, EVENER_SYEVD));
    assert_true(offloaded(gpu) > (real ? 40 : 140));
    assert_null(evener_engine_notice(gpu));
    evener_engine_close(gpu);
}

/* As when the engine has been idle between them. */
static void a_product_gets_its_workspace_back_after_a_small_factorisation(void **state)
{
    evener_engine *gpu = gpu_engine("gpus=0");

    for (unsigned seed = 1; seed <= 2; seed++) {
        const sample made = sample_of(evener_plain_shape(EVENER_D, 60, 60, 60), seed);
        assert_ok(call(gpu, false, &made.product, &error));
        assert_product(made, seed);
        evener_device_release(&gpu->members[1].worker.device);
        try_routine(*state, gpu, random_trial(EVENER_POTRF, 3, EVENER_SYEVD));
    }
    assert_null(evener_engine_notice(gpu));
    evener_engine_close(gpu);
}

static evener_engine *faulty_engine(const char *fault, const char *options)
{
    setenv("EVENER_SIMULATED_FAULT", fault, 1);
    evener_engine *engine = engine_with("simulated", options);
    unsetenv("EVENER_SIMULATED_FAULT");
    return engine;
}

/* Of the operations that the call takes on a sound GPU. */
static size_t operations_of(evener_engine *sound, const trial *t)
{
    const evener_lapack_call call = evener_by_columns(&(evener_lapack_arguments){t->order, .call = t->call});
    const evener_lapack_tuning tuning = evener_tune_for(&sound->members[1], &call);
    evener_graph graph = {0};
    size_t count = 0;

    for (int pass = 0; pass < 2; pass++) {
        evener_emitter e = evener_emitter_of(&call, &tuning, NULL, NULL, &graph);
        (pass ? evener_emit_for_b : evener_emit_for_a)(&e);
        for (size_t i = 0; i < graph.count; i++)
            count += !evener_is_on_host(graph.operations[i].stream);
    }
    evener_graph_free(&graph);
    return count;
}

/* Most failures are late, when part of the result has reached the host. Long complex columns split a panel into chunks.
 */
static void the_other_devices_finish_wherever_a_gpu_fails(void **state)
{
    evener_engine *cpu = *state, *sound = engine_with("simulated", "offload=always,measure=no,gpus=0");
    int retired = 0;

    for (evener_type type = EVENER_S; type <= EVENER_Z; type++)
        assert_ok(evener_engine_measure(sound, type, &error));
    for (unsigned seed = 1, s = 1; seed <= 270; seed++) {
        const trial t = random_trial(seed, seed % 4 ? 40 : 90, EVENER_LAPACK_ROUTINES);
        const int64_t count = (int64_t)operations_of(sound, &t);
        char fault[16];
        snprintf(fault, sizeof fault, "%d", (int)pick(&s, seed % 5 ? count / 2 + 1 : 1, count));
        evener_engine *engine = faulty_engine(fault, seed % 7 ? "offload=always,measure=no,threads=1,gpus=0"
                                                              : "offload=always,measure=no,threads=1,gpus=0:1");
        try_routine(cpu, engine, t);
        retired += evener_engine_notice(engine) != NULL;
        evener_engine_close(engine);
    }
    assert_int_equal(retired, 270);
    evener_engine_close(sound);
}

/* In doubles, of an order that int8 takes. */
static trial trial_for_int8(unsigned *seed, evener_lapack_routine routine, int64_t side)
{
    for (;; *seed += EVENER_SYEVD) {
        const trial t = random_trial(*seed - *seed % EVENER_SYEVD + routine, side, EVENER_SYEVD);
        if (!evener_is_single(t.call.type) && evener_lapack_order(&t.call) >= 20)
            return *seed += EVENER_SYEVD, t;
        free_trial(&t);
    }
}

/* Each routine on a sound GPU, in little memory, and on one that fails. */
static void int8_does_their_updates(void **state)
{
    const char *const options = "offload=always,measure=no,threads=1,gpus=0,arithmetic=int8-always";
    evener_engine *sound = engine_with("simulated", options);

    assert_ok(evener_engine_measure(sound, EVENER_D, &error));
    assert_ok(evener_engine_measure(sound, EVENER_Z, &error));
    for (unsigned i = 0, seed = 0, s = 1; i < 9 * EVENER_SYEVD; i++) {
        const trial t = trial_for_int8(&seed, (evener_lapack_routine)(i % EVENER_SYEVD), 50);
        const bool capped = i % 3 == 1 && strcmp(gpu_backend(), "simulated") == 0, fails = i % 3 == 2;
        char fault[16];
        snprintf(fault, sizeof fault, "%d", (int)pick(&s, 1, (int64_t)operations_of(sound, &t)));
        evener_engine *engine = fails
                                    ? faulty_engine(fault, options)
                                    : gpu_engine(capped ? "gpus=0,arithmetic=int8,mem=250K" : "gpus=0,arithmetic=int8");
        try_routine(*state, engine, t);
        assert_int_equal(evener_engine_gpus(engine), !fails);
        if (!fails && evener_engine_tally(engine).int8 == 0)
            fail_msg("seed %u: nothing was in int8", t.seed);
        evener_engine_close(engine);
    }
    evener_engine_close(sound);
}

/* As when cuSOLVER wants more scratch than was thought, or another program has taken memory. */
static void without_room_for_int8_a_gpu_goes_on_natively(void **state)
{
    const evener_lapack_call call = {EVENER_GESV, EVENER_D, .m = 60, .n = 60, .nrhs = 1};
    evener_engine *engine = engine_with("simulated", "offload=always,measure=no,gpus=0,arithmetic=int8");

    assert_ok(evener_engine_measure(engine, EVENER_D, &error));
    const evener_lapack_tuning tuning = evener_tune_for(&engine->members[1], &call);
    assert_true(tuning.int8.side > 0);
    engine->members[1].worker.device.memory = tuning.bytes - 1;
    engine->members[1].counted_at = INFINITY;
    try_routine(*state, engine, trial_of(EVENER_COLUMN_MAJOR, call, 1));
    assert_true(offloaded(engine) == 1 && evener_engine_tally(engine).int8 == 0);
    evener_engine_close(engine);
}

/* Tall, square and wide, with too little memory; the last in int8. The second time, the GPU fails in any slab. */
static void lu_goes_in_slabs(void **state)
{
    (void)state;
    for (unsigned seed = 1, s = 1; seed <= 13; seed++) {
        const bool int8 = seed == 13;
        const evener_lapack_call call = {EVENER_GETRF, (evener_type)(seed % 4), .m = pick(&s, 80, 87),
                                         .n = int8 ? 500 : (int64_t[]){75, 90, 150}[seed % 3]};
        char options[96], fault[16] = "0";
        snprintf(options, sizeof options, "offload=always,measure=no,gpus=0,mem=%dK,arithmetic=%s",
                 (int)(call.m * call.n * evener_element_bytes(call.type) / 1024), int8 ? "int8" : "native");
        for (int fails = 0; fails < 2; fails++) {
            evener_engine *engine = faulty_engine(fault, options);
            const trial t = trial_of(EVENER_COLUMN_MAJOR, call, seed);
            assert_ok(evener_engine_measure(engine, call.type, &error));
            const evener_lapack_tuning tuning = evener_tune_for(&engine->members[1], &call);
            assert_true(isfinite(tuning.seconds) && tuning.held < call.n);
            snprintf(fault, sizeof fault, "%d", (int)pick(&s, 20, (int64_t)operations_of(engine, &t)));
            try_routine(engine, engine, t);
            assert_int_equal(evener_engine_gpus(engine), !fails);
            assert_true(fails || (evener_engine_tally(engine).int8 > 0) == int8);
            evener_engine_close(engine);
        }
    }
}

static void without_its_solver_a_gpu_still_does_the_updates(void **state)
{
    evener_engine *engine = engine_with("simulated", "offload=always,measure=no,gpus=0");

    setenv("EVENER_SIMULATED_FAULT", "solver", 1);
    for (unsigned seed = 4; seed < 20; seed++)
        try_routine(*state, engine, random_trial(seed, 30, EVENER_SYEVD));
    unsetenv("EVENER_SIMULATED_FAULT");
    assert_string_equal(evener_engine_notice(engine), "the simulated solver is not installed");
    assert_null(evener_engine_notice(engine));
    assert_int_equal(evener_engine_gpus(engine), 1);
    assert_true(offloaded(engine) > 10);
    evener_engine_close(engine);
}

/* Simulated GPUs whose models say that the link is fast beside their arithmetic. */
static void several_gpus_share_the_updates_by_their_speeds(void **state)
{
    evener_engine *engine = engine_with("simulated", "offload=always,measure=no,gpus=0:1");
    const evener_lapack_call call = {EVENER_POTRF, EVENER_D, .m = 160, .n = 160};

    assert_ok(evener_engine_measure(engine, EVENER_D, &error));
    for (int gpu = 1; gpu <= 2; gpu++) {
        evener_rates *rates = &engine->members[gpu].rates[EVENER_D];
        rates->product = gpu == 1 ? 3e6 : 2e6;
        rates->half_side = rates->half_depth = 0;
        engine->members[gpu].worker.tracing = true;
    }
    try_routine(*state, engine, trial_of(EVENER_COLUMN_MAJOR, call, 1));
    assert_true(engine->members[2].worker.event_count > 0);
    assert_true(engine->members[1].worker.event_count > engine->members[2].worker.event_count);
    evener_engine_close(engine);
}

static void on_each_kind_of_engine(void (*check)(evener_engine *))
{
    evener_engine *engines[] = {engine_with("cpu", "gpus=none"), engine_with("gsl", "gpus=none"), gpu_engine("gpus=0"),
                                gpu_engine("gpus=0,arithmetic=int8"),
                                gpu_engine(strcmp(gpu_backend(), "simulated") ? "gpus=0,mem=400K" : "gpus=0,mem=30K")};

    for (size_t i = 0; i < sizeof engines / sizeof(evener_engine *); i++) {
        check(engines[i]);
        evener_engine_close(engines[i]);
    }
}

static void check_bad_pivots(evener_engine *engine)
{
    for (unsigned seed = 0; seed < 12; seed++) {
        const evener_lapack_call call = {
            EVENER_POSV, (evener_type)(seed % 4), (evener_uplo)(seed / 6), .m = 75, .n = 75, .nrhs = 1};
        const trial t = trial_of(EVENER_COLUMN_MAJOR, call, seed);
        int64_t info;
        for (int64_t i = 51; i < 75; i += 19)
            set_given(&t, i, i, (double[]){NAN, -1, 0}[seed % 3]);
        assert_int_equal(call_lapack(engine, t.order, EVENER_POSV, &t.call, &info, &error), EVENER_NUMERICAL);
        assert_int_equal(info, 52);
        assert_non_null(strstr(error.message, "not positive definite: its leading minor of order 52"));
        assert_cholesky(&t, 51);
        assert_memory_equal(t.call.b, t.given_b.view.buffer.host, (size_t)evener_view_pitch(&t.b.view));
        assert_rest_untouched(&t);
        free_trial(&t);
    }
}

static void cholesky_names_the_first_bad_or_nan_pivot(void **state)
{
    (void)state;
    on_each_kind_of_engine(check_bad_pivots);
}

static void check_singular(evener_engine *engine)
{
    for (unsigned seed = 0; seed < 8; seed++) {
        const bool zeros = seed < 4;
        const trial t =
            trial_of(EVENER_COLUMN_MAJOR,
                     (evener_lapack_call){EVENER_GESV, (evener_type)(seed % 4), .m = 70, .n = 70, .nrhs = 1}, seed);
        int64_t info;
        for (int64_t i = 0; i < 2 * t.call.m; i++)
            set_given(&t, i / 2, i % 2 ? 41 : 66, zeros ? 0 : NAN);
        assert_int_equal(call_lapack(engine, t.order, EVENER_GESV, &t.call, &info, NULL),
                         zeros ? EVENER_NUMERICAL : EVENER_OK);
        assert_int_equal(info, zeros ? 42 : 0);
        if (zeros) {
            assert_lu(&t);
            assert_memory_equal(t.call.b, t.given_b.view.buffer.host, (size_t)evener_view_pitch(&t.b.view));
            assert_refused(call_lapack(engine, t.order, EVENER_GETRI, &t.call, &info, &error),
                           "singular: pivot 42 is 0");
            assert_lu(&t);
        } else {
            assert_true(isnan(creal(at(&t.b, 0, 0))));
        }
        free_trial(&t);
    }
}

static void a_singular_lu_is_carried_through_and_nan_is_not_singular(void **state)
{
    (void)state;
    on_each_kind_of_engine(check_singular);
}

/* Or an infinity as the first pivot, which only makes the first unknown 0. */
static void check_one_nan(evener_engine *engine)
{
    for (unsigned seed = 0, random = 1; seed < 48; seed++) {
        const int64_t n = pick(&random, 2, seed % 3 ? 40 : 300), i = pick(&random, 0, n - 1), j = pick(&random, 0, i);
        const bool infinite = seed < 2, cholesky = seed >= 40;
        const evener_lapack_routine routine = cholesky ? EVENER_POSV : EVENER_GESV;
        const trial t = trial_of(
            EVENER_COLUMN_MAJOR,
            (evener_lapack_call){routine, (evener_type)(seed % 4), EVENER_LOWER, .m = n, .n = n, .nrhs = 1}, seed);
        const bool above = !cholesky && seed / 4 % 2;
        double complex diagonal = 0;
        int64_t info;

        set_given(&t, infinite ? 0 : above ? j : i, infinite ? 0 : above ? i : j, infinite ? INFINITY : NAN);
        assert_int_equal(call_lapack(engine, t.order, routine, &t.call, &info, NULL),
                         cholesky ? EVENER_NUMERICAL : EVENER_OK);
        for (int64_t l = 0; l < n; l++)
            diagonal += at(&t.a, l, l);
        if (cholesky ? info != i + 1 : isnan(cabs(at(&t.b, 0, 0))) == infinite || isnan(cabs(diagonal)) == infinite)
            fail_msg("seed %u", seed);
        free_trial(&t);
    }
}

static void one_nan_reaches_the_pivots_and_the_solution(void **state)
{
    (void)state;
    on_each_kind_of_engine(check_one_nan);
}

static void square_matrices_by_rows_are_not_copied(void **state)
{
    for (unsigned seed = 0; seed < 4 * EVENER_SYEVD; seed++) {
        const evener_lapack_routine routine = (evener_lapack_routine)(seed / 4);
        const int64_t n = 31 + 2 * (int64_t)seed;
        const trial t = trial_of(EVENER_ROW_MAJOR,
                                 (evener_lapack_call){routine, (evener_type)(seed % 4), (evener_uplo)(seed % 3 % 2),
                                                      .m = n, .n = n, .nrhs = evener_solves(routine) ? n : 0},
                                 seed);
        const evener_lapack_arguments given = {t.order, .call = t.call};
        evener_adapted adapted;
        for (int64_t i = 0; i < n; i++)
            t.call.pivots[i] = n;
        assert_ok(evener_adapt(*state, &given, &adapted, &error));
        assert_true((adapted.call.a == t.call.a) == (routine != EVENER_GETRS) && adapted.call.b == t.call.b);
        evener_adapt_back(*state, &given, &adapted, false);
        assert_memory_equal(t.call.a, t.given_a.view.buffer.host, (size_t)evener_view_span(&t.a.view));
        try_routine(*state, *state, t);
    }
}

/* Only the pages that are used exist. */
static void check_far_columns(evener_engine *engine)
{
    const int64_t n = 9, ld = ((int64_t)1 << 31) + 3;
    const size_t bytes = (size_t)(n * ld) * sizeof(float);
    float *a = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int64_t pivots[9];

    assert_true(a != MAP_FAILED);
    for (int64_t i = 0; i < n * n; i++)
        a[i / n * ld + i % n] = (float)evener_min(i / n, i % n) + 1;
    assert_ok(evener_spotrf(engine, EVENER_COLUMN_MAJOR, EVENER_LOWER, n, a, ld, NULL, &error));
    for (int64_t i = 0; i < n * n; i++) {
        assert_true(a[i / n * ld + i % n] == (i % n >= i / n ? 1 : (float)(i % n) + 1));
        a[i / n * ld + i % n] = i % n + i / n == n - 1 ? 2 : 0;
    }
    assert_ok(evener_sgetrf(engine, EVENER_COLUMN_MAJOR, n, n, a, ld, pivots, NULL, &error));
    assert_ok(evener_sgetri(engine, EVENER_COLUMN_MAJOR, n, a, ld, pivots, NULL, &error));
    for (int64_t i = 0; i < n * n; i++)
        assert_true(a[i / n * ld + i % n] == (i % n + i / n == n - 1 ? 0.5 : 0));
    munmap(a, bytes);
}

static void leading_dimensions_past_an_int(void **state)
{
    (void)state;
    on_each_kind_of_engine(check_far_columns);
}

static void bad_arguments_are_named(void **state)
{
    const evener_order order = EVENER_COLUMN_MAJOR;
    double a[4] = {1, 0, 0, 1}, b[2] = {1, 2};
    int64_t pivots[2] = {1, 3};

    assert_refused(evener_dpotrf(NULL, order, EVENER_LOWER, 2, a, 2, NULL, &error), "the engine is NULL");
    assert_refused(evener_dpotrf(*state, order, (evener_uplo)2, 2, a, 2, NULL, &error), "uplo");
    assert_refused(evener_dgetrf(*state, order, -1, 2, a, 2, pivots, NULL, &error), "m is -1");
    assert_refused(evener_dgetrf(*state, order, 2, 2, a, 2, NULL, NULL, &error), "pivots is NULL");
    assert_refused(evener_dgesv(*state, order, 2, 1, a, 2, pivots, b, 1, NULL, &error),
                   "ldb is 1; it must be at least 2");
    assert_refused(evener_dgetrs(*state, order, EVENER_PLAIN, 2, 1, a, 2, pivots, b, 2, &error), "pivot 2 is 3");
    assert_refused(evener_dsyevd(*state, order, true, EVENER_LOWER, 2, a, 2, NULL, &error), "values is NULL");
    assert_ok(evener_dgesv(*state, order, 0, 0, NULL, 1, NULL, NULL, 1, NULL, &error));
    for (int i = 0; i < 4 * EVENER_LAPACK_ROUTINES; i++)
        assert_int_equal(call_lapack(*state, order, (evener_lapack_routine)(i / 4),
                                     &(evener_lapack_call){.type = (evener_type)(i % 4), .n = -1}, NULL, NULL),
                         EVENER_BAD_INPUT);
}

static int open_cpu(void **state)
{
    use_an_empty_cache(state);
    *state = engine_with("cpu", "gpus=none");
    return 0;
}

static int close_cpu(void **state)
{
    evener_engine_close(*state);
    return remove_scratch(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_cpu_backend_does_them),
                                       cmocka_unit_test(a_gpu_does_them_whole),
                                       cmocka_unit_test(matrices_beyond_its_memory_go_in_parts),
                                       cmocka_unit_test(a_product_gets_its_workspace_back_after_a_small_factorisation),
                                       cmocka_unit_test(int8_does_their_updates),
                                       cmocka_unit_test(without_room_for_int8_a_gpu_goes_on_natively),
                                       cmocka_unit_test(lu_goes_in_slabs),
                                       cmocka_unit_test(the_other_devices_finish_wherever_a_gpu_fails),
                                       cmocka_unit_test(without_its_solver_a_gpu_still_does_the_updates),
                                       cmocka_unit_test(several_gpus_share_the_updates_by_their_speeds),
                                       cmocka_unit_test(cholesky_names_the_first_bad_or_nan_pivot),
                                       cmocka_unit_test(one_nan_reaches_the_pivots_and_the_solution),
                                       cmocka_unit_test(a_singular_lu_is_carried_through_and_nan_is_not_singular),
                                       cmocka_unit_test(square_matrices_by_rows_are_not_copied),
                                       cmocka_unit_test(leading_dimensions_past_an_int),
                                       cmocka_unit_test(bad_arguments_are_named)};

    return cmocka_run_group_tests(tests, open_cpu, close_cpu);
}
