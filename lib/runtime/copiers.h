/* Threads that copy within host memory together. One thread reaches about a tenth of what a GPU's link carries. */
#ifndef EVENER_RUNTIME_COPIERS_H
#define EVENER_RUNTIME_COPIERS_H

#include <pthread.h>
#include <sched.h>

#include "runtime/host_job.h"

typedef struct evener_copiers evener_copiers;

/* The calling thread counts as one of `threads`; the rest run on `cpus`, or if that is NULL on its own, and sleep
 * between runs. `cpus` must outlast them. Makes do with those that it can start. NULL when out of memory. */
evener_copiers *evener_copiers_start(int threads, const cpu_set_t *cpus);
/* NULL is fine. */
void evener_copiers_stop(evener_copiers *copiers);

/* One thread at a time calls these. Jobs are begun in order, and the next begins as soon as a thread is free for it. */

/* The job is not empty. */
void evener_copiers_post(evener_copiers *copiers, const evener_host_job *job);
/* The number of the last job; it wraps around. */
uint32_t evener_copiers_posted(const evener_copiers *copiers);
/* Whether that job and all before it are done. */
bool evener_copiers_are_past(evener_copiers *copiers, uint32_t job);
/* Whether a thread that became free would find nothing to do. */
bool evener_copiers_lack_work(const evener_copiers *copiers);
/* Whether so many others are awake that they need no help from the calling thread. */
bool evener_copiers_are_many(const evener_copiers *copiers);
/* Does a piece of a job, or else lets other threads run. */
void evener_copiers_help(evener_copiers *copiers);
/* Helps until they are past that job. */
void evener_copiers_finish(evener_copiers *copiers, uint32_t job);

/* Starts another thread on the same CPUs. False if it cannot. */
bool evener_copiers_spawn(const evener_copiers *copiers, pthread_t *thread, void *(*run)(void *), void *context);

#endif
