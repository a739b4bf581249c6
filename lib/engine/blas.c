/* The public gemm calls: their arguments, checked and turned into a product by columns. */
#include <inttypes.h>

#include "blas3/product.h"
#include "engine/engine.h"

static evener_status check_matrix(char name, const void *matrix, bool used, int64_t rows, int64_t ld,
                                  evener_error *error)
{
    if (ld < evener_max(rows, 1))
        return evener_fail(error, EVENER_BAD_INPUT, "ld%c is %" PRId64 "; it must be at least %" PRId64, name, ld,
                           evener_max(rows, 1));
    if (used && !matrix)
        return evener_fail(error, EVENER_BAD_INPUT, "%c is NULL", name);
    return EVENER_OK;
}

static evener_status check(const evener_product *p, evener_order order, evener_error *error)
{
    const evener_shape *s = &p->shape;
    const bool by_rows = order == EVENER_ROW_MAJOR, writes = s->m > 0 && s->n > 0;
    const bool reads = writes && s->k > 0 && (s->alpha[0] != 0 || s->alpha[1] != 0);
    evener_status status;

    if (!by_rows && order != EVENER_COLUMN_MAJOR)
        return evener_fail(error, EVENER_BAD_INPUT, "the order is %d, which is no evener_order", (int)order);
    if ((unsigned)s->trans_a > EVENER_CONJUGATED || (unsigned)s->trans_b > EVENER_CONJUGATED)
        return evener_fail(error, EVENER_BAD_INPUT, "the forms are %d and %d, and one is no evener_form",
                           (int)s->trans_a, (int)s->trans_b);
    if (s->m < 0 || s->n < 0 || s->k < 0)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "m, n and k are %" PRId64 ", %" PRId64 " and %" PRId64 "; none may be negative", s->m, s->n,
                           s->k);
    if ((status =
             check_matrix('a', p->a, reads, (s->trans_a != EVENER_PLAIN) != by_rows ? s->k : s->m, s->lda, error)) ||
        (status = check_matrix('b', p->b, reads, (s->trans_b != EVENER_PLAIN) != by_rows ? s->n : s->k, s->ldb, error)))
        return status;
    return check_matrix('c', p->c, writes, by_rows ? s->n : s->m, s->ldc, error);
}

static evener_status gemm(evener_engine *engine, evener_order order, evener_product p, const void *alpha,
                          const void *beta, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    evener_shape *s = &p.shape;

    if (!engine || !alpha || !beta)
        return evener_fail(error, EVENER_BAD_INPUT, "%s is NULL", !engine ? "the engine" : !alpha ? "alpha" : "beta");
    evener_read_scalar(s->type, alpha, s->alpha);
    evener_read_scalar(s->type, beta, s->beta);
    evener_status status = check(&p, order, error);
    if (status)
        return status;
    p = evener_by_columns(order, p);
    return evener_engine_multiply_directly(engine, &p, error);
}

/* `address` is & for scalars that come by value. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and an operator
#define DEFINE_GEMM(name, type, scalar, element, address)                                                              \
    evener_status name(evener_engine *engine, evener_order order, evener_form trans_a, evener_form trans_b, int64_t m, \
                       int64_t n, int64_t k, scalar alpha, const element *a, int64_t lda, const element *b,            \
                       int64_t ldb, scalar beta, element *c, int64_t ldc, evener_error *error)                         \
    {                                                                                                                  \
        const evener_shape shape = {type, trans_a, trans_b, m, n, k, .lda = lda, .ldb = ldb, .ldc = ldc};              \
        return gemm(engine, order, (evener_product){shape, a, b, c}, address alpha, address beta, error);              \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GEMM(evener_sgemm, EVENER_S, float, float, &)
DEFINE_GEMM(evener_dgemm, EVENER_D, double, double, &)
DEFINE_GEMM(evener_cgemm, EVENER_C, const void *, void, )
DEFINE_GEMM(evener_zgemm, EVENER_Z, const void *, void, )
