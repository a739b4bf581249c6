/* The engine, for a library that lives in other people's programs and must not hold them up. */
#ifndef EVENER_DROPIN_OFFLOAD_H
#define EVENER_DROPIN_OFFLOAD_H

#include <evener/backend.h>

#include "../common/own.h"

extern bool offload_always;

/* A valid product, and the function of the caller's BLAS that it was meant for. */
typedef struct {
    const char *name;
    evener_product product;
    any_function function;
    int threads; /* that BLAS's */
    /* Multiplies a part of the product with that function, on any thread: a back end's `multiply`, given this call. */
    evener_status (*multiply)(void *call, const evener_product *part, evener_error *error);
    double passed_on; /* when */
} blas_call;

/* Offers the product to the engine. If that declines, C is as it was: pass the call on, then call offload_passed. */
bool offload(blas_call *call);
/* Notes how long the caller's BLAS took. */
void offload_passed(const blas_call *call);

#endif
