/* arithmetic=int8 against sums in quadruple precision. */
#include "products.h"

#include <float.h>
#include <gsl/gsl_randist.h>

#include "worker/calibrate.h"

#if LDBL_MANT_DIG >= 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

static gsl_rng *rng;

static void open_int8(evener_worker *worker, const char *backend)
{
    open_worker(worker, backend, "arithmetic=int8-always");
    worker->rates.arithmetic = worker->device.arithmetic;
    worker->rates.int8_product = 2e9;
    worker->rates.int8_half_side = 16;
    worker->rates.int8_half_depth = 64;
}

static double *part_of(const evener_product *p, bool left, int64_t line, int64_t term)
{
    const evener_shape *s = &p->shape;
    const int64_t at =
        left ? evener_element_at(s->trans_a, s->lda, line, term) : evener_element_at(s->trans_b, s->ldb, term, line);
    return (double *)(left ? p->a : p->b) + (evener_is_complex(s->type) ? 2 : 1) * at;
}

/* The largest error, in 2^-53 (|alpha||A||B| + |beta||C|). With `floor`, underflow may cost that much besides. */
static double worst_error(const sample *made, double floor)
{
    const evener_product *p = &made->product;
    const evener_shape *s = &p->shape;
    const double complex alpha = CMPLX(s->alpha[0], s->alpha[1]), beta = CMPLX(s->beta[0], s->beta[1]);
    double worst = 0;

    for (int64_t at = 0; at < s->m * s->n; at++) {
        const int64_t i = at % s->m, j = at / s->m;
        quad re = 0, im = 0, size = 0;
        for (int64_t l = 0; l < s->k; l++) {
            const double complex a = entry(s->type, p->a, s->trans_a, s->lda, i, l),
                                 b = entry(s->type, p->b, s->trans_b, s->ldb, l, j);
            re += (quad)creal(a) * creal(b);
            size += (quad)cabs(a) * cabs(b);
            if (s->type == EVENER_Z) {
                re -= (quad)cimag(a) * cimag(b);
                im += (quad)creal(a) * cimag(b) + (quad)cimag(a) * creal(b);
            }
        }
        const double complex found = entry(s->type, p->c, EVENER_PLAIN, s->ldc, i, j);
        const double complex old = beta != 0 ? entry(s->type, made->before, EVENER_PLAIN, s->ldc, i, j) : 0;
        if (!isfinite((double)size)) {
            worst = isfinite(creal(found)) && isfinite(cimag(found)) ? INFINITY : worst;
            continue;
        }
        const quad right_re =
            creal(alpha) * re - cimag(alpha) * im + (quad)creal(beta) * creal(old) - (quad)cimag(beta) * cimag(old);
        const quad right_im =
            creal(alpha) * im + cimag(alpha) * re + (quad)creal(beta) * cimag(old) + (quad)cimag(beta) * creal(old);
        const quad unit = (cabs(alpha) * size + cabs(beta) * cabs(old)) * 0x1p-53 + floor + (quad)0x1p-1000 * 0x1p-1000;
        const double error_here =
            hypot((double)((creal(found) - right_re) / unit), (double)((cimag(found) - right_im) / unit));
        worst = isnan(error_here) ? INFINITY : fmax(worst, error_here);
    }
    return worst;
}

/* Each gives a part of the entry in this line and term of A (left) or B. */
typedef double generator(bool left, int64_t line, int64_t term);

#define GENERATOR(name, value)                                                                                         \
    static double name(bool left, int64_t line, int64_t term)                                                          \
    {                                                                                                                  \
        (void)left, (void)line, (void)term;                                                                            \
        return (value);                                                                                                \
    }

static double wild(int64_t index)
{
    return pow(10, (double)(index * 37 % 301 - 150));
}

