#ifndef EVENER_GEMM_CALIBRATE_H
#define EVENER_GEMM_CALIBRATE_H

#include "gemm/worker.h"

/* Measures worker->rates on random data. A GPU runs faster cold, so it first multiplies for `warming` seconds. */
evener_status evener_calibrate(evener_worker *worker, evener_type type, double warming, evener_error *error);

typedef enum { EVENER_RATES_HOLD, EVENER_DEVICE_IS_FASTER, EVENER_DEVICE_IS_SLOWER } evener_verdict;

/* Compares these rates with a few small products and copies, in some tens of milliseconds. */
evener_status evener_check_rates(evener_worker *worker, evener_type type, const evener_rates *rates,
                                 evener_verdict *verdict, evener_error *error);

#endif
