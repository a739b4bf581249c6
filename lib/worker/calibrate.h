#ifndef EVENER_WORKER_CALIBRATE_H
#define EVENER_WORKER_CALIBRATE_H

#include "worker/worker.h"

/* Measures worker->rates on random data. A GPU runs faster cold, so it first multiplies for `warming` seconds. */
evener_status evener_calibrate(evener_worker *worker, evener_type type, double warming, evener_error *error);

/* Compares these rates with a few small products and copies, in some tens of milliseconds. They still hold if the
 * device is only as much slower as its `sharers`, this process included, explain. */
evener_status evener_check_rates(evener_worker *worker, evener_type type, const evener_rates *rates, int sharers,
                                 bool *hold, evener_error *error);

#endif