GENERATOR(uniform, gsl_ran_flat(rng, -1, 1))
GENERATOR(normal, gsl_ran_ugaussian(rng))
GENERATOR(positive, gsl_rng_uniform(rng))
GENERATOR(long_tails, gsl_ran_flat(rng, -1, 1) * exp(gsl_ran_ugaussian(rng)))
GENERATOR(wild_lines, gsl_ran_ugaussian(rng) * wild(line))
GENERATOR(wild_entries, gsl_ran_ugaussian(rng) * pow(10, gsl_ran_flat(rng, -150, 150)))
GENERATOR(wild_diagonal, gsl_ran_ugaussian(rng) * (left ? wild(term) : 1 / wild(term)))
GENERATOR(mild_diagonal, gsl_ran_ugaussian(rng) * ldexp(1, (left ? 1 : -1) * (int)(term % 2)))
GENERATOR(disjoint, gsl_ran_ugaussian(rng) * (left == term % 2 ? 1 : 1e-7))
GENERATOR(triangular, (left ? term >= 40 * line : term <= 40 * line) ? gsl_ran_ugaussian(rng) : 0)
GENERATOR(sparse, gsl_rng_uniform(rng) < 0.05 ? gsl_ran_ugaussian(rng) : 0)
GENERATOR(some_zeros, gsl_rng_uniform(rng) < 0.8 ? gsl_ran_ugaussian(rng) : 0)
GENERATOR(identity_like, left ? gsl_ran_ugaussian(rng) : (line == term) + 1e-12 * gsl_ran_ugaussian(rng))
GENERATOR(outliers, 100 * (line == term) + gsl_ran_ugaussian(rng))
GENERATOR(zero_lines, line % 3 == 1 ? 0 : gsl_ran_ugaussian(rng))
GENERATOR(zero_matrix, left ? 0 : gsl_ran_ugaussian(rng))
GENERATOR(subnormal, gsl_ran_ugaussian(rng) * (left ? 1e-315 : 1e100))
GENERATOR(some_subnormals, gsl_ran_ugaussian(rng) * (term % 16 ? 1 : 1e-315))
GENERATOR(underflowing, gsl_ran_ugaussian(rng) * 1e-160)
GENERATOR(near_overflow, gsl_rng_uniform(rng) * 8e151)
GENERATOR(huge_times_tiny, gsl_ran_flat(rng, -1, 1) * (left ? 1e308 : 1e-308))
GENERATOR(cancelling, (left && term % 2 ? -1 : 1) * (1 + 1e-13 * gsl_ran_ugaussian(rng)))
GENERATOR(a_nan, left &&line == 3 && term == 5 ? NAN : gsl_ran_ugaussian(rng))
GENERATOR(an_infinity, !left && line == 2 && term == 700 ? INFINITY : gsl_ran_ugaussian(rng))
GENERATOR(integers, (double)gsl_rng_uniform_int(rng, 20001) - 10000)

static sample generated(evener_shape shape, generator *draw, unsigned seed)
{
    const sample made = sample_of(shape, seed);

    gsl_rng_set(rng, seed);
    for (int left = 0; left < 2; left++)
        for (int64_t line = 0; line < (left ? shape.m : shape.n); line++)
            for (int64_t term = 0; term < shape.k; term++)
                for (int part = 0; part <= (shape.type == EVENER_Z); part++)
                    part_of(&made.product, left, line, term)[part] = draw(left, line, term);
    return made;
}

/* Multiplies, and holds the result to the bound of the arithmetic that the tally reports. Frees the sample. */
static evener_tally assert_bounded(evener_worker *worker, sample made, const char *name, unsigned seed)
{
    const double k = (double)made.product.shape.k;

    worker->tally = (evener_tally){0};
    assert_ok(evener_worker_multiply(worker, &made.product, &error));
    const evener_tally tally = worker->tally;
    const double worst = worst_error(&made, tally.fallback > 0 ? 4 * DBL_TRUE_MIN : 0);
    if (tally.int8 + tally.fallback != evener_flops(&made.product.shape) ||
        !(worst <= (tally.fallback > 0 ? k : sqrt(k))))
        fail_msg("%s, seed %u: error %g, with %g flops in int8 and %g fallen back", name, seed, worst, tally.int8,
                 tally.fallback);
    free_sample(made);
    return tally;
}

static void every_kind_of_data_keeps_the_bound_or_falls_back(void **state)
{
    (void)state;
#define KIND(name, falls_back)                                                                                         \
    {                                                                                                                  \
#name, name, falls_back                                                                                        \
    }
    static const struct {
        const char *name;
        generator *draw;
        bool falls_back;
    } kinds[] = {KIND(uniform, false),      KIND(normal, false),        KIND(positive, false),
                 KIND(long_tails, false),   KIND(wild_lines, false),    KIND(wild_entries, true),
                 KIND(wild_diagonal, true), KIND(mild_diagonal, false), KIND(disjoint, true),
                 KIND(triangular, true),    KIND(sparse, true),         KIND(some_zeros, false),
                 KIND(identity_like, true), KIND(outliers, false),      KIND(zero_lines, false),
                 KIND(zero_matrix, false),  KIND(subnormal, true),      KIND(some_subnormals, false),
                 KIND(underflowing, true),  KIND(near_overflow, false), KIND(huge_times_tiny, true),
                 KIND(cancelling, false),   KIND(a_nan, true),          KIND(an_infinity, true)};
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (unsigned i = 0; i < 2 * sizeof kinds / sizeof *kinds; i++) {
        const evener_shape shape = evener_plain_shape(i % 2 ? EVENER_Z : EVENER_D, 13, 11, 1500);
        const evener_tally tally =
            assert_bounded(&worker, generated(shape, kinds[i / 2].draw, i + 1), kinds[i / 2].name, i + 1);
        if ((tally.fallback > 0) != kinds[i / 2].falls_back)
            fail_msg("%s, seed %u: %g flops fell back", kinds[i / 2].name, i + 1, tally.fallback);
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
    assert_true(tally.fallback == 0);
    return tally;
}

GENERATOR(uneven_lines, gsl_ran_ugaussian(rng) * (line % 23 == 20 && term % 50 == 0 ? 30 : 1))

/* Many tiles and blocks, some of whose lines need more moduli and so are converted again. On a card this holds its
 * kernels to the reference's bits; on the simulated GPU, one order of the operations to another's. */
static void any_tuning_gives_the_references_bits(void **state)
{
    (void)state;
    evener_worker gpu, reference;

    open_int8(&gpu, gpu_backend());
    open_int8(&reference, "simulated");
    for (unsigned seed = 1; seed <= 20; seed++) {
        unsigned s = seed;
        const evener_shape shape = random_deep_shape(&s, 50);
        const sample made = generated(shape, uneven_lines, seed), again = generated(shape, uneven_lines, seed);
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
                                           .early_panels = seed % 4};
        run_tuning(&gpu, &made.product, &tuning, 0);
        run_tuning(&reference, &again.product, &tuning, 0);
        if (memcmp(made.product.c, again.product.c, bytes_of(shape.type, shape.ldc, shape.n)) != 0 ||
            !(worst_error(&made, 0) <= sqrt((double)shape.k)))
            fail_msg("seed %u", seed);
        free_sample(made);
        free_sample(again);
    }
    evener_worker_close(&gpu);
    evener_worker_close(&reference);
}

