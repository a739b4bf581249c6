/* The one price: how long a device takes over a product in host memory, from its rates alone. */
#ifndef EVENER_BLAS3_GEMM_TUNING_H
#define EVENER_BLAS3_GEMM_TUNING_H

#include "blas3/gemm.h"
#include "runtime/rates.h"

/* For a GPU: the cheapest strategy that was found within rates->memory, and its seconds. m, n and k are positive. */
evener_status evener_choose_strategy(const evener_rates *rates, const evener_shape *shape, evener_strategy *strategy,
                                     double *seconds, evener_error *error);

/* Seconds; infinite where evener_choose_strategy would fail. */
double evener_predict_gemm(const evener_rates *rates, const evener_shape *shape);

#endif
