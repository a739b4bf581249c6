#ifndef EVENER_BASE_PARALLEL_H
#define EVENER_BASE_PARALLEL_H

#include <sched.h>
#include <stddef.h>

/* Calls task(context, i) for each i below `count`, each on a thread of its own if one can be had, and waits for all.
 * The new threads run on `cpus`, or if that is NULL, on the caller's. */
void evener_parallel_on(const cpu_set_t *cpus, int count, void (*task)(void *context, int index), void *context);

static inline void evener_parallel(int count, void (*task)(void *context, int index), void *context)
{
    evener_parallel_on(NULL, count, task, context);
}

#endif
