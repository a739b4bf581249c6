/* PBLAS's routines. A call that the engines do not take reaches the program's ScaLAPACK as it came. */
#include <limits.h>

#include "../common/account.h"
#include "../common/references.h"
#include "../common/setting.h"
#include "../common/timings.h"
#include "engine/engine.h"
#include "grid.h"

typedef struct {
    const void *data;
    const int *row, *column, *descriptor;
} pblas_matrix;

/* PBLAS is written in C, and takes no lengths after its strings. */
#define MATRIX(x) const void *x, const int *i##x, const int *j##x, const int desc##x[] // NOLINT(*-parentheses)
#define PASS(x) x, i##x, j##x, desc##x
#define OPERAND(x)                                                                                                     \
    &(pblas_matrix)                                                                                                    \
    {                                                                                                                  \
        PASS(x)                                                                                                        \
    }

/* The parameters and arguments of each routine, a bound on its m n k, and its call as BLAS has it, with pblas_matrix
 * for the matrices. */

#define GEMM_PARAMETERS                                                                                                \
    const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k, const void *alpha, MATRIX(a),  \
        MATRIX(b), const void *beta, MATRIX(c)
#define GEMM_ARGUMENTS trans_a, trans_b, m, n, k, alpha, PASS(a), PASS(b), beta, PASS(c)
#define GEMM_VOLUME ((double)*m * *n * *k)
#define GEMM_CALL                                                                                                      \
    .shape = {.trans_a = form_of_letter(trans_a), form_of_letter(trans_b), *m, *n, *k}, alpha, beta, OPERAND(a),       \
    OPERAND(b), OPERAND(c)

#define SYRK_PARAMETERS                                                                                                \
    const char *uplo, const char *trans, const int *n, const int *k, const void *alpha, MATRIX(a), const void *beta,   \
        MATRIX(c)
#define SYRK_ARGUMENTS uplo, trans, n, k, alpha, PASS(a), beta, PASS(c)
#define SYRK_VOLUME ((double)*n * *n * *k)
#define SYRK_CALL                                                                                                      \
    .shape = {.trans_a = form_of_letter(trans), .n = *n, *k, .uplo = uplo_of_letter(uplo)}, alpha, beta, OPERAND(a),   \
    NULL, OPERAND(c)

#define TRSM_PARAMETERS                                                                                                \
    const char *side, const char *uplo, const char *trans, const char *diag, const int *m, const int *n,               \
        const void *alpha, MATRIX(a), MATRIX(b)
#define TRSM_ARGUMENTS side, uplo, trans, diag, m, n, alpha, PASS(a), PASS(b)
#define TRSM_VOLUME ((double)*m * *n * ((double)*m + *n))
#define TRSM_CALL                                                                                                      \
    .shape = {.trans_a = form_of_letter(trans),                                                                        \
              .m = *m,                                                                                                 \
              *n,                                                                                                      \
              .side = side_of_letter(side),                                                                            \
              uplo_of_letter(uplo),                                                                                    \
              diag_of_letter(diag)},                                                                                   \
    alpha, NULL, OPERAND(a), NULL, OPERAND(b)

static evener_uplo uplo_of_letter(const char *letter)
{
    return (evener_uplo)place_of_letter(letter, "UL");
}

static evener_side side_of_letter(const char *letter)
{
    return (evener_side)place_of_letter(letter, "LR");
}

static evener_diag diag_of_letter(const char *letter)
{
    return (evener_diag)place_of_letter(letter, "NU");
}

/* Takes the matrix as op(matrix) has these rows and columns. */
static bool read_matrix(grid_product *p, int index, const pblas_matrix *x, evener_form form, int64_t rows,
                        int64_t columns)
{
    p->data[index] = x->data;
    return submatrix_read(x->descriptor, *x->row, *x->column, (int)(form == EVENER_PLAIN ? rows : columns),
                          (int)(form == EVENER_PLAIN ? columns : rows), &p->matrices[index]) &&
           p->matrices[index].context == p->matrices[0].context;
}

