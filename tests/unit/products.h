/* Random products, a textbook reference for them, and workers to run them on. */
#ifndef EVENER_TESTS_PRODUCTS_H
#define EVENER_TESTS_PRODUCTS_H

#include "unit.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "base/options.h"
#include "blas3/call.h"
#include "worker/worker.h"

static evener_error error;

typedef struct {
    evener_product product;
    void *before; /* C as it was */
} sample;

static inline int64_t pick(unsigned *seed, int64_t least, int64_t most)
{
    return least + rand_r(seed) % (most - least + 1);
}

static inline const char *gpu_backend(void)
{
    const char *name = getenv("GPU_BACKEND");
    return name ? name : "simulated";
}

/* With invented rates, which only steer the schedule. A grain of 8 gives small products many tiles. */
static inline void open_worker(evener_worker *worker, const char *backend, const char *suboptions)
{
    evener_facts options = {0};
    *worker = (evener_worker){.rates = {.product = 1e9, .half_side = 2, .half_depth = 4, .latency = 1e-7}};
    assert_ok(evener_options_parse(suboptions, &options, &error));
    assert_ok(evener_device_open(&options, backend, &worker->device, &error));
    evener_facts_free(&options);
    if (evener_device_is_gpu(&worker->device)) {
        worker->rates.upload = worker->rates.download = worker->rates.stage = 2e8;
        worker->rates.memory = (double)worker->device.memory;
        worker->rates.grain = 8;
    }
}

static inline size_t bytes_of(evener_type type, int64_t ld, int64_t columns)
{
    return (size_t)(evener_element_bytes(type) * (ld * columns + 1));
}

static inline void *random_matrix(evener_type type, int64_t ld, int64_t columns, bool nan, uint64_t seed)
{
    const size_t bytes = bytes_of(type, ld, columns);
    void *matrix = malloc(bytes);
    if (!matrix)
        abort();
    evener_fill_random(type, matrix, (evener_range){0, ld * columns + 1}, seed);
    return nan ? memset(matrix, 0xff, bytes) : matrix;
}

/* What BLAS must not read is NaN. */
static inline sample sample_of(evener_shape s, uint64_t seed)
{
    const bool no_alpha = s.alpha[0] == 0 && s.alpha[1] == 0, no_beta = s.beta[0] == 0 && s.beta[1] == 0;
    return (sample){{s, random_matrix(s.type, s.lda, s.trans_a ? s.m : s.k, no_alpha, 3 * seed),
                     random_matrix(s.type, s.ldb, s.trans_b ? s.k : s.n, no_alpha, 3 * seed + 1),
                     random_matrix(s.type, s.ldc, s.n, no_beta, 3 * seed + 2)},
                    random_matrix(s.type, s.ldc, s.n, no_beta, 3 * seed + 2)};
}

static inline void free_sample(sample made)
{
    free((void *)made.product.a);
    free((void *)made.product.b);
    free(made.product.c);
    free(made.before);
}

static inline evener_shape random_shape(unsigned *seed, int64_t least, int64_t side, int64_t depth)
{
    static const double scalars[][2] = {{0, 0}, {0, 0}, {1, 0}, {-0.5, 2}, {1.5, 0}, {2, -1}};
    evener_shape s = {.type = (evener_type)pick(seed, 0, 3)};
    s.trans_a = (evener_form)pick(seed, 0, 2);
    s.trans_b = (evener_form)pick(seed, 0, 2);
    s.m = pick(seed, least, side);
    s.n = pick(seed, least, side);
    s.k = pick(seed, least, depth);
    s.lda = (s.trans_a ? s.k : s.m) + pick(seed, 1, 3);
    s.ldb = (s.trans_b ? s.n : s.k) + pick(seed, 1, 3);
    s.ldc = s.m + pick(seed, 1, 3);
    const size_t parts = evener_is_complex(s.type) ? 2 : 1;
    memcpy(s.alpha, scalars[pick(seed, 1, 5)], parts * sizeof(double));
    memcpy(s.beta, scalars[pick(seed, 0, 3)], parts * sizeof(double));
    return s;
}

