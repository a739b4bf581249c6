/* arithmetic=int8 against sums in quadruple precision. */
#include "exact.h"
#include "kinds.h"

#include <gsl/gsl_linalg.h>

#include "worker/calibrate.h"

static void open_int8(evener_worker *worker, const char *backend)
{
    open_worker(worker, backend, "arithmetic=int8-always");
    worker->rates.arithmetic = worker->device.arithmetic;
    worker->rates.int8_product = 2e9;
    worker->rates.int8_half_side = 16;
    worker->rates.int8_half_depth = 64;
}

/* Multiplies, and holds the result to the bound. Sums of random terms meet that natively too. Frees the sample. */
static evener_tally assert_bounded(evener_worker *worker, sample made, const char *name, unsigned seed)
{
    worker->tally = (evener_tally){0};
    assert_ok(evener_worker_multiply(worker, &made.product, &error));

    const evener_tally tally = worker->tally;
    const double worst = worst_error(&made, false);
    if (tally.int8 + tally.fallback != evener_flops(&made.product.shape) ||
        !(worst <= sqrt((double)made.product.shape.k)))
        fail_msg("%s, seed %u: error %g, with %g flops in int8 and %g fallen back", name, seed, worst, tally.int8,
                 tally.fallback);
    free_sample(made);
    return tally;
}

static void every_kind_of_data_keeps_the_bound_with_few_moduli(void **state)
{
    (void)state;
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned i = 0; i < 2 * KINDS; i++) {
        const evener_shape shape = evener_plain_shape(i % 2 ? EVENER_Z : EVENER_D, 13, 11, 1500);
        const evener_tally tally =
            assert_bounded(&worker, generated(shape, kinds[i / 2].draw, i + 1), kinds[i / 2].name, i + 1);
        const double share = tally.int8 / evener_flops(&shape);
        if (share < kinds[i / 2].share[i % 2] || tally.moduli > kinds[i / 2].moduli[i % 2])
            fail_msg("%s, seed %u: a share of %g, with %d moduli", kinds[i / 2].name, i + 1, share, tally.moduli);
    }
    evener_worker_close(&worker);
}

static evener_shape random_deep_shape(unsigned *seed, int64_t side)
{
    evener_shape s;

    do
        s = random_shape(seed, 1, side, 1200);
    while (evener_is_single(s.type) || s.k < 800 || (s.alpha[0] == 0 && s.alpha[1] == 0));
    return s;
}

static void any_shape_in_any_memory_keeps_the_bound(void **state)
{
    (void)state;
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned seed = 1; seed <= 30; seed++) {
        unsigned s = seed;
        const evener_shape shape = random_deep_shape(&s, 30);
        worker.rates.memory = (double)(pick(&s, 800, 3000) << 10);
        worker.rates.staged = (unsigned)pick(&s, 0, EVENER_ALL_MATRICES);
        assert_true(assert_bounded(&worker, generated(shape, normal, seed), "normal", seed).fallback == 0);
        assert_true(worker.prepared.tuning.bytes <= (int64_t)worker.rates.memory);
    }
    evener_worker_close(&worker);
}

/* With the plan's own allowance, unless one is given. */
static evener_tally run_tuning(evener_worker *worker, const evener_product *product, const evener_gemm_tuning *tuning,
                               double allowance)
{
    evener_tally tally = {0};
    evener_graph *graph = &worker->graph;

    assert_ok(worker->device.backend->reserve(worker->device.handle,
                                              evener_gemm_workspace_of(&product->shape, tuning).bytes, &error));
    evener_gemm_emit(product, tuning, NULL, &tally, graph);
    for (size_t i = 0; allowance > 0 && i < graph->count; i++)
        if (graph->operations[i].stream == EVENER_COMPUTE)
            graph->operations[i].int8.allowance = allowance;
    assert_ok(evener_worker_run(worker, NULL, &error));
    return tally;
}

GENERATOR(uneven_lines, gauss() * (line % 23 == 20 && term % 50 == 0 ? 30 : 1))

