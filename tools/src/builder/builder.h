/* The parts of the program `builder`. */
#ifndef EVENER_BUILDER_BUILDER_H
#define EVENER_BUILDER_BUILDER_H

#include <stdatomic.h>

#include <evener/routine.h>

#include "base/array.h"
#include "base/number.h"
#include "measure/samples.h"
#include "measure/series.h"
#include "model/run.h"
#include "mpi/job.h"

/* Plain data. All ranks follow rank 0's, apart from request.least and request.most. */
typedef struct {
    evener_size_request request;
    evener_precision precision;
    double slowest, longest; /* -z and -Z; 0 for none */
    double time_limit;       /* infinite for none */
    bool resume, json, debug;
} builder_method;

typedef struct {
    const char *library, *folder;
    evener_facts options;
    builder_method method;
    bool sets_method; /* this rank was given a flag on which rank 0 decides */
} builder_settings;

/* For mpi_program_parse; `input` is a builder_settings. */
void settings_parse(int argc, char **argv, void *input);

/* Collective. Takes rank 0's method, with a warning if another rank was told to measure otherwise. */
void settings_share(const evener_job *job, builder_settings *settings);

/* The flags that decide what is measured and how well, apart from -L, -U and the times allowed. */
evener_label settings_flags(const builder_method *method);

/* Starts zeroed. */
typedef struct {
    const evener_routine *routine;
    void *device;
    bool opened;
    int sharers;
    evener_facts facts; /* ranks whose facts are equal form a class */
    evener_facts rates, command;
    double unit_flops, unit_bytes; /* 0 if unknown */
    int64_t limit;
} builder_member;

/* Collective, with agreed statuses. The first binds the process, then loads the routine and opens its device. */
evener_status member_open(evener_job *job, builder_settings *settings, builder_member *member, evener_error *error);
evener_status member_calibrate(const evener_job *job, builder_member *member, evener_error *error);
void member_close(builder_member *member);

/* The bytes of host memory that d units take while they are measured. */
double member_memory(const builder_member *member, int64_t d);

/* Starts zeroed. Classes are numbered in the order of their lowest ranks, which lead them. */
typedef struct {
    int classes, mine;

    /* On rank 0 only. */
    evener_run run;
    int *class_of;          /* for each rank */
    int *leaders, *members; /* for each class */
    evener_facts *facts;    /* for each class, those of its model */
    evener_pool pool;
} builder_inventory;

/* Collective, with agreed statuses. The first refuses ranks whose units of work differ. */
evener_status inventory_take(const evener_job *job, const builder_settings *settings, const builder_member *member,
                             builder_inventory *inventory, evener_error *error);
/* Times the network, and gives each rank in the run its node's link. */
evener_status inventory_add_links(const evener_job *job, const builder_settings *settings, builder_inventory *inventory,
                                  evener_error *error);
/* Adds to each class's facts the medians of its ranks' rates. */
evener_status inventory_add_rates(const evener_job *job, const builder_member *member, builder_inventory *inventory,
                                  evener_error *error);
void inventory_free(builder_inventory *inventory);

/* Collective, with an agreed status. Sets the series' ceiling and its reason, alike on all the ranks of `team`, from
 * its request. Fails if the smallest size does not fit, or any size of an exact request. */
evener_status memory_find_ceiling(const evener_job *job, MPI_Comm team, const builder_inventory *inventory,
                                  const builder_member *member, evener_series *series, evener_error *error);

/* The run's folder while it is unfinished, with a journal of the trials from which --resume goes on. Rank 0 only. */

/* Starts zeroed. */
typedef struct {
    FILE *stream;
    char path[PATH_MAX];
    size_t trials;
    bool is_new;
} builder_journal;

/* Sets inventory->run.folder to a new run's, or with --resume to the interrupted one's if that had the same classes. */
evener_status journal_open(const builder_settings *settings, builder_inventory *inventory, builder_journal *journal,
                           evener_error *error);
/* Records the earlier trials in the series of each class. */
void journal_replay(builder_journal *journal, evener_series all_series[], int classes);
evener_status journal_add(builder_journal *journal, int class_id, const evener_trial *trial, evener_error *error);
/* A complete run loses its journal. A new one in which nothing was measured is removed. */
void journal_close(builder_journal *journal, const evener_run *run, bool complete);

/* Set the first two and zero the rest. */
typedef struct {
    const evener_job *job;
    const builder_inventory *inventory;
    bool leads;
    MPI_Comm leaders; /* on leaders, whose ranks in it are their classes */
    bool halted;      /* on leaders: rank 0 has ended this stage, which it does early after a failure anywhere */

    /* On rank 0 only. */
    builder_journal journal;
    evener_series *all_series; /* for each class */
    int resting;               /* classes that have ended this stage */
    evener_status status;      /* the journal's first failure */
    evener_error error;
} builder_progress;

/* Collective, with agreed statuses. `series` is a leader's own, and NULL on other ranks. The first adds to it the
 * trials of an interrupted run, and the second the sizes where its class's shares can land. */
evener_status progress_open(builder_progress *progress, evener_series *series, evener_error *error);
evener_status progress_plan_shares(builder_progress *progress, evener_series *series, evener_error *error);

/* For leaders: a trial, and the end of the class's stage. */
void progress_send(builder_progress *progress, const evener_trial *trial);
void progress_send_end(builder_progress *progress, bool failed);
/* Rank 0 records what has been sent, and the other leaders learn whether to halt. */
void progress_poll(builder_progress *progress);
/* Collective. Waits for all classes to end the stage, and agrees on `status` and the journal's. */
evener_status progress_end_stage(builder_progress *progress, evener_status status, evener_error *error);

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

/* On rank 0: the classes, with a warning for each that is crowded. */
void report_classes(const builder_inventory *inventory);
/* The slowest and the fastest, if the network was timed. */
void report_links(const evener_run *run);
/* On a leader: one line of progress. `refusal` is the routine's reason, if it refused the size. */
void report_trial(int class_id, double elapsed, const evener_trial *trial, const evener_error *refusal);
/* On rank 0: writes the models, completes the run and prints the result. */
evener_status report_finish(builder_inventory *inventory, const evener_series all_series[], bool json,
                            evener_error *error);

#endif
