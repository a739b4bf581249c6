#include "products.h"

#include <limits.h>

#include "blas3/check.h"

static void add(const evener_product *product, int64_t number, double change)
{
    if (evener_is_single(product->shape.type))
        ((float *)product->c)[number] += (float)change;
    else
        ((double *)product->c)[number] += change;
}

static double check_whole(const evener_product *product, int threads, uint64_t seed)
{
    const evener_shape *s = &product->shape;
    const evener_crew crew = {{0, threads}, threads, NULL};
    const evener_host_block a = {{{0, s->m}, {0, s->k}}, (char *)product->a, s->lda};
    const evener_host_block b = {{{0, s->k}, {0, s->n}}, (char *)product->b, s->ldb};
    const evener_host_block c = {{{0, s->m}, {0, s->n}}, product->c, s->ldc};
    double *scratch = calloc(evener_check_scratch(s, &crew), sizeof *scratch);
    const double worst =
        scratch ? evener_check(s, (evener_holding[]){{&a, 1}, {&b, 1}, {&c, 1}}, &crew, seed, scratch) : INFINITY;

    free(scratch);
    return worst;
}

/* GSL adds each sum's terms in one chain, which is the worst order for rounding. */
static void right_products_pass_and_one_wrong_entry_fails(void **state)
{
    (void)state;
    static const int64_t sizes[][3] = {{1, 1, 1}, {300, 2, 1}, {90, 90, 90}, {16, 16, 64000}, {16, 64000, 16}};
    evener_worker worker;

    open_worker(&worker, "gsl", "");
    for (unsigned seed = 0; seed < 20; seed++) {
        const int64_t *size = sizes[seed / 4];
        const evener_shape s = evener_plain_shape((evener_type)(seed % 4), size[0], size[1], size[2]);
        const sample made = sample_of(s, seed);
        unsigned place = seed;
        const int64_t number = pick(&place, 0, s.m * s.n * (evener_is_complex(s.type) ? 2 : 1) - 1);

        assert_ok(evener_worker_multiply(&worker, &made.product, &error));
        if (check_whole(&made.product, 3, seed) > 0.5)
            fail_msg("seed %u: a right product came near failing", seed);
        add(&made.product, number, (evener_is_single(s.type) ? 0.1 : 1e-6) * sqrt((double)s.k) / 3);
        if (check_whole(&made.product, 3, seed) <= 1)
            fail_msg("seed %u: a wrong entry passed", seed);
        add(&made.product, number, NAN);
        assert_true(isinf(check_whole(&made.product, 3, seed)));
        free_sample(made);
    }
    evener_worker_close(&worker);
}

static void zeros_fail_however_long_the_sums(void **state)
{
    const evener_shape s = evener_plain_shape(EVENER_S, 32, 32, 200000);
    const evener_shape longest = evener_plain_shape(EVENER_C, 1, 1, INT_MAX);
    const sample made = sample_of(s, 1);

    (void)state;
    evener_product_scale(&made.product);
    assert_true(check_whole(&made.product, 2, 1) > 1000);
    free_sample(made);
    assert_true(evener_check_tolerance(&longest) < 0.05 * sqrt(2.0 * INT_MAX) / 3);
}

/* An entry's error moves its row's sum by at least as much, since no weight is below 1. */
static void the_tolerance_stays_sharp_at_64000(void **state)
{
    (void)state;
    const evener_shape full = evener_plain_shape(EVENER_D, 64000, 64000, 64000);
    const evener_shape single = evener_plain_shape(EVENER_S, 64000, 64000, 64000);
    const double rms = sqrt(64000) / 3;

    assert_true(evener_check_tolerance(&full) < 1e-9 * rms);
    assert_true(evener_check_tolerance(&single) < 0.1 * rms);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(right_products_pass_and_one_wrong_entry_fails),
                                       cmocka_unit_test(zeros_fail_however_long_the_sums),
                                       cmocka_unit_test(the_tolerance_stays_sharp_at_64000)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
