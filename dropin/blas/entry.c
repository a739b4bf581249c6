/* ?gemm_ and cblas_?gemm. A call that the engine does not take reaches the program's BLAS bit for bit, so integers are
 * declared as wide as a register, and only read at the width that this BLAS has. */
#include "../common/own.h"
#include "../common/setting.h"
#include "engine/engine.h"
#include "offload.h"

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102, NO_TRANSPOSE = 111 };

/* This thread is in the engine or in the program's BLAS, whose cblas_dgemm may well call dgemm_. */
static _Thread_local bool inside;

typedef enum { PASSED_OVER, DECLINED, DONE } outcome;

static inline int64_t by_value(const own_gemm *own, int64_t integer)
{
    return own->bits == 64 ? integer : (int32_t)integer;
}

static inline int64_t by_address(const own_gemm *own, const void *integer)
{
    return own->bits == 64 ? *(const int64_t *)integer : *(const int32_t *)integer;
}

static inline bool is_large(evener_type type, int64_t m, int64_t n, int64_t k)
{
    return offload_always ||
           evener_repays(evener_guess_seconds(&(evener_shape){type, .m = m, .n = n, .k = k}, 1), EVENER_PREDICTING);
}

static bool holds(int64_t ld, int64_t rows)
{
    return ld >= 1 && ld >= rows;
}

static bool is_valid(const evener_shape *s)
{
    return s->trans_a <= EVENER_CONJUGATED && s->trans_b <= EVENER_CONJUGATED && s->m >= 0 && s->n >= 0 && s->k >= 0 &&
           holds(s->lda, s->trans_a == EVENER_PLAIN ? s->m : s->k) &&
           holds(s->ldb, s->trans_b == EVENER_PLAIN ? s->k : s->n) && holds(s->ldc, s->m);
}

/* Invalid calls are passed over, not declined: xerbla may never return. */
static outcome offer(blas_call *call, const own_gemm *own, const void *alpha, const void *beta)
{
    evener_shape *shape = &call->product.shape;

    if (inside || !own->bits || !is_valid(shape))
        return PASSED_OVER;
    evener_read_scalar(shape->type, alpha, shape->alpha);
    evener_read_scalar(shape->type, beta, shape->beta);
    call->function = own->function;
    call->threads = own_threads(own);
    inside = true;
    return offload(call) ? DONE : DECLINED;
}

static inline void conclude(const blas_call *call, outcome taken)
{
    if (taken == DECLINED)
        offload_passed(call);
    if (taken != PASSED_OVER)
        inside = false;
}

#define PRODUCT(type, trans_a, trans_b, read)                                                                          \
    (evener_product)                                                                                                   \
    {                                                                                                                  \
        {type,                                                                                                         \
         trans_a,                                                                                                      \
         trans_b,                                                                                                      \
         read(own, m),                                                                                                 \
         read(own, n),                                                                                                 \
         read(own, k),                                                                                                 \
         .lda = read(own, lda),                                                                                        \
         .ldb = read(own, ldb),                                                                                        \
         .ldc = read(own, ldc)},                                                                                       \
            a, b, c                                                                                                    \
    }

/* The lengths that Fortran passes after the strings are not declared, since callers in C leave them out. */
#define FORTRAN_PARAMETERS                                                                                             \
    const char *trans_a, const char *trans_b, const void *m, const void *n, const void *k, const void *alpha,          \
        const void *a, const void *lda, const void *b, const void *ldb, const void *beta, void *c, const void *ldc

/* The caller's BLAS finishes what a failed GPU has left. A BLAS with narrow integers reads the low half of these. */
static evener_status multiply_in_fortran(void *call, const evener_product *part, evener_error *error)
{
    const evener_shape *s = &part->shape;
    const evener_scalar alpha = evener_scalar_of(s->type, s->alpha), beta = evener_scalar_of(s->type, s->beta);
    const char *const letters = "NTC";
    const bool was_inside = inside;

    (void)error;
    inside = true;
    ((void (*)(FORTRAN_PARAMETERS, size_t, size_t))((blas_call *)call)->function)(
        letters + s->trans_a, letters + s->trans_b, &s->m, &s->n, &s->k, &alpha, part->a, &s->lda, part->b, &s->ldb,
        &beta, part->c, &s->ldc, 1, 1);
    inside = was_inside;
    return EVENER_OK;
}