static inline evener_engine *engine_with(const char *backend, const char *more)
{
    char options[200];
    evener_engine *engine = NULL;
    snprintf(options, sizeof options, "backend=%s,%s", backend, more);
    assert_ok(evener_engine_open(options, &engine, &error));
    return engine;
}

/* By rows, the sample's memory is the transposed problem. */
static inline evener_status call(evener_engine *engine, bool by_rows, const evener_product *p, evener_error *why)
{
    const evener_shape *s = &p->shape;
    const evener_scalar alpha = evener_scalar_of(s->type, s->alpha), beta = evener_scalar_of(s->type, s->beta);
#define ARGUMENTS(alpha, beta)                                                                                         \
    engine, by_rows ? EVENER_ROW_MAJOR : EVENER_COLUMN_MAJOR, by_rows ? s->trans_b : s->trans_a,                       \
        by_rows ? s->trans_a : s->trans_b, by_rows ? s->n : s->m, by_rows ? s->m : s->n, s->k, alpha,                  \
        by_rows ? p->b : p->a, by_rows ? s->ldb : s->lda, by_rows ? p->a : p->b, by_rows ? s->lda : s->ldb, beta,      \
        p->c, s->ldc, why
    return s->type == EVENER_S   ? evener_sgemm(ARGUMENTS(alpha.single[0], beta.single[0]))
           : s->type == EVENER_D ? evener_dgemm(ARGUMENTS(alpha.full[0], beta.full[0]))
           : s->type == EVENER_C ? evener_cgemm(ARGUMENTS(&alpha, &beta))
                                 : evener_zgemm(ARGUMENTS(&alpha, &beta));
}

static inline double complex entry(evener_type type, const void *matrix, evener_form form, int64_t ld, int64_t i,
                                   int64_t j)
{
    const int64_t at = form == EVENER_PLAIN ? i + j * ld : j + i * ld;
    const double complex x = type == EVENER_S   ? ((const float *)matrix)[at]
                             : type == EVENER_D ? ((const double *)matrix)[at]
                             : type == EVENER_C ? ((const float complex *)matrix)[at]
                                                : ((const double complex *)matrix)[at];
    return form == EVENER_CONJUGATED ? conj(x) : x;
}

/* Every entry is right, and the padding between columns is untouched. Frees the sample. */
static inline void assert_product(sample made, unsigned seed)
{
    const evener_product *p = &made.product;
    const evener_shape *s = &p->shape;
    const double complex alpha = s->alpha[0] + s->alpha[1] * I, beta = s->beta[0] + s->beta[1] * I;
    const double tolerance = (evener_is_single(s->type) ? 1e-5 : 1e-14) * (double)(s->k + 1);
    const int64_t size = evener_element_bytes(s->type);

    for (int64_t j = 0; j < s->n; j++) {
        for (int64_t i = 0; i < s->m; i++) {
            double complex right = 0;
            for (int64_t l = 0; alpha != 0 && l < s->k; l++)
                right +=
                    entry(s->type, p->a, s->trans_a, s->lda, i, l) * entry(s->type, p->b, s->trans_b, s->ldb, l, j);
            right = alpha * right + (beta != 0 ? beta * entry(s->type, made.before, EVENER_PLAIN, s->ldc, i, j) : 0);
            if (!(cabs(entry(s->type, p->c, EVENER_PLAIN, s->ldc, i, j) - right) <= tolerance))
                fail_msg("seed %u: entry (%d, %d) is wrong", seed, (int)i, (int)j);
        }
        const int64_t padding = (j * s->ldc + s->m) * size;
        if (memcmp((char *)p->c + padding, (char *)made.before + padding, (size_t)((s->ldc - s->m) * size)) != 0)
            fail_msg("seed %u: the padding of column %d changed", seed, (int)j);
    }
    free_sample(made);
}

#endif
