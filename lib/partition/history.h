/* What a running job has learnt of one device: a few sizes and their times, kept true as the device changes. */
#ifndef EVENER_PARTITION_HISTORY_H
#define EVENER_PARTITION_HISTORY_H

#include <stdbool.h>

#include <evener/model.h>

#define EVENER_SHORTEST 1e-9 /* stands for a time too short for the clock */
enum { EVENER_MARKS = 12, EVENER_WINDOW = 15 };

typedef struct {
    int64_t d;
    double time;
    int64_t visit; /* when it was set */
} evener_mark;

/* Starts zeroed. */
typedef struct {
    size_t count;
    evener_mark marks[EVENER_MARKS + 1]; /* rising in both d and time */
    int64_t visits;
    int64_t too_many; /* the least share that did not fit in memory; 0 for none */
    int64_t doubted;  /* a size forgotten to test a cliff; until it proves to be on none, cliffs are believed */

    int64_t share;                /* the size being watched */
    size_t samples;               /* times accepted at that size */
    double window[EVENER_WINDOW]; /* the latest of them */
    double latest;                /* the last time seen there, accepted or not */
    bool waiting;                 /* it was a surprise, and awaits a second */
    double noise;                 /* the relative standard deviation of one time */
    int64_t pairs;                /* of successive times behind that figure */

    int64_t held;   /* iterations for which old times have kept work from the device */
    int retests;    /* since one last proved those times wrong */
    bool retesting; /* the next time is one */

    evener_curve *curve; /* after evener_history_fit */
} evener_history;

/* Records a time that is already known to be sound. */
void evener_history_add(evener_history *history, int64_t d, double time);
/* Records one iteration's time, which may be a spike. */
void evener_history_watch(evener_history *history, int64_t d, double time);
/* The least size whose old time keeps the device from more than `share`: 1 if it has no work, else the first past a
 * cliff. 0 if there is none. */
int64_t evener_history_barrier(const evener_history *history, int64_t share);
/* The next time that is watched retests a barrier. If it is much shorter than expected, the old times are forgotten. */
void evener_history_retest(evener_history *history);
/* Brings the curve up to date. The history has at least one mark. */
evener_status evener_history_fit(evener_history *history, evener_error *error);

#endif
