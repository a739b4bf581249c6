/* Rank 0's record of every class's series. The classes work independently, and their leaders send it each trial. */
#include "builder/builder.h"

#include <stdlib.h>

#include "base/clock.h"

enum { TRIAL, END, FAILURE, HALT };

static void hand_back(const builder_progress *progress, evener_series *series)
{
    if (series)
        MPI_Scatter(progress->all_series, sizeof *series, MPI_BYTE, series, sizeof *series, MPI_BYTE, 0,
                    progress->leaders);
}

evener_status progress_open(builder_progress *progress, evener_series *series, evener_error *error)
{
    const evener_job *job = progress->job;

    progress->leads = series != NULL;
    MPI_Comm_split(job->all, series ? 0 : MPI_UNDEFINED, job->rank, &progress->leaders);
    progress->all_series =
        job->rank ? NULL : calloc((size_t)progress->inventory->classes, sizeof *progress->all_series);
    evener_status status =
        evener_agree(job->all, job->rank || progress->all_series ? EVENER_OK : evener_no_memory(error), error);
    if (status)
        return status;

    if (series)
        MPI_Gather(series, sizeof *series, MPI_BYTE, progress->all_series, sizeof *series, MPI_BYTE, 0,
                   progress->leaders);
    if (progress->all_series)
        journal_replay(&progress->journal, progress->all_series, progress->inventory->classes);
    hand_back(progress, series);
    return EVENER_OK;
}

evener_status progress_plan_shares(builder_progress *progress, evener_series *series, evener_error *error)
{
    const builder_inventory *inventory = progress->inventory;
    evener_status status = EVENER_OK;

    if (progress->all_series)
        status = evener_series_shares(progress->all_series, inventory->members, (size_t)inventory->classes, error);
    if (!(status = evener_agree(progress->job->all, status, error)))
        hand_back(progress, series);
    return status;
}

/* On rank 0. Each other leader gets one such message in each stage. */
static void halt(builder_progress *progress)
{
    for (int class_id = 1; class_id < progress->inventory->classes && !progress->halted; class_id++)
        MPI_Send(NULL, 0, MPI_BYTE, class_id, HALT, progress->leaders);
    progress->halted = true;
}

static void enter(builder_progress *progress, int class_id, int kind, const evener_trial *trial)
{
    if (kind == TRIAL) {
        evener_series_record(&progress->all_series[class_id], trial);
        if (!progress->status)
            progress->status = journal_add(&progress->journal, class_id, trial, &progress->error);
    } else {
        progress->resting++;
    }
    if (kind == FAILURE || progress->status || progress->resting == progress->inventory->classes)
        halt(progress);
}

/* Every MPI sends messages this short without waiting for their receiver. */
static void post(builder_progress *progress, int kind, const evener_trial *trial)
{
    if (progress->all_series)
        enter(progress, 0, kind, trial);
    else
        MPI_Send(trial, sizeof *trial, MPI_BYTE, 0, kind, progress->leaders);
}

void progress_send(builder_progress *progress, const evener_trial *trial)
{
    post(progress, TRIAL, trial);
}

void progress_send_end(builder_progress *progress, bool failed)
{
    post(progress, failed ? FAILURE : END, &(evener_trial){0});
}

void progress_poll(builder_progress *progress)
{
    while (progress->leads) {
        evener_trial trial;
        MPI_Status from;
        int waiting;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, progress->leaders, &waiting, &from);
        if (!waiting)
            return;
        MPI_Recv(&trial, sizeof trial, MPI_BYTE, from.MPI_SOURCE, from.MPI_TAG, progress->leaders, MPI_STATUS_IGNORE);
        if (progress->all_series)
            enter(progress, from.MPI_SOURCE, from.MPI_TAG, &trial);
        else
            progress->halted = true;
    }
}

evener_status progress_end_stage(builder_progress *progress, evener_status status, evener_error *error)
{
    for (;
         progress->all_series ? progress->resting < progress->inventory->classes : progress->leads && !progress->halted;
         evener_sleep(1e-3))
        progress_poll(progress);
    progress->resting = 0;
    progress->halted = false;
    if (!status && (status = progress->status))
        *error = progress->error;
    return evener_agree(progress->job->all, status, error);
}