/* Many tiles and blocks, some of whose lines need more moduli and so are converted again. On a card this holds its
 * kernels to the reference's bits; on the simulated GPU, one order of the operations to another's. With so large a
 * gain, no block is left to the device's own gemm, whose bits are its own. */
static void any_tuning_gives_the_references_bits(void **state)
{
    (void)state;
    evener_worker gpu, reference;
    int repaired = 0;

    open_int8(&gpu, gpu_backend());
    open_int8(&reference, "simulated");
    for (unsigned seed = 1; seed <= KINDS + 8; seed++) {
        unsigned s = seed;
        const evener_shape shape = random_deep_shape(&s, seed <= KINDS ? 28 : 50);
        generator *draw = seed <= KINDS ? kinds[seed - 1].draw : uneven_lines;
        const sample made = generated(shape, draw, seed), again = generated(shape, draw, seed);
        const evener_gemm_tuning tuning = {8,
                                           8 * pick(&s, 1, 7),
                                           8 * pick(&s, 1, 7),
                                           128,
                                           8 * pick(&s, 16, 50),
                                           2,
                                           8 * pick(&s, 20, 150),
                                           8 * pick(&s, 1, 3),
                                           8 * pick(&s, 1, 3),
                                           .int8_side = 8 * pick(&s, 1, 4),
                                           .early_panels = seed % 4,
                                           .int8_gain = 1e6,
                                           .lean = seed % 3 == 0};
        const evener_tally own = run_tuning(&gpu, &made.product, &tuning, 0);
        const evener_tally other = run_tuning(&reference, &again.product, &tuning, 0);
        const double *x = made.product.c, *y = again.product.c;
        for (size_t i = 0; i < bytes_of(shape.type, shape.ldc, shape.n) / sizeof *x; i++)
            if (x[i] != y[i] && !(isnan(x[i]) && isnan(y[i])))
                fail_msg("seed %u: %a for %a", seed, x[i], y[i]);
        if (own.int8 != other.int8 || own.moduli != other.moduli ||
            !(worst_error(&made, false) <= sqrt((double)shape.k)))
            fail_msg("seed %u: error %g", seed, worst_error(&made, false));
        repaired += own.fallback > 0;
        free_sample(made);
        free_sample(again);
    }
    assert_true(repaired > 3);
    evener_worker_close(&gpu);
    evener_worker_close(&reference);
}

/* A card's own kernel has tiles of 256 x 256, which it takes in bands of eight. */
static void large_blocks_give_the_references_bits(void **state)
{
    (void)state;
    const evener_shape shapes[] = {
        evener_plain_shape(EVENER_D, 2090, 270, 200),
        {EVENER_Z, EVENER_CONJUGATED, .m = 260, .n = 390, .k = 530, .alpha = {1}, .lda = 530, .ldb = 530, .ldc = 260}};
    const evener_gemm_tuning tuning = {8, 2096, 392, 536, 536, 2, 536, 2096, 392, .int8_side = 2096, .int8_gain = 1e6};
    evener_worker gpu, reference;

    open_int8(&gpu, gpu_backend());
    open_int8(&reference, "simulated");
    for (unsigned i = 0; i < 2; i++) {
        const sample made = sample_of(shapes[i], i), again = sample_of(shapes[i], i);
        assert_true(run_tuning(&gpu, &made.product, &tuning, 0).int8 == evener_flops(&shapes[i]));
        run_tuning(&reference, &again.product, &tuning, 0);
        assert_memory_equal(made.product.c, again.product.c, bytes_of(shapes[i].type, shapes[i].ldc, shapes[i].n));
        free_sample(made);
        free_sample(again);
    }
    evener_worker_close(&gpu);
    evener_worker_close(&reference);
}

static double constants[2][8];
GENERATOR(constant_lines, constants[left][line] * (term == 9 ? 0x1p-90 : 1))

