/* Choosing how a GPU does a gemm, by the cost model, and how long a device then takes. */
#ifndef EVENER_BLAS3_GEMM_TUNING_H
#define EVENER_BLAS3_GEMM_TUNING_H

#include "blas3/gemm.h"
#include "runtime/rates.h"

/* For a GPU: the fastest tuning that was found within rates->memory, and its seconds. m, n and k are positive. */
evener_status evener_gemm_tune(const evener_rates *rates, const evener_shape *shape, evener_gemm_tuning *tuning,
                               double *seconds, evener_error *error);

/* Seconds; infinite where evener_gemm_tune would fail. */
double evener_predict_gemm(const evener_rates *rates, const evener_shape *shape);

#endif
