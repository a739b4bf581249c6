/* BLAS's arguments, checked and turned into a product by columns. It needs no library, so the drop-in uses it too. */
#ifndef EVENER_BLAS3_CALL_H
#define EVENER_BLAS3_CALL_H

#include <inttypes.h>

#include <evener/product.h>

/* The arguments under BLAS's names for them, with 0 for those that the routine lacks. So A is the square matrix on
 * either side, and a lone trans is trans_a. Only the B of trmm and trsm differs: it is c, with ldc. A batch is one
 * group with a count of 1 or more. Scalars have the routine's types, so herk's are real. */
typedef struct {
    evener_order order;
    evener_shape shape; /* without alpha and beta */
    const void *alpha, *beta, *a, *b;
    void *c;
} evener_call;

static inline void evener_read_scalar(evener_type type, const void *scalar, double value[2])
{
    for (int part = 0; part < (evener_is_complex(type) ? 2 : 1); part++)
        value[part] = evener_is_single(type) ? ((const float *)scalar)[part] : ((const double *)scalar)[part];
}

static inline void evener_swap_operands(evener_product *p)
{
    const evener_product was = *p;

    p->a = was.b, p->shape.trans_a = was.shape.trans_b, p->shape.lda = was.shape.ldb;
    p->b = was.a, p->shape.trans_b = was.shape.trans_a, p->shape.ldb = was.shape.lda;
    p->shape.strides[0] = was.shape.strides[1], p->shape.strides[1] = was.shape.strides[0];
}

/* Fills in what the routine implies, without checking. Its sizes and flops are then right, if the call is valid. */
static inline evener_product evener_call_unfold(const evener_call *call)
{
    evener_product p = {call->shape, call->a, call->b, call->c};
    evener_shape *s = &p.shape;

    if (evener_writes_triangle(s))
        s->m = s->n;
    if (s->routine == EVENER_SYRK)
        p.b = p.a, s->ldb = s->lda;
    if (s->routine == EVENER_SYRK || s->routine == EVENER_SYR2K)
        s->trans_b = evener_mirrored_form(s, s->trans_a);
    if (s->routine >= EVENER_TRMM)
        p.b = p.c, s->ldb = s->ldc;
    if (evener_reads_triangle(s))
        s->k = s->side == EVENER_LEFT ? s->m : s->n;
    if (s->side == EVENER_RIGHT)
        evener_swap_operands(&p);
    return p;
}

static inline evener_status evener_check_letters(const evener_call *call, evener_error *error)
{
    const evener_shape *s = &call->shape;
    const bool rank_k = s->routine == EVENER_SYRK || s->routine == EVENER_SYR2K;

    if ((unsigned)call->order > EVENER_ROW_MAJOR)
        return evener_fail(error, EVENER_BAD_INPUT, "the order is %d, which is no evener_order", (int)call->order);
    if ((unsigned)s->trans_a > EVENER_CONJUGATED || (unsigned)s->trans_b > EVENER_CONJUGATED)
        return evener_fail(error, EVENER_BAD_INPUT, "the forms are %d and %d, and one is no evener_form",
                           (int)s->trans_a, (int)s->trans_b);
    if ((unsigned)s->side > EVENER_RIGHT || (unsigned)s->uplo > EVENER_LOWER || (unsigned)s->diag > EVENER_UNIT)
        return evener_fail(error, EVENER_BAD_INPUT, "side, uplo and diag are %d, %d and %d; each must be 0 or 1",
                           (int)s->side, (int)s->uplo, (int)s->diag);
    if (rank_k && evener_is_complex(s->type) && s->trans_a == (s->hermitian ? EVENER_TRANSPOSED : EVENER_CONJUGATED))
        return evener_fail(error, EVENER_BAD_INPUT, "%s takes no trans but EVENER_PLAIN and EVENER_%s",
                           evener_routine_name(s), s->hermitian ? "CONJUGATED" : "TRANSPOSED");
    return EVENER_OK;
}