#define FORTRAN_GEMM(name, type)                                                                                       \
    void name(FORTRAN_PARAMETERS)                                                                                      \
    {                                                                                                                  \
        OWN_SYMBOL(name);                                                                                              \
        outcome taken = PASSED_OVER;                                                                                   \
        blas_call call;                                                                                                \
                                                                                                                       \
        if (is_large(type, by_address(own, m), by_address(own, n), by_address(own, k))) {                              \
            call = (blas_call){#name, PRODUCT(type, form_of_letter(trans_a), form_of_letter(trans_b), by_address),     \
                               .multiply = multiply_in_fortran};                                                       \
            taken = offer(&call, own, alpha, beta);                                                                    \
        }                                                                                                              \
        if (taken != DONE)                                                                                             \
            ((void (*)(FORTRAN_PARAMETERS, size_t, size_t))own->function)(trans_a, trans_b, m, n, k, alpha, a, lda, b, \
                                                                          ldb, beta, c, ldc, 1, 1);                    \
        conclude(&call, taken);                                                                                        \
    }

#define C_PARAMETERS(scalar)                                                                                           \
    int order, unsigned trans_a, unsigned trans_b, int64_t m, int64_t n, int64_t k, scalar alpha, const void *a,       \
        int64_t lda, const void *b, int64_t ldb, scalar beta, void *c, int64_t ldc

static evener_status multiply_in_c(void *call, const evener_product *part, evener_error *error)
{
    const evener_shape *s = &part->shape;
    const evener_scalar alpha = evener_scalar_of(s->type, s->alpha), beta = evener_scalar_of(s->type, s->beta);
    const bool was_inside = inside;

#define CALL(scalar, alpha, beta)                                                                                      \
    ((void (*)(C_PARAMETERS(scalar)))((blas_call *)call)->function)(                                                   \
        COLUMN_MAJOR, NO_TRANSPOSE + s->trans_a, NO_TRANSPOSE + s->trans_b, s->m, s->n, s->k, alpha, part->a, s->lda,  \
        part->b, s->ldb, beta, part->c, s->ldc)
    (void)error;
    inside = true;
    if (s->type == EVENER_S)
        CALL(float, alpha.single[0], beta.single[0]);
    else if (s->type == EVENER_D)
        CALL(double, alpha.full[0], beta.full[0]);
    else
        CALL(const void *, &alpha, &beta);
    inside = was_inside;
    return EVENER_OK;
}

/* `address` turns a scalar into its address: real ones come by value. */
#define C_GEMM(name, type, scalar, address)                                                                            \
    void name(C_PARAMETERS(scalar))                                                                                    \
    {                                                                                                                  \
        OWN_SYMBOL(name);                                                                                              \
        outcome taken = PASSED_OVER;                                                                                   \
        blas_call call;                                                                                                \
                                                                                                                       \
        if (is_large(type, by_value(own, m), by_value(own, n), by_value(own, k)) &&                                    \
            (order == ROW_MAJOR || order == COLUMN_MAJOR)) {                                                           \
            call = (blas_call){                                                                                        \
                #name,                                                                                                 \
                evener_by_columns(order == ROW_MAJOR ? EVENER_ROW_MAJOR : EVENER_COLUMN_MAJOR,                         \
                                  PRODUCT(type, (trans_a - NO_TRANSPOSE), (trans_b - NO_TRANSPOSE), by_value)),        \
                .multiply = multiply_in_c};                                                                            \
            taken = offer(&call, own, address(alpha), address(beta));                                                  \
        }                                                                                                              \
        if (taken != DONE)                                                                                             \
            ((void (*)(C_PARAMETERS(scalar)))own->function)(order, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb,   \
                                                            beta, c, ldc);                                             \
        conclude(&call, taken);                                                                                        \
    }

FORTRAN_GEMM(sgemm_, EVENER_S)
FORTRAN_GEMM(dgemm_, EVENER_D)
FORTRAN_GEMM(cgemm_, EVENER_C)
FORTRAN_GEMM(zgemm_, EVENER_Z)
C_GEMM(cblas_sgemm, EVENER_S, float, &)
C_GEMM(cblas_dgemm, EVENER_D, double, &)
C_GEMM(cblas_cgemm, EVENER_C, const void *, )
C_GEMM(cblas_zgemm, EVENER_Z, const void *, )
