/* Threads that copy within host memory together. One thread reaches about a tenth of what a GPU's link carries. */
#ifndef EVENER_RUNTIME_COPIERS_H
#define EVENER_RUNTIME_COPIERS_H

#include <sched.h>

#include <evener/backend.h>

typedef struct evener_mover evener_mover;

/* The calling thread counts as one of `threads`; the rest run on `cpus`, or if that is NULL on its own, and sleep
 * between products. `cpus` must outlast it. Makes do with those that it can start. NULL when out of memory. */
evener_mover *evener_mover_start(int threads, const cpu_set_t *cpus);
/* NULL is fine. */
void evener_mover_stop(evener_mover *mover);

/* For evener_move's functions, with the mover in evener_move.mover. */
void evener_mover_perform(const evener_move *move);
bool evener_mover_spawn(void *mover, pthread_t *thread, void *(*run)(void *), void *context);

#endif
