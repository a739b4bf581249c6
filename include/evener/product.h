/* A matrix product in host memory, and its parts. Matrices are stored by columns, as in BLAS. For back ends. */
#ifndef EVENER_PRODUCT_H
#define EVENER_PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

#include <evener/gemm.h>

static inline bool evener_is_complex(evener_type type)
{
    return type == EVENER_C || type == EVENER_Z;
}

static inline bool evener_is_single(evener_type type)
{
    return type == EVENER_S || type == EVENER_C;
}

static inline char evener_type_letter(evener_type type)
{
    return "sdcz"[type];
}

static inline int64_t evener_element_bytes(evener_type type)
{
    return (int64_t)(evener_is_single(type) ? 4 : 8) * (evener_is_complex(type) ? 2 : 1);
}

/* C = alpha op(A) op(B) + beta C, without the matrices. C is m x n. Scalars are real part, imaginary part. */
typedef struct {
    evener_type type;
    evener_form trans_a, trans_b;
    int64_t m, n, k;
    double alpha[2], beta[2];
    int64_t lda, ldb, ldc;
} evener_shape;

static inline double evener_flops(const evener_shape *shape)
{
    return (evener_is_complex(shape->type) ? 8 : 2) * (double)shape->m * (double)shape->n * (double)shape->k;
}

/* A scalar as BLAS reads it, for any of the four types. */
typedef union {
    float single[2];
    double full[2];
} evener_scalar;

static inline evener_scalar evener_scalar_of(evener_type type, const double value[2])
{
    return evener_is_single(type) ? (evener_scalar){.single = {(float)value[0], (float)value[1]}}
                                  : (evener_scalar){.full = {value[0], value[1]}};
}

/* A product in host memory. */
typedef struct {
    evener_shape shape;
    const void *a, *b;
    void *c;
} evener_product;

/* Rows and columns of C, and a range of k. */
typedef struct {
    evener_range rows, columns, k;
} evener_box;

/* Elements from a matrix's start to (row, column) of op(matrix). */
static inline int64_t evener_element_at(evener_form form, int64_t ld, int64_t row, int64_t column)
{
    return form == EVENER_PLAIN ? column * ld + row : row * ld + column;
}

/* A part whose range of k does not start at 0 adds to C, so it must follow the parts with the earlier ranges. */
static inline evener_shape evener_shape_part(const evener_shape *whole, evener_box box)
{
    evener_shape part = *whole;

    part.m = box.rows.count;
    part.n = box.columns.count;
    part.k = box.k.count;
    if (box.k.first > 0) {
        part.beta[0] = 1;
        part.beta[1] = 0;
    }
    return part;
}

static inline evener_product evener_product_part(const evener_product *whole, evener_box box)
{
    const evener_shape *s = &whole->shape;
    const int64_t size = evener_element_bytes(s->type);

    return (evener_product){
        evener_shape_part(s, box),
        (const char *)whole->a + size * evener_element_at(s->trans_a, s->lda, box.rows.first, box.k.first),
        (const char *)whole->b + size * evener_element_at(s->trans_b, s->ldb, box.k.first, box.columns.first),
        (char *)whole->c + size * evener_element_at(EVENER_PLAIN, s->ldc, box.rows.first, box.columns.first)};
}

#endif
