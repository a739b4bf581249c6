/* The decisions of load balancing and of partial models, with no MPI. Devices hold consecutive ranges of units. */
#ifndef EVENER_PARTITION_BALANCE_H
#define EVENER_PARTITION_BALANCE_H

#include <evener/partition.h>

#include "partition/history.h"

typedef struct {
    /* The caller sets these: shares and limits after evener_balance_open, the rest at any time. */
    int64_t *shares, *limits;
    double tolerance;    /* a relative change in the times that is not worth a move */
    int64_t iterations;  /* how many the job will run; 0 if unknown */
    double unit_seconds; /* the cost of moving a unit, until a move has been timed */

    size_t devices;
    evener_history *histories;
    const evener_curve **curves;
    int64_t *proposal;

    int64_t steps, last_move; /* iterations so far, and the one after which the shares last changed */
    int64_t traffic;          /* that of the last move */
    double last_change;       /* what it promised */
    evener_model costs;       /* seconds against traffic */

    const evener_history *retested; /* NULL unless the shares are a retest's */
    int64_t *before;                /* the shares that it replaced */

    int rounds; /* of partial models; 0 starts them afresh */
    int64_t *best;
    double best_time;
} evener_balance;

/* Close it even if this fails. */
evener_status evener_balance_open(evener_balance *balance, size_t devices, evener_error *error);
void evener_balance_close(evener_balance *balance);

/* Takes each device's time for one iteration on its share, and changes the shares if that pays. */
evener_status evener_balance_step(evener_balance *balance, const double times[], evener_error *error);
/* Takes the time that the last change of shares cost. */
evener_status evener_balance_moved(evener_balance *balance, double seconds, evener_error *error);

/* Takes a sound time for each device on its share, or INFINITY where the share did not fit, and the times'
 * relative standard error. Sets the shares to measure next or, with *done, the best that were measured. */
evener_status evener_partial_step(evener_balance *balance, const double times[], double noise, bool *done,
                                  evener_error *error);

typedef struct {
    double longest; /* of the times for the present shares */
    double gain;    /* seconds by which that falls */
    double change;  /* the larger of the gain and the mean change in a device's time, over the longest time */
} evener_prospect;

/* Fills balance->proposal with the best shares by the histories. */
evener_status evener_balance_propose(evener_balance *balance, evener_prospect *prospect, evener_error *error);

#endif
