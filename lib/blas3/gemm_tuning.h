/* Choosing how a GPU does a gemm, gemmt or syrk, by the cost model. */
#ifndef EVENER_BLAS3_GEMM_TUNING_H
#define EVENER_BLAS3_GEMM_TUNING_H

#include "blas3/algorithm.h"
#include "blas3/gemm.h"

/* For a GPU: the fastest tuning that was found within rates->memory, and its seconds. m, n and k are positive. */
evener_status evener_gemm_tune(const evener_rates *rates, const evener_shape *shape, evener_gemm_tuning *tuning,
                               double *seconds, evener_error *error);

#endif
