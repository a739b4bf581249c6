/* p?gemm_. A call that the engines do not take reaches the program's ScaLAPACK as it came. */
#include "../common/references.h"
#include "../common/setting.h"
#include "../common/timings.h"
#include "engine/engine.h"
#include "grid.h"

/* PBLAS is written in C, and takes no lengths after its strings. */
#define PARAMETERS                                                                                                     \
    const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k, const void *alpha,             \
        const void *a, const int *ia, const int *ja, const int desca[], const void *b, const int *ib, const int *jb,   \
        const int descb[], const void *beta, void *c, const int *ic, const int *jc, const int descc[]
#define ARGUMENTS trans_a, trans_b, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc

static void gemm(evener_type type, const char *name, const own_routine *own, PARAMETERS)
{
    grid_product p = {
        name, own, {type, form_of_letter(trans_a), form_of_letter(trans_b), *m, *n, .k = *k}, .data = {a, b, c}};
    const bool plain_a = p.shape.trans_a == EVENER_PLAIN, plain_b = p.shape.trans_b == EVENER_PLAIN;
    const bool valid = p.shape.trans_a <= EVENER_CONJUGATED && p.shape.trans_b <= EVENER_CONJUGATED &&
                       submatrix_read(desca, *ia, *ja, plain_a ? *m : *k, plain_a ? *k : *m, &p.matrices[0]) &&
                       submatrix_read(descb, *ib, *jb, plain_b ? *k : *n, plain_b ? *n : *k, &p.matrices[1]) &&
                       submatrix_read(descc, *ic, *jc, *m, *n, &p.matrices[2]) &&
                       p.matrices[0].context == p.matrices[1].context && p.matrices[0].context == p.matrices[2].context;

    evener_read_scalar(type, alpha, p.shape.alpha);
    evener_read_scalar(type, beta, p.shape.beta);
    if (!valid || (p.shape.alpha[0] == 0 && p.shape.alpha[1] == 0) || !grid_offload(&p)) {
        const double began = timings_now();
        ((void (*)(PARAMETERS))p.own->function)(ARGUMENTS);
        grid_passed(&p, timings_now() - began);
    }
}

/* All of this drop-in's names are exported. */
void objects_arrived(size_t first)
{
    (void)first;
}

#define GEMM(name, type)                                                                                               \
    void name(PARAMETERS)                                                                                              \
    {                                                                                                                  \
        static own_symbol symbol = {#name, #name, (any_function)(name), NULL, NULL};                                   \
        OWN_LIST(listed, symbol);                                                                                      \
        gemm(type, #name, own_routine_for(&symbol, __builtin_return_address(0)), ARGUMENTS);                           \
    }

GEMM(psgemm_, EVENER_S)
GEMM(pdgemm_, EVENER_D)
GEMM(pcgemm_, EVENER_C)
GEMM(pzgemm_, EVENER_Z)