static inline evener_status evener_check_matrix(char name, const void *matrix, bool used, int64_t rows, int64_t ld,
                                                evener_error *error)
{
    if (ld < 1 || ld < rows)
        return evener_fail(error, EVENER_BAD_INPUT, "ld%c is %" PRId64 "; it must be at least %" PRId64, name, ld,
                           rows > 1 ? rows : 1);
    return used && !matrix ? evener_fail(error, EVENER_BAD_INPUT, "%c is NULL", name) : EVENER_OK;
}

static inline evener_status evener_check_sizes(const evener_product *p, bool by_rows, evener_error *error)
{
    const evener_shape *s = &p->shape;
    const bool writes = s->m > 0 && s->n > 0, reads = writes && s->k > 0 && (s->alpha[0] != 0 || s->alpha[1] != 0);
    const char *const names = s->routine == EVENER_SYRK ? "aa" : s->side == EVENER_RIGHT ? "ba" : "ab";
    evener_status status;

    if (s->m < 0 || s->n < 0 || s->k < 0)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "m, n and k are %" PRId64 ", %" PRId64 " and %" PRId64 "; none may be negative", s->m, s->n,
                           s->k);
    if ((status = evener_check_matrix(names[0], p->a, reads, (s->trans_a != EVENER_PLAIN) != by_rows ? s->k : s->m,
                                      s->lda, error)) ||
        (status = evener_check_matrix(names[1], p->b, reads, (s->trans_b != EVENER_PLAIN) != by_rows ? s->n : s->k,
                                      s->ldb, error)) ||
        (status = evener_check_matrix(s->routine >= EVENER_TRMM ? 'b' : 'c', p->c, writes, by_rows ? s->n : s->m,
                                      s->ldc, error)))
        return status;
    if (s->count < 0 || s->strides[0] < 0 || s->strides[1] < 0 ||
        s->strides[2] < (writes && s->count > 1 && !s->listed))
        return evener_fail(error, EVENER_BAD_INPUT, "no count or stride may be negative, and C's stride may not be 0");
    for (int64_t i = 0; s->listed && i < s->count; i++)
        if ((reads && !(((void *const *)p->a)[i] && ((void *const *)p->b)[i])) || (writes && !((void *const *)p->c)[i]))
            return evener_fail(error, EVENER_BAD_INPUT, "a matrix of product %" PRId64 " is NULL", i);
    return EVENER_OK;
}

/* Fails with EVENER_BAD_INPUT for all that BLAS would refuse. */
static inline evener_status evener_call_product(const evener_call *call, evener_product *product, evener_error *error)
{
    evener_shape *s = &product->shape;
    evener_status status = evener_check_letters(call, error);

    *product = evener_call_unfold(call);
    if (status)
        return status;
    if (!call->alpha || (!call->beta && s->routine < EVENER_TRMM))
        return evener_fail(error, EVENER_BAD_INPUT, "%s is NULL", call->alpha ? "beta" : "alpha");

    const evener_type real = evener_is_single(s->type) ? EVENER_S : EVENER_D;
    evener_read_scalar(s->hermitian && s->routine == EVENER_SYRK ? real : s->type, call->alpha, s->alpha);
    if (s->routine < EVENER_TRMM)
        evener_read_scalar(s->hermitian && s->routine != EVENER_SYMM ? real : s->type, call->beta, s->beta);
    if ((status = evener_check_sizes(product, call->order == EVENER_ROW_MAJOR, error)) ||
        call->order != EVENER_ROW_MAJOR)
        return status;

    /* By rows, the same memory holds the transposes, and C' = B' A'. */
    const int64_t rows = s->n;
    s->n = s->m, s->m = rows;
    evener_swap_operands(product);
    if (s->routine != EVENER_GEMM)
        s->uplo = s->uplo == EVENER_UPPER ? EVENER_LOWER : EVENER_UPPER;
    if (evener_reads_triangle(s))
        s->side = s->side == EVENER_LEFT ? EVENER_RIGHT : EVENER_LEFT;
    return EVENER_OK;
}

#endif