/* Lines of one repeated number are the worst case twice over: every term is rounded the same way, and the sum is as
 * large as the norms allow. One tiny term keeps any number of moduli from making them exact. */
static sample worst_case(int64_t side, int64_t k, unsigned seed)
{
    gsl_rng_set(rng, seed);
    for (int i = 0; i < 16; i++)
        constants[i / 8][i % 8] = flat(-2, 2);
    return generated(evener_plain_shape(seed % 2 ? EVENER_Z : EVENER_D, side, side, k), constant_lines, seed);
}

static const evener_gemm_tuning deepest = {
    8, 8, 8, EVENER_DEEPEST_INT8, EVENER_DEEPEST_INT8, 1, EVENER_DEEPEST_INT8, 8, 8, .int8_side = 8};

static void the_guard_is_safe_and_sharp_for_every_number_of_moduli(void **state)
{
    (void)state;
    evener_worker worker;
    double closest[2] = {0, 0};
    unsigned counts[2] = {0, 0};

    open_int8(&worker, gpu_backend());
    for (unsigned seed = 1; seed <= 260; seed++) {
        const sample made = worst_case(8, 32, seed);
        const double allowance = 1e-6 * pow(1.135, seed);
        const evener_tally tally = run_tuning(&worker, &made.product, &deepest, allowance);
        counts[seed % 2] |= 1U << tally.moduli;

        /* The smallest allowances are beyond all moduli. What falls back has the ordinary bound. */
        const double share = worst_error(&made, false) / (tally.fallback > 0 ? 2 * 32 : allowance + 9);
        if (!(share <= 1))
            fail_msg("seed %u: %g of the bound", seed, share);
        closest[seed % 2] = fmax(closest[seed % 2], tally.fallback > 0 ? 0 : share);
        free_sample(made);
    }
    assert_int_equal(counts[0] >> 9, 0xfff);
    assert_int_equal(counts[1] >> 9, 0xfff);
    assert_true(closest[0] > 0.6 && closest[1] > 0.6);
    evener_worker_close(&worker);
}

/* One int32 sum of that many residues could overflow. */
static void a_sum_of_140000_terms_keeps_the_bound(void **state)
{
    (void)state;
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned seed = 1; seed <= 2; seed++) {
        const sample made = worst_case(2, 140000, seed);
        run_tuning(&worker, &made.product, &deepest, 0);
        assert_true(worst_error(&made, false) <= sqrt(140000));
        assert_true(assert_bounded(&worker, made, "constant", seed).fallback == 0);
    }
    evener_worker_close(&worker);
}

/* Every entry is the double nearest to the exact one. Where odd rows and columns are other data, only the rest count.
 */
static void what_is_exact_natively_stays_exact(void **state)
{
    (void)state;
    static generator *const draws[] = {genotypes,   integers, large_integers,       scaled_integers,      identity,
                                       permutation, diagonal, diagonal_by_integers, integers_among_others};
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned i = 0; i < 2 * sizeof draws / sizeof *draws; i++) {
        sample made = generated(evener_plain_shape(i % 2 ? EVENER_Z : EVENER_D, 12, 10, 1100), draws[i / 2], i + 1);
        worker.tally = (evener_tally){0};
        assert_ok(evener_worker_multiply(&worker, &made.product, &error));
        for (int64_t at = 0; draws[i / 2] == integers_among_others && at < 120; at++)
            for (int part = 0; part <= (int)(i % 2) && (at % 2 || at / 12 % 2); part++)
                ((double *)made.product.c)[(1 + i % 2) * at + part] =
                    (double)exact_entry(&made, at % 12, at / 12).value[part];
        if (worst_error(&made, true) != 0 || worker.tally.fallback > 0)
            fail_msg("seed %u: error %g, %g flops fell back", i + 1, worst_error(&made, true), worker.tally.fallback);
        free_sample(made);
    }
    evener_worker_close(&worker);
}

GENERATOR(half_wild, line < 8 ? gauss() : gauss() * pow(10, flat(-150, 150)))

