/* Timing a routine in one process. */
#ifndef EVENER_MEASURE_TIMING_H
#define EVENER_MEASURE_TIMING_H

#include <evener/routine.h>

#include "measure/samples.h"

/* Calls the routine's prepare, and checks what it gives. */
evener_status evener_work_prepare(const evener_routine *routine, void *device, int64_t d, evener_work *work,
                                  evener_error *error);
void evener_work_release(const evener_routine *routine, const evener_work *work);

/* One sample: the seconds of one step. An execute too short to time well is repeated within the sample. */
evener_status evener_work_time(const evener_routine *routine, const evener_work *work, double *seconds,
                               evener_error *error);

#endif
