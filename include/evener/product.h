/* A matrix product in host memory, and its parts. Matrices are stored by columns, as in BLAS. For back ends. */
#ifndef EVENER_PRODUCT_H
#define EVENER_PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

#include <evener/blas3.h>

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

/* Every routine is a product C = alpha op(A) op(B) + beta C, in which one matrix may have a structure. */
typedef enum {
    EVENER_GEMM,

    /* Only a triangle of C is read and written. */
    EVENER_GEMMT,
    EVENER_SYRK,  /* A and B are one matrix */
    EVENER_SYR2K, /* the product's transpose is added too */

    /* A on the left, or B on the right, is square, and only a triangle of it is read. */
    EVENER_SYMM,
    EVENER_TRMM, /* the other operand is C itself, and beta is 0 */
    EVENER_TRSM  /* likewise, and the square one is inverted */
} evener_level3;

/* A product without its matrices. C is m x n. Scalars are real part, imaginary part. All that gemm lacks starts as 0.
 */
typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): in the order of BLAS's arguments
    evener_type type;
    evener_form trans_a, trans_b;
    int64_t m, n, k;
    double alpha[2], beta[2];
    int64_t lda, ldb, ldc;

    evener_level3 routine;
    bool hermitian; /* makes herk, her2k and hemm of the symmetric ones */
    evener_side side;
    evener_uplo uplo; /* as stored */
    evener_diag diag;
    int64_t diagonal; /* in a part of a triangle of C: the column in which the diagonal meets row 0 */

    /* A batch of gemms has a count. Its matrices lie so many elements apart, or else a, b and c list their addresses.
     */
    int64_t count, strides[3];
    bool listed;
} evener_shape;

/* Such as "herk", without the type's letter. */
static inline const char *evener_routine_name(const evener_shape *shape)
{
    static const char *const names[][2] = {{"gemm", "gemm"}, {"gemmt", "gemmt"}, {"syrk", "herk"}, {"syr2k", "her2k"},
                                           {"symm", "hemm"}, {"trmm", "trmm"},   {"trsm", "trsm"}};

    return shape->count ? "gemm_batch" : names[shape->routine][shape->hermitian];
}

static inline bool evener_writes_triangle(const evener_shape *shape)
{
    return shape->routine >= EVENER_GEMMT && shape->routine <= EVENER_SYR2K;
}

static inline bool evener_reads_triangle(const evener_shape *shape)
{
    return shape->routine >= EVENER_SYMM;
}

/* The form that reads a symmetric or Hermitian routine's matrix across its diagonal from how this one does. */
static inline evener_form evener_mirrored_form(const evener_shape *shape, evener_form form)
{
    return form != EVENER_PLAIN ? EVENER_PLAIN : shape->hermitian ? EVENER_CONJUGATED : EVENER_TRANSPOSED;
}

/* Of rows x columns, the entries on and below a diagonal that meets row 0 in this column. */
static inline double evener_lower_entries(double rows, double columns, double diagonal)
{
    const double whole = diagonal < 0 ? 0 : diagonal < columns ? diagonal : columns, height = rows + diagonal - whole;
    const double cut = height < 0 ? 0 : height < columns - whole ? height : columns - whole;

    return whole * rows + cut * (height - (cut - 1) / 2);
}

/* Those of a C that is a triangle, or a part of one. */
static inline double evener_triangle_entries(const evener_shape *s)
{
    const double m = (double)s->m, n = (double)s->n, diagonal = (double)s->diagonal;

    return s->uplo == EVENER_LOWER ? evener_lower_entries(m, n, diagonal) : evener_lower_entries(n, m, -diagonal);
}

/* As BLAS counts them. */
static inline double evener_flops(const evener_shape *s)
{
    const double entries = evener_writes_triangle(s) ? evener_triangle_entries(s) : (double)s->m * (double)s->n;
    const double products = s->count                     ? (double)s->count
                            : s->routine == EVENER_SYR2K ? 2
                            : s->routine >= EVENER_TRMM  ? 0.5
                                                         : 1;

    return (evener_is_complex(s->type) ? 8 : 2) * products * entries * (double)s->k;
}

/* Without any, C is at most scaled, and A and B are not read. */
static inline bool evener_has_arithmetic(const evener_shape *s)
{
    return (s->alpha[0] != 0 || s->alpha[1] != 0) && evener_flops(s) != 0;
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

/* The square operand of symm, trmm or trsm, and the other. */
typedef struct {
    const void *square, *other;
    int64_t square_ld, other_ld;
    evener_form trans; /* the square one's */
} evener_sides;

static inline evener_sides evener_sides_of(const evener_product *p)
{
    const evener_shape *s = &p->shape;

    return s->side == EVENER_LEFT ? (evener_sides){p->a, p->b, s->lda, s->ldb, s->trans_a}
                                  : (evener_sides){p->b, p->a, s->ldb, s->lda, s->trans_b};
}

/* Elements from a matrix's start to (row, column) of op(matrix). */
static inline int64_t evener_element_at(evener_form form, int64_t ld, int64_t row, int64_t column)
{
    return form == EVENER_PLAIN ? column * ld + row : row * ld + column;
}

/* A square operand must stay whole. A part whose range of k does not start at 0 adds to C, so it must follow the parts
 * with the earlier ranges. */
static inline evener_shape evener_shape_part(const evener_shape *whole, evener_box box)
{
    evener_shape part = *whole;

    part.m = box.rows.count;
    part.n = box.columns.count;
    part.k = box.k.count;
    part.diagonal += box.rows.first - box.columns.first;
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