static void a_block_that_nothing_helps_is_native_and_spoils_no_other(void **state)
{
    (void)state;
    const evener_gemm_tuning tuning = {8, 16, 16, 800, 800, 1, 800, 16, 16, .int8_side = 8};
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned seed = 1; seed <= 6; seed++) {
        unsigned s = seed;
        evener_shape shape;
        do
            shape = random_shape(&s, 16, 16, 800);
        while (evener_is_single(shape.type) || shape.k < 600 || (shape.alpha[0] == 0 && shape.alpha[1] == 0));

        const sample made = generated(shape, half_wild, seed);
        const evener_tally tally = run_tuning(&worker, &made.product, &tuning, 0);
        assert_true(worst_error(&made, false) <= sqrt((double)shape.k));
        assert_true(tally.fallback == evener_flops(&shape) / 4 && tally.int8 == 3 * tally.fallback);
        free_sample(made);
    }
    evener_worker_close(&worker);
}

/* The credit costs at most as much again as the roundings of C. */
static void a_product_that_adds_little_needs_few_moduli(void **state)
{
    (void)state;
    const evener_gemm_tuning tuning = {8, 16, 16, 800, 800, 1, 800, 16, 16, .int8_side = 16};
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned seed = 0; seed < 24; seed++) {
        evener_shape shape = evener_plain_shape(seed % 2 ? EVENER_Z : EVENER_D, 16, 16, 400);
        shape.alpha[seed % 4 == 3] = ldexp(1, -20 - 2 * (int)seed);
        shape.alpha[seed % 4 != 3] = 0;
        shape.beta[0] = 1;

        const sample made = generated(shape, mostly_zeros, seed);
        const evener_tally tally = run_tuning(&worker, &made.product, &tuning, 0);
        if (tally.fallback > 0 || tally.moduli > 17 - (int)seed / 3 || !(worst_error(&made, false) <= 2))
            fail_msg("seed %u: error %g with %d moduli", seed, worst_error(&made, false), tally.moduli);
        free_sample(made);
    }
    evener_worker_close(&worker);
}

enum { FACTORED = 1200, UPDATED = 32 };
static gsl_matrix *factor;
GENERATOR(covariance, gsl_matrix_get(factor, (size_t)(FACTORED + (left ? 0 : UPDATED) + line), (size_t)term))

/* An update in the Cholesky factorisation of the covariance of random points in a square. */
static void a_card_with_weak_fp64_takes_covariance_updates(void **state)
{
    (void)state;
    enum { POINTS = FACTORED + 2 * UPDATED };
    double x[POINTS], y[POINTS];
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    worker.rates.product = worker.rates.int8_product / 20;
    factor = gsl_matrix_alloc(POINTS, POINTS);
    for (int power = 1; power <= 2; power++) {
        gsl_rng_set(rng, 1);
        for (size_t i = 0; i < POINTS; i++) {
            x[i] = flat(0, 10), y[i] = flat(0, 10);
            for (size_t j = 0; j <= i; j++)
                gsl_matrix_set(factor, i, j, exp(-pow(hypot(x[i] - x[j], y[i] - y[j]), power)) + 1e-6 * (i == j));
        }
        assert_int_equal(gsl_linalg_cholesky_decomp1(factor), 0);

        const evener_shape shape = evener_plain_shape(EVENER_D, UPDATED, UPDATED, FACTORED);
        const evener_tally tally = assert_bounded(&worker, generated(shape, covariance, 1), "covariance", 1);
        assert_true(tally.int8 > 0.9 * evener_flops(&shape));
    }
    gsl_matrix_free(factor);
    evener_worker_close(&worker);
}

/* Whatever the host's look turns away, the device would have left to native arithmetic too. */
static void the_look_on_the_host_turns_away_only_hopeless_data(void **state)
{
    (void)state;
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned i = 0; i < 2 * KINDS; i++) {
        const sample made =
            generated(evener_plain_shape(i % 2 ? EVENER_Z : EVENER_D, 13, 11, 1500), kinds[i / 2].draw, i + 1);
        if (worker.device.backend->suits_int8(&made.product, 1000) != (kinds[i / 2].share[i % 2] > 0))
            fail_msg("%s, seed %u", kinds[i / 2].name, i + 1);
        free_sample(made);
    }
    evener_worker_close(&worker);
}

