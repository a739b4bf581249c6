/* One product through the public call, checked in O(n^2) with a random vector (Freivalds 1977). */
#include "stress.h"

#include "engine/private.h"

static size_t bytes_in(const evener_shape *s, evener_matrix matrix)
{
    return bytes_of(s->type, (int64_t[]){s->lda, s->ldb, s->ldc}[matrix],
                    (int64_t[]){s->trans_a ? s->m : s->k, s->trans_b ? s->k : s->n, s->n}[matrix]);
}

trial trial_of(evener_engine *engine, evener_shape shape, unsigned seed, unsigned pinned)
{
    const sample made = sample_of(shape, seed);
    void *matrices[] = {(void *)made.product.a, (void *)made.product.b, made.product.c};

    for (evener_matrix i = EVENER_A; i <= EVENER_RESULT; i++) {
        void *own = pinned >> i & 1 ? evener_alloc(engine, bytes_in(&shape, i)) : NULL;
        if (own)
            matrices[i] = memcpy(own, matrices[i], bytes_in(&shape, i));
    }
    return (trial){made, {shape, matrices[0], matrices[1], matrices[2]}, engine, seed % 2};
}

void trial_free(trial t)
{
    if (t.product.a != t.made.product.a)
        evener_free(t.engine, (void *)t.product.a);
    if (t.product.b != t.made.product.b)
        evener_free(t.engine, (void *)t.product.b);
    if (t.product.c != t.made.product.c)
        evener_free(t.engine, t.product.c);
    free_sample(t.made);
}

/* y += scale form(matrix) x, in the order of storage. A matrix with no weight is not read. */
static void apply(evener_type type, const void *matrix, evener_form form, int64_t ld, int64_t rows, int64_t columns,
                  double complex scale, const double complex x[], double complex y[])
{
    for (int64_t outer = 0; scale != 0 && outer < (form ? rows : columns); outer++)
        for (int64_t inner = 0; inner < (form ? columns : rows); inner++) {
            const int64_t i = form ? outer : inner, j = form ? inner : outer;
            y[i] += scale * x[j] * entry(type, matrix, form, ld, i, j);
        }
}

/* C x - alpha A (B x) - beta C0 x is rounding error. No entry of x is small, so one wrong entry of C shows. */
static void require_right(const trial *t)
{
    const evener_shape *s = &t->product.shape;
    const double complex alpha = s->alpha[0] + s->alpha[1] * I, beta = s->beta[0] + s->beta[1] * I;
    const double root = sqrt((double)s->n);
    const double tolerance = (evener_is_single(s->type) ? 5e-7 : 2e-15) * ((double)s->k + root + 8) * root;
    double complex *x = test_calloc((size_t)(s->n + s->k + s->m + 1), sizeof *x), *bx = x + s->n, *rest = bx + s->k;
    unsigned seed = 1;

    for (int64_t j = 0; j < s->n; j++)
        x[j] = (double)pick(&seed, 500, 1000) / (pick(&seed, 0, 1) ? 1000 : -1000);
    apply(s->type, t->made.product.b, s->trans_b, s->ldb, s->k, s->n, alpha, x, bx);
    apply(s->type, t->made.product.a, s->trans_a, s->lda, s->m, s->k, alpha != 0, bx, rest);
    apply(s->type, t->made.before, EVENER_PLAIN, s->ldc, s->m, s->n, beta, x, rest);
    apply(s->type, t->product.c, EVENER_PLAIN, s->ldc, s->m, s->n, -1, x, rest);
    for (int64_t i = 0; i < s->m; i++)
        require(cabs(rest[i]) <= tolerance, "row %d of C is wrong by %g", (int)i, cabs(rest[i]));
    test_free(x);
}

static void require_padding(const trial *t)
{
    const evener_shape *s = &t->product.shape;
    const int64_t size = evener_element_bytes(s->type);

    for (int64_t j = 0; j < s->n; j++) {
        const int64_t at = (j * s->ldc + s->m) * size, bytes = (s->ldc - s->m + (j == s->n - 1)) * size;
        require(memcmp((char *)t->product.c + at, (char *)t->made.before + at, (size_t)bytes) == 0,
                "the padding of column %d changed", (int)j);
    }
}

static bool is_unchanged(const trial *t)
{
    return memcmp(t->product.c, t->made.before, bytes_in(&t->product.shape, EVENER_RESULT)) == 0;
}

static bool is_copied_directly(const trial *t)
{
    return t->product.c != t->made.product.c && evener_reads_c(&t->product.shape);
}

evener_status trial_run(const trial *t, evener_error *why)
{
    memcpy(t->product.c, t->made.before, bytes_in(&t->product.shape, EVENER_RESULT));
    *why->message = '\0';

    const evener_status status = call(t->engine, t->by_rows, &t->product, why);
    require_padding(t);
    if (!status)
        require_right(t);
    else
        require(status == EVENER_NO_ROOM ? is_unchanged(t) && t->engine->always : is_copied_directly(t),
                "status %d says \"%s\"", (int)status, why->message);
    return status;
}

void rate_cpu(evener_engine *engine, const evener_shape *shape, double ratio)
{
    engine->always = true;
    assert_ok(evener_engine_measure(engine, shape->type, &error));
    engine->always = false;

    const double gpu = evener_member_is_open(&engine->members[1])
                           ? evener_predict_product(&engine->members[1].rates[shape->type], shape)
                           : INFINITY;
    engine->members[0].rates[shape->type] =
        (evener_rates){.product = gpu > 0 && isfinite(gpu) ? ratio * evener_flops(shape) / gpu : 1e9};
}
