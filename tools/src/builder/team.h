/* The ranks of one class, measuring a size together. A team never waits for another one between sizes, and a rank
 * that does wait goes on executing, so that its neighbours are timed under the load of a real job. */
#ifndef EVENER_BUILDER_TEAM_H
#define EVENER_BUILDER_TEAM_H

#include <stdatomic.h>

#include "builder/progress.h"

/* In memory that a node's ranks share. An MPI barrier advances only between executes, and would take several. */
typedef struct {
    atomic_int failed, stages;
    atomic_int batches[]; /* for each class; like `stages`, the arrivals so far */
} node_signals;

/* Set the first three and zero the rest. */
typedef struct {
    const builder_method *method;
    const builder_member *member;
    builder_progress *progress;

    MPI_Comm comm;
    int rank, size, on_node;
    MPI_Win window;
    node_signals *signals;
    int batches, stages; /* those that this rank has ended */
    int64_t d;           /* the size of `work`; 0 for none */
    evener_work work;
    double *samples, *pool;
} builder_team;

/* Collective over the job. The status is agreed, and the team has to be closed whatever it is. */
evener_status team_open(builder_team *team, evener_error *error);
void team_close(builder_team *team);

/* Collective over the team, with an agreed status. Measures the size in `trial`, and fills in the rest. Repetition
 * stops at the deadline. If the trial is skipped, `error` says why. */
evener_status team_measure(builder_team *team, double deadline, evener_trial *trial, evener_error *error);

/* For leaders: whether measuring is known to have failed anywhere. */
bool team_should_stop(const builder_team *team);

/* Ends a stage with `status`, and executes at most d units over and over until the node's other ranks have too. */
evener_status team_rest(builder_team *team, evener_status status, int64_t d, evener_error *error);

#endif
