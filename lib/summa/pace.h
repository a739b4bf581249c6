/* Workers that take steps together, and whoever supplies what those need. */
#ifndef EVENER_SUMMA_PACE_H
#define EVENER_SUMMA_PACE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include <evener/status.h>

enum { EVENER_PACE_WORDS = 2 };

typedef struct {
    atomic_ullong *words; /* EVENER_PACE_WORDS + seats, zeroed at first; threads or processes share them */
    size_t seats, steps;
} evener_pace;

/* A worker's part in each step. All seats have a `post`, or none has. With it, nobody posts a step until all have done
 * the one before, nor takes it until all have posted it. The first step is posted before evener_pace_reset. */
typedef struct {
    size_t seat;
    void (*post)(void *context, size_t step);
    evener_status (*take)(void *context, size_t step, evener_error *error);
    void *context;
} evener_stepper;

/* Goes back to the start, where nothing is supplied. Nobody waits for an idle seat. */
void evener_pace_reset(evener_pace pace, size_t seat, bool idle);
/* Takes each step once it is supplied. Returns after the last, or when a seat has failed. */
evener_status evener_pace_follow(evener_pace pace, evener_stepper stepper, evener_error *error);

/* Nobody takes another step. */
void evener_pace_give_up(evener_pace pace);

/* The first `steps` steps have all they need. */
void evener_pace_supply(evener_pace pace, size_t steps);
/* The steps that no seat needs any longer. */
size_t evener_pace_done(evener_pace pace);

#endif
