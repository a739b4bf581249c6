/* One device at work on products in host memory. */
#ifndef EVENER_WORKER_WORKER_H
#define EVENER_WORKER_WORKER_H

#include "base/shared.h"
#include "blas3/gemm_tuning.h"
#include "device/device.h"
#include "worker/leftovers.h"

/* A copy or a product, timed by evener_now. */
typedef struct {
    evener_lane lane;
    evener_span span;
} evener_event;

/* A GPU's strategy and its seconds, with what they were chosen for. */
typedef struct {
    evener_shape shape;
    evener_rates rates;
    evener_strategy strategy;
    double seconds;
} evener_priced_strategy;

/* Starts zeroed; open the device, then set or calibrate the rates. */
typedef struct {
    evener_device device;
    evener_rates rates;

    evener_tally tally;
    evener_leftovers *leftovers; /* gets what a GPU leaves undone when it fails; may be NULL */

    bool tracing;
    evener_event *events; /* what it did while tracing */
    size_t event_count;

    int threads;           /* for staging */
    const cpu_set_t *cpus; /* theirs; NULL for the caller's */
    evener_mover *mover;
    evener_shared ring;
    bool ring_pinned;

    evener_schedule schedule;
    evener_priced_strategy quoted, planned; /* the last that was priced, and the one that the workspace is ready for */
} evener_worker;

/* evener_predict_gemm at the worker's rates. It leaves a GPU's answer in `quoted`, so that the same product is not
 * priced twice. */
double evener_worker_predict(evener_worker *worker, const evener_shape *shape);

/* Takes the GPU memory and the ring that a product of this shape needs. If the GPU has less than it had, makes do with
 * less. */
evener_status evener_worker_prepare(evener_worker *worker, const evener_shape *shape, evener_error *error);

/* BLAS's gemm: with beta = 0, C is not read; with alpha = 0, A and B are not. Returns when C is in host memory. */
evener_status evener_worker_multiply(evener_worker *worker, const evener_product *product, evener_error *error);

/* Runs operations in the workspace as it is. */
evener_status evener_worker_run(evener_worker *worker, const evener_operation operations[], size_t count,
                                evener_error *error);

/* Closes the device too. */
void evener_worker_close(evener_worker *worker);

#endif
