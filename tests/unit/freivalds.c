/* Freivalds's check passes every right product and fails wrong ones: users' in files, and our own random ones. */
#include "products.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "blas3/freivalds.h"
#include "engine/engine.h"
#include "io/out_of_core.h"

typedef enum { UNIFORM, POSITIVE, BIASED, SCALED, ZEROS, NOT_FINITE, UNDERFLOWING, OVERFLOWING, KINDS } kind;
typedef enum { NO_FAULT, ONE_ENTRY, ONE_NAN, LOST_TERM, HALF_PRECISION, NOTHING_DONE, FAULTS } fault;

/* The faults strike here, where no kind of data has anything special. */
enum { ROW = 4, COLUMN = 8 };

static fault planted;
static int calls;

static double get(evener_type type, const void *numbers, int64_t at)
{
    return evener_is_single(type) ? ((const float *)numbers)[at] : ((const double *)numbers)[at];
}

static void set(evener_type type, void *numbers, int64_t at, double value)
{
    if (evener_is_single(type))
        ((float *)numbers)[at] = (float)value;
    else
        ((double *)numbers)[at] = value;
}

/* Takes the place of the library's, to spoil its first product, or to leave zeros for them all. */
evener_status evener_engine_multiply(evener_engine *engine, const evener_product *product, evener_error *why)
{
    evener_status (*real)(evener_engine *, const evener_product *, evener_error *);
    const evener_shape *s = &product->shape;
    const int64_t parts = evener_is_complex(s->type) ? 2 : 1, at = (COLUMN * s->ldc + ROW + 1) * parts - 1;
    const fault now = calls++ && planted != NOTHING_DONE ? NO_FAULT : planted;
    evener_product done = *product;

    *(void **)&real = dlsym(RTLD_NEXT, "evener_engine_multiply");
    done.shape.k -= now == LOST_TERM;
    done.shape.alpha[0] *= now != NOTHING_DONE;

    const evener_status status = real(engine, &done, why);
    if (now == ONE_ENTRY || now == ONE_NAN)
        set(s->type, done.c, at, get(s->type, done.c, at) * (now == ONE_NAN ? NAN : -1));
    for (int64_t i = 0; now == HALF_PRECISION && i < s->m * s->n * parts; i++)
        set(s->type, done.c, i, get(s->type, done.c, i) * (evener_is_single(s->type) ? 1 + 0x1p-11 : 1 + 0x1p-24));
    return status;
}

/* `line` is a row of A or a column of B. */
static double shaped(kind data, bool single, bool is_b, int64_t line, int64_t term, double x)
{
    const int range = single ? 14 : 150;

    switch (data) {
    case POSITIVE:
        return fabs(x);
    case BIASED: /* each addition rounds the same way */
        return term ? sqrt(0.99 * (single ? 0x1p-24 : 0x1p-53)) : 1;
    case SCALED:
        return ldexp(x, range * (int)(line % 4 - 2) + (is_b ? range : -range) * (int)(term % 3));
    case ZEROS:
        return line % 3 == 0 || (line % 5 == 1 && term < 40) ? 0 : x;
    case NOT_FINITE:
        return line % 5 == 1 && term == line * 7 % 64 ? (line % 2 ? NAN : INFINITY) : x;
    case UNDERFLOWING:
        return line % 4 ? ldexp(x, single ? -72 : -535) : x;
    case OVERFLOWING:
        return line % 4 ? ldexp(x, single ? 63 : 511) : x;
    default:
        return x;
    }
}

static evener_matrix_file in_memory(evener_type type, int64_t rows, int64_t columns, bool by_rows)
{
    return (evener_matrix_file){
        .path = "memory",
        .descriptor = memfd_create("matrix", 0),
        .rows = rows,
        .columns = columns,
        .element = {evener_is_complex(type) ? 'c' : 'f', (int)evener_element_bytes(type), false},
        .by_rows = by_rows,
        .stored = {{0, rows}, {0, columns}}};
}

static evener_matrix_file factor(evener_type type, kind data, bool is_b, int64_t lines, int64_t k, unsigned seed)
{
    const evener_matrix_file a = in_memory(type, lines, k, seed >> is_b & 1);
    const int64_t parts = evener_is_complex(type) ? 2 : 1;
    void *numbers = calloc((size_t)(lines * k), (size_t)a.element.bytes);

    assert_non_null(numbers);
    evener_fill_random(type, numbers, (evener_range){0, lines * k}, 2 * seed + is_b);
    for (int64_t i = 0; i < lines * k * parts; i++) {
        const int64_t at = i / parts, line = a.by_rows ? at / k : at % lines, term = a.by_rows ? at % k : at / lines;
        set(type, numbers, i, shaped(data, evener_is_single(type), is_b, line, term, get(type, numbers, i)));
    }
    assert_ok(evener_matrix_write(&a, a.stored, numbers, 1, &error));
    free(numbers);
    return is_b ? evener_matrix_transposed(a) : a;
}

static void expect(evener_engine *engine, evener_shape s, kind data, fault wrong, int64_t budget, unsigned seed)
{
    evener_matrix_file a = factor(s.type, data, false, s.m, s.k, seed), b = factor(s.type, data, true, s.n, s.k, seed);
    evener_matrix_file c = in_memory(s.type, s.m, s.n, false);
    evener_out_of_core_tally tally;

    planted = wrong;
    calls = 0;
    error = (evener_error){""};

    const evener_status status = evener_out_of_core_gemm(
        engine, &a, &b, &c, c.stored, &(evener_out_of_core_settings){budget, 2, false}, &tally, &error);
    if (wrong ? !strstr(error.message, "the product is wrong") : status != EVENER_OK)
        fail_msg("type %c, data %d, fault %d, budget %d, seed %u: %s", evener_type_letter(s.type), data, wrong,
                 (int)budget, seed, error.message);
    evener_matrix_close(&a);
    evener_matrix_close(&b);
    evener_matrix_close(&c);
}