/* True if the engines have done it. The descriptors have the leading dimensions. */
static bool offload(grid_product *p, evener_call call, evener_type type, evener_level3 routine, bool hermitian)
{
    const evener_shape *s = &p->shape;
    evener_product product;

    call.shape.type = type, call.shape.routine = routine, call.shape.hermitian = hermitian;
    call.shape.lda = call.shape.ldb = call.shape.ldc = INT_MAX;
    const bool valid = !evener_call_product(&call, &product, &p->why);
    p->shape = product.shape;
    return valid && evener_has_arithmetic(s) && read_matrix(p, 0, product.a, s->trans_a, s->m, s->k) &&
           read_matrix(p, 1, product.b, s->trans_b, s->k, s->n) &&
           read_matrix(p, 2, product.c, EVENER_PLAIN, s->m, s->n) && grid_offload(p);
}

/* All of this drop-in's names are exported. */
void objects_arrived(size_t first)
{
    (void)first;
}

/* Reading the arguments of a call up to this m n k might show in its time, and no grid would offer it to the engines.
 */
enum { TINY = 256 * 256 * 256 };

#define PASS_ON(ROUTINE) ((void (*)(ROUTINE##_PARAMETERS))own->function)(ROUTINE##_ARGUMENTS)

/* In two functions, so that a tiny call that nobody counts is spared the large frame. */
#define ENTRY(name, type, ROUTINE, hermitian)                                                                          \
    __attribute__((noinline)) static void watched_##name(const own_routine *own, ROUTINE##_PARAMETERS)                 \
    {                                                                                                                  \
        const int row = GRID_ROWS + (int)EVENER_ACCOUNT_OF(type, EVENER_##ROUTINE, hermitian, false);                  \
        if (!grid_takes_all() && ROUTINE##_VOLUME <= TINY) {                                                           \
            const int weight = account_small(row);                                                                     \
            const double began = weight ? timings_now() : 0;                                                           \
            PASS_ON(ROUTINE);                                                                                          \
            if (weight)                                                                                                \
                account_small_time(row, weight *(timings_now() - began));                                              \
            return;                                                                                                    \
        }                                                                                                              \
        grid_product p = {#name, own, .row = row};                                                                     \
        if (offload(&p, (evener_call){ROUTINE##_CALL}, type, EVENER_##ROUTINE, hermitian))                             \
            return;                                                                                                    \
        const double began = timings_now();                                                                            \
        PASS_ON(ROUTINE);                                                                                              \
        grid_passed(&p, timings_now() - began);                                                                        \
    }                                                                                                                  \
                                                                                                                       \
    void name(ROUTINE##_PARAMETERS)                                                                                    \
    {                                                                                                                  \
        static own_symbol symbol = {#name, #name, (any_function)(name), NULL, NULL};                                   \
        OWN_LIST(listed, symbol);                                                                                      \
        const own_routine *own = own_routine_for(&symbol, __builtin_return_address(0));                                \
        if (grid_always == 0 && !account && ROUTINE##_VOLUME <= TINY)                                                  \
            PASS_ON(ROUTINE);                                                                                          \
        else                                                                                                           \
            watched_##name(own, ROUTINE##_ARGUMENTS);                                                                  \
    }

#define IN_ALL_TYPES(routine, ROUTINE)                                                                                 \
    ENTRY(ps##routine##_, EVENER_S, ROUTINE, false)                                                                    \
    ENTRY(pd##routine##_, EVENER_D, ROUTINE, false)                                                                    \
    ENTRY(pc##routine##_, EVENER_C, ROUTINE, false)                                                                    \
    ENTRY(pz##routine##_, EVENER_Z, ROUTINE, false)

IN_ALL_TYPES(gemm, GEMM)
IN_ALL_TYPES(syrk, SYRK)
IN_ALL_TYPES(trsm, TRSM)
ENTRY(pcherk_, EVENER_C, SYRK, true)
ENTRY(pzherk_, EVENER_Z, SYRK, true)