/* Makes B the transpose of A, or its adjoint, in the same memory. */
static sample symmetric_product(unsigned *seed, generator *draw)
{
    evener_shape s = random_deep_shape(seed, 40);

    s.routine = EVENER_SYRK;
    s.uplo = (evener_uplo)pick(seed, 0, 1);
    s.hermitian = s.type == EVENER_Z && pick(seed, 0, 1);
    s.trans_a = s.trans_a ? evener_mirrored_form(&s, EVENER_PLAIN) : EVENER_PLAIN;
    s.trans_b = evener_mirrored_form(&s, s.trans_a);
    s.n = s.m;
    s.ldb = s.lda;
    if (s.hermitian)
        s.alpha[1] = s.beta[1] = 0;

    sample made = generated(s, draw, *seed);
    free((void *)made.product.b);
    made.product.b = made.product.a;
    evener_make_diagonal_real(&(evener_product){s, .c = made.before});
    return made;
}

static void syrk_syr2k_and_gemmt_keep_the_bound(void **state)
{
    (void)state;
    static generator *const draws[] = {normal, genotypes, mostly_zeros, outliers, wild_lines, two_triangles, integers};
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned seed = 1; seed <= 21; seed++) {
        unsigned s = seed;
        sample made = symmetric_product(&s, draws[seed % 7]);
        evener_shape *shape = &made.product.shape;
        shape->routine = seed % 5 == 0 ? EVENER_SYR2K : seed % 4 || shape->hermitian ? EVENER_SYRK : EVENER_GEMMT;
        worker.rates.memory = (double)(pick(&s, 600, 3000) << 10);
        worker.tally = (evener_tally){0};
        assert_ok(evener_worker_multiply(&worker, &made.product, &error));
        for (int part = 0; part < 2 && shape->routine == EVENER_SYR2K; part++)
            shape->alpha[part] *= 2;
        if (worker.tally.int8 + worker.tally.fallback != evener_flops(shape) ||
            worker.tally.int8 < 0.95 * evener_flops(shape) || !(worst_error(&made, false) <= sqrt((double)shape->k)))
            fail_msg("seed %u: error %g, %g flops fell back", seed, worst_error(&made, false), worker.tally.fallback);
        made.product.b = NULL;
        free_sample(made);
    }
    evener_worker_close(&worker);
}

/* Fills in the other triangle, so that the routine is a gemm. trsm's is well conditioned. */
static void complete_square(const evener_product *p)
{
    const evener_shape *s = &p->shape;
    const bool left = s->side == EVENER_LEFT;

    for (int64_t line = 0; line < s->k; line++)
        for (int64_t term = 0; term < s->k; term++)
            for (int part = 0; part <= (s->type == EVENER_Z); part++) {
                double *x = &part_of(p, left, line, term)[part];
                if (line == term)
                    *x += s->routine == EVENER_TRSM ? 100 : 0;
                else if ((line > term) != (left == (s->uplo == EVENER_LOWER)))
                    *x = s->routine == EVENER_SYMM ? part_of(p, left, term, line)[part] : 0;
            }
}

