/* Rank 0's record of every class's series. The classes work independently, and their leaders send it each trial. */
#ifndef EVENER_BUILDER_PROGRESS_H
#define EVENER_BUILDER_PROGRESS_H

#include "builder/journal.h"

/* Set the first two and zero the rest. */
typedef struct {
    const evener_job *job;
    const builder_inventory *inventory;
    bool leads;
    bool halted; /* on leaders: rank 0 has ended this stage, which it does early after a failure anywhere */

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

#endif
