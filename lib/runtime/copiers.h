/* Threads that copy within host memory together. One thread reaches about a tenth of what a GPU's link carries. */
#ifndef EVENER_RUNTIME_COPIERS_H
#define EVENER_RUNTIME_COPIERS_H

#include <pthread.h>
#include <sched.h>

#include <evener/operation.h>

typedef struct evener_copiers evener_copiers;

/* The calling thread counts as one of `threads`; the rest run on `cpus`, or if that is NULL on its own, and sleep
 * between runs. `cpus` must outlast them. Makes do with those that it can start. NULL when out of memory. */
evener_copiers *evener_copiers_start(int threads, const cpu_set_t *cpus);
/* NULL is fine. */
void evener_copiers_stop(evener_copiers *copiers);

/* One thread at a time calls it, and takes part. */
void evener_copiers_copy(evener_copiers *copiers, const evener_view *from, const evener_view *to);
/* Starts another thread on the same CPUs. False if it cannot. */
bool evener_copiers_spawn(const evener_copiers *copiers, pthread_t *thread, void *(*run)(void *), void *context);

#endif