/* trsm is held to the bound backwards: its result, multiplied, gives what it started from. */
static void symm_trmm_and_trsm_do_their_gemms_in_int8(void **state)
{
    (void)state;
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    worker.rates.int8_product = 1e11;
    for (unsigned seed = 0; seed < 12; seed++) {
        unsigned s = seed;
        const int64_t k = pick(&s, 600, 700), other = pick(&s, 1, 6);
        const bool left = seed % 2;
        evener_shape shape = evener_plain_shape(seed % 5 ? EVENER_D : EVENER_Z, left ? k : other, left ? other : k, k);
        shape.routine = (evener_level3)(EVENER_SYMM + seed / 4);
        shape.side = left ? EVENER_LEFT : EVENER_RIGHT;
        shape.uplo = (evener_uplo)(seed / 2 % 2);

        const sample made = generated(shape, seed % 3 ? uniform : genotypes_by_normal, seed);
        evener_product call = made.product;
        const void **operand = left ? &call.b : &call.a;
        complete_square(&call);
        if (shape.routine == EVENER_TRMM)
            *operand = memcpy(call.c, *operand, bytes_of(shape.type, shape.m, shape.n));
        if (shape.routine == EVENER_TRSM)
            call.c = (void *)*operand, memcpy(made.product.c, *operand, bytes_of(shape.type, shape.m, shape.n));
        worker.tally = (evener_tally){0};
        assert_ok(evener_worker_multiply(&worker, &call, &error));

        const double worst = worst_error(&made, false), share = worker.tally.int8 / evener_flops(&shape);
        if (share < 0.6 || share > 1 || !(worst <= sqrt((double)k)))
            fail_msg("seed %u: error %g, with a share of %g", seed, worst, share);
        free_sample(made);
    }
    evener_worker_close(&worker);
}

/* More products than workspaces, whose data need different scalings and moduli. */
static void a_batch_keeps_the_bound(void **state)
{
    (void)state;
    enum { COUNT = 7 };
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned seed = 1, s = 1; seed <= 4; seed++) {
        static generator *const draws[] = {normal, wild_diagonal, genotypes, wild_lines, outliers};
        evener_shape shape = random_deep_shape(&s, 12);
        sample items[COUNT];
        const void *matrices[3][COUNT];
        for (unsigned i = 0; i < COUNT; i++) {
            items[i] = generated(shape, draws[(seed + i) % 5], COUNT * seed + i);
            matrices[0][i] = items[i].product.a, matrices[1][i] = items[i].product.b,
            matrices[2][i] = items[i].product.c;
        }
        shape.count = COUNT;
        shape.listed = true;
        worker.rates.memory = seed % 2 ? 3 << 20 : 30 << 20;
        worker.tally = (evener_tally){0};
        assert_ok(evener_worker_multiply(
            &worker, &(evener_product){shape, (void *)matrices[0], (void *)matrices[1], (void *)matrices[2]}, &error));
        assert_true(worker.tally.int8 + worker.tally.fallback == evener_flops(&shape));
        assert_true(worker.tally.int8 > 0.95 * evener_flops(&shape));
        assert_true(worker.prepared.tuning.bytes <= (int64_t)worker.rates.memory);
        for (unsigned i = 0; i < COUNT; i++) {
            if (!(worst_error(&items[i], false) <= sqrt((double)shape.k)))
                fail_msg("seed %u, product %u: error %g", seed, i, worst_error(&items[i], false));
            free_sample(items[i]);
        }
    }
    evener_worker_close(&worker);
}

static void tiny_k_and_single_precision_stay_native(void **state)
{
    (void)state;
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (evener_type type = EVENER_S; type <= EVENER_Z; type++) {
        const sample made = sample_of(evener_plain_shape(type, 20, 20, evener_is_single(type) ? 900 : 100), 1);
        assert_ok(evener_worker_multiply(&worker, &made.product, &error));
        assert_product(made, 1);
    }
    assert_true(worker.tally.int8 == 0 && worker.tally.fallback == 0);
    evener_worker_close(&worker);
}

static bool chooses_int8(evener_rates rates, int64_t side, int64_t depth)
{
    const evener_shape shape = evener_plain_shape(EVENER_D, side, side, depth);
    evener_gemm_tuning tuning;
    double seconds;

    assert_ok(evener_gemm_tune(&rates, &shape, &tuning, &seconds, &error));
    assert_true((double)evener_gemm_workspace_of(&shape, &tuning).bytes <= rates.memory);
    return tuning.int8_side > 0;
}