static double constants[2][8];
GENERATOR(constant_lines, constants[left][line])

/* Lines of one repeated number are the worst case twice over: every term is rounded the same way, and the sum is as
 * large as the norms allow. */
static sample worst_case(int64_t side, int64_t k, unsigned seed)
{
    gsl_rng_set(rng, seed);
    for (int i = 0; i < 16; i++)
        constants[i / 8][i % 8] = gsl_ran_flat(rng, -2, 2);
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
    for (unsigned seed = 1; seed <= 200; seed++) {
        const sample made = worst_case(8, 32, seed);
        const double allowance = 0.03 * pow(1.118, seed);
        counts[seed % 2] |= 1U << run_tuning(&worker, &made.product, &deepest, allowance).moduli;
        const double share = worst_error(&made, 0) / (allowance + 9);
        if (!(share <= 1))
            fail_msg("seed %u: %g of the bound", seed, share);
        closest[seed % 2] = fmax(closest[seed % 2], share);
        free_sample(made);
    }
    assert_int_equal(counts[0], 0x1ff00);
    assert_int_equal(counts[1], 0x3ff00);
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
        assert_true(worst_error(&made, 0) <= sqrt(140000));
        assert_true(assert_bounded(&worker, made, "constant", seed).fallback == 0);
    }
    evener_worker_close(&worker);
}

static void small_integers_multiply_exactly(void **state)
{
    (void)state;
    evener_worker worker;

    open_int8(&worker, gpu_backend());
    for (evener_type type = EVENER_D; type <= EVENER_Z; type += 2) {
        const sample made = generated(evener_plain_shape(type, 20, 20, 900), integers, 1);
        assert_ok(evener_worker_multiply(&worker, &made.product, &error));
        assert_true(worst_error(&made, 0) == 0 && worker.tally.int8 > 0 && worker.tally.fallback == 0);
        free_sample(made);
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

static void calibration_measures_int8_only_on_request(void **state)
{
    (void)state;
    for (int asked = 0; asked < 2; asked++) {
        evener_worker worker;
        open_worker(&worker, gpu_backend(), asked ? "arithmetic=INT8" : "");
        assert_ok(evener_calibrate(&worker, EVENER_D, 0, &error));
        assert_int_equal(worker.rates.int8_product > 0, asked);
        assert_true(worker.rates.int8_product != worker.rates.product &&
                    evener_rates_suffice(&worker.rates, &worker.device, EVENER_D));
        evener_worker_close(&worker);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_data_keeps_the_bound_or_falls_back),
                                       cmocka_unit_test(any_shape_in_any_memory_keeps_the_bound),
                                       cmocka_unit_test(any_tuning_gives_the_references_bits),
                                       cmocka_unit_test(the_guard_is_safe_and_sharp_for_every_number_of_moduli),
                                       cmocka_unit_test(a_sum_of_140000_terms_keeps_the_bound),
                                       cmocka_unit_test(small_integers_multiply_exactly),
                                       cmocka_unit_test(tiny_k_and_single_precision_stay_native),
                                       cmocka_unit_test(the_tuner_chooses_int8_only_where_it_is_faster),
                                       cmocka_unit_test(calibration_measures_int8_only_on_request)};

    rng = gsl_rng_alloc(gsl_rng_mt19937);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gsl_rng_free(rng);
    return failed;
}
