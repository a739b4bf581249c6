/* Workers that take steps together, and whoever supplies what those need. */
#ifndef EVENER_SUMMA_LOOP_H
#define EVENER_SUMMA_LOOP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include <evener/status.h>

enum { EVENER_SUMMA_WORDS = 2 };

typedef struct {
    atomic_ullong *words; /* EVENER_SUMMA_WORDS + workers, zeroed at first; threads or processes share them */
    size_t workers, steps;
} evener_summa;

/* A worker's part in each step. All workers have a `post`, or none has. With it, nobody posts a step until all have
 * done the one before, nor takes it until all have posted it. The first step is posted before evener_summa_reset. */
typedef struct {
    size_t index;
    void (*post)(void *context, size_t step);
    evener_status (*multiply)(void *context, size_t step, evener_error *error);
    void *context;
} evener_summa_worker;

/* Goes back to the start, where nothing is supplied. Nobody waits for an idle worker. */
void evener_summa_reset(evener_summa summa, size_t worker, bool idle);
/* Takes each step once it is supplied. Returns after the last, or when a worker has failed. */
evener_status evener_summa_work(evener_summa summa, evener_summa_worker loop, evener_error *error);

/* Nobody takes another step. */
void evener_summa_give_up(evener_summa summa);

/* The first `steps` steps have all they need. */
void evener_summa_supply(evener_summa summa, size_t steps);
/* The steps that no worker needs any longer. */
size_t evener_summa_done(evener_summa summa);

#endif