static void the_tuner_chooses_int8_only_where_it_is_faster(void **state)
{
    (void)state;
    evener_rates card = {5.5e13, 20,  40,   3e-6, 5.5e10, 4.8e10,
                         0x1p37, 128, 9e13, 400,  900,    .arithmetic = EVENER_INT8_WHERE_FASTER};

    assert_true(chooses_int8(card, 32768, 32768));
    assert_false(chooses_int8(card, 2048, 2048));
    assert_false(chooses_int8(card, 65536, 512));
    card.memory = 0x1p34;
    assert_true(chooses_int8(card, 32768, 32768));
    card.product = 1e12;
    assert_true(chooses_int8(card, 2048, 2048));
    card.arithmetic = EVENER_NATIVE;
    assert_false(chooses_int8(card, 32768, 32768));
}

static void auto_keeps_int8_to_half_of_the_memory(void **state)
{
    (void)state;
    evener_rates card = {1e12, 20, 40, 3e-6, 5.5e10, 4.8e10, 0x1p33, 128, 9e13, 400, 900, .stage = 6e10};

    for (int i = 0; i < 6; i++) {
        evener_shape shape = evener_plain_shape(EVENER_D, 32768, 32768, 32768);
        evener_tuning tuning;
        shape.routine = i / 2 == 1 ? EVENER_TRSM : EVENER_GEMM;
        shape.count = i / 2 == 2 ? 4 : 0;
        card.arithmetic = i % 2 ? EVENER_INT8_AUTO : EVENER_INT8_WHERE_FASTER;
        assert_ok(evener_tune(&card, &shape, &tuning, &error));
        assert_true(tuning.int8);
        assert_int_equal((double)tuning.bytes <= card.memory / 2, i % 2);
    }
}

static void calibration_measures_int8_unless_native_is_asked_for(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++) {
        evener_worker worker;
        open_worker(&worker, gpu_backend(), (const char *[]){"arithmetic=native", "arithmetic=INT8", ""}[i]);
        assert_ok(evener_calibrate(&worker, EVENER_D, 0, &error));
        assert_int_equal(worker.rates.int8_product > 0, i > 0);
        assert_true(worker.rates.int8_product != worker.rates.product &&
                    evener_rates_suffice(&worker.rates, &worker.device, EVENER_D));
        evener_worker_close(&worker);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_data_keeps_the_bound_with_few_moduli),
                                       cmocka_unit_test(any_shape_in_any_memory_keeps_the_bound),
                                       cmocka_unit_test(any_tuning_gives_the_references_bits),
                                       cmocka_unit_test(large_blocks_give_the_references_bits),
                                       cmocka_unit_test(the_guard_is_safe_and_sharp_for_every_number_of_moduli),
                                       cmocka_unit_test(a_sum_of_140000_terms_keeps_the_bound),
                                       cmocka_unit_test(what_is_exact_natively_stays_exact),
                                       cmocka_unit_test(a_block_that_nothing_helps_is_native_and_spoils_no_other),
                                       cmocka_unit_test(a_product_that_adds_little_needs_few_moduli),
                                       cmocka_unit_test(a_card_with_weak_fp64_takes_covariance_updates),
                                       cmocka_unit_test(the_look_on_the_host_turns_away_only_hopeless_data),
                                       cmocka_unit_test(syrk_syr2k_and_gemmt_keep_the_bound),
                                       cmocka_unit_test(symm_trmm_and_trsm_do_their_gemms_in_int8),
                                       cmocka_unit_test(a_batch_keeps_the_bound),
                                       cmocka_unit_test(tiny_k_and_single_precision_stay_native),
                                       cmocka_unit_test(the_tuner_chooses_int8_only_where_it_is_faster),
                                       cmocka_unit_test(auto_keeps_int8_to_half_of_the_memory),
                                       cmocka_unit_test(calibration_measures_int8_unless_native_is_asked_for)};

    rng = gsl_rng_alloc(gsl_rng_mt19937);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gsl_rng_free(rng);
    return failed;
}