static void right_products_pass(void **state)
{
    for (unsigned seed = 0; seed < 16 * KINDS * 2; seed++) {
        const int64_t k = seed % 7 ? 1 + seed * 37 % 150 : 3000;
        const evener_shape s = evener_plain_shape((evener_type)(seed / 4 % 4), 1 + seed % 23, 1 + seed * 5 % 31, k);
        expect(*state, s, (kind)(seed / 16 % KINDS), NO_FAULT, seed % 3 ? 1 << 24 : 1 << 14, seed);
    }
}

static void wrong_products_fail(void **state)
{
    for (unsigned seed = 0; seed < 16 * KINDS; seed++)
        for (fault wrong = ONE_ENTRY; wrong < FAULTS; wrong++) {
            const evener_shape s = evener_plain_shape((evener_type)(seed / 4 % 4), 40, 50, 64);
            const kind data = (kind)(seed / 16);
            /* That data's last terms are smaller than the rounding. */
            if (data == BIASED && wrong == LOST_TERM)
                continue;
            expect(*state, s, data, wrong, 1 << 24, seed);
            expect(*state, s, data, wrong, 1 << 15, seed);
        }
}

/* Here a worst-case bound on C x would be larger than any entry. */
static void one_entry_counts_in_a_large_single_product(void **state)
{
    expect(*state, evener_plain_shape(EVENER_S, 16, 3000, 2000), UNIFORM, NO_FAULT, 1 << 26, 1);
    expect(*state, evener_plain_shape(EVENER_S, 16, 3000, 2000), UNIFORM, ONE_ENTRY, 1 << 26, 1);
}

/* Here the worst case of rounding is larger than any entry. */
static void zeros_fail_however_long_the_sums(void **state)
{
    const evener_shape shapes[] = {
        evener_plain_shape(EVENER_S, 32, 32, 200000), evener_plain_shape(EVENER_S, 2, 2, 2000000),
        evener_plain_shape(EVENER_C, 2, 2, 400000), evener_plain_shape(EVENER_S, 2, 2, 400000)};

    for (unsigned seed = 0; seed < 4; seed++) {
        const kind data = seed == 3 ? POSITIVE : UNIFORM;
        expect(*state, shapes[seed], data, NO_FAULT, 1 << 27, seed);
        expect(*state, shapes[seed], data, NOTHING_DONE, 1 << 27, seed);
    }
}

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
    const evener_host_block a = {{{0, s->m}, {0, s->k}}, (char *)product->a, s->lda};
    const evener_host_block b = {{{0, s->k}, {0, s->n}}, (char *)product->b, s->ldb};
    const evener_host_block c = {{{0, s->m}, {0, s->n}}, product->c, s->ldc};
    evener_freivalds *check = evener_freivalds_open(s, threads, ~seed);

    assert_non_null(check);
    const double worst = evener_freivalds_residual(check, s, &(evener_freivalds_part){{&a, &b, &c}, .count = 1});
    evener_freivalds_close(check);
    return worst;
}

/* GSL adds each sum's terms in one chain, which is the worst order for rounding. */
static void right_random_products_pass_and_one_wrong_entry_fails(void **state)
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

static void zeros_fail_for_random_matrices_however_long_the_sums(void **state)
{
    const evener_shape s = evener_plain_shape(EVENER_S, 32, 32, 200000);
    const evener_shape longest = evener_plain_shape(EVENER_C, 1, 1, INT_MAX);
    const sample made = sample_of(s, 1);

    (void)state;
    evener_product_scale(&made.product);
    assert_true(check_whole(&made.product, 2, 1) > 1000);
    free_sample(made);
    assert_true(evener_freivalds_tolerance(&longest) < 0.05 * sqrt(2.0 * INT_MAX) / 3);
}

/* An entry's error moves its row's sum by at least as much, since no weight is below 1. */
static void the_tolerance_stays_sharp_at_64000(void **state)
{
    (void)state;
    const evener_shape full = evener_plain_shape(EVENER_D, 64000, 64000, 64000);
    const evener_shape single = evener_plain_shape(EVENER_S, 64000, 64000, 64000);
    const double rms = sqrt(64000) / 3;

    assert_true(evener_freivalds_tolerance(&full) < 1e-9 * rms);
    assert_true(evener_freivalds_tolerance(&single) < 0.1 * rms);
}

static int open_engine(void **state)
{
    return evener_engine_open("gpus=none", (evener_engine **)state, &error) != EVENER_OK;
}

static int close_engine(void **state)
{
    evener_engine_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(right_products_pass),
                                       cmocka_unit_test(wrong_products_fail),
                                       cmocka_unit_test(one_entry_counts_in_a_large_single_product),
                                       cmocka_unit_test(zeros_fail_however_long_the_sums),
                                       cmocka_unit_test(right_random_products_pass_and_one_wrong_entry_fails),
                                       cmocka_unit_test(zeros_fail_for_random_matrices_however_long_the_sums),
                                       cmocka_unit_test(the_tolerance_stays_sharp_at_64000)};

    return cmocka_run_group_tests(tests, open_engine, close_engine);
}
