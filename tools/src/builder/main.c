/* builder: measures a routine on every rank's device, and writes a model for each class of device. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "builder/builder.h"
#include "common/mpi_program.h"
#include "common/program.h"

#define GROWTH_PART 0.6    /* of the time, for the first stage */
#define CAUTION (2.0 / 3)  /* of the time left, for one size: its cost is only a prediction */
#define BRIEF_EXECUTE 0.25 /* seconds */

typedef struct {
    builder_settings settings;
    evener_job job;
    builder_member member;
    builder_inventory inventory;
    builder_progress progress;
    builder_team team;
    evener_series series; /* kept up to date on leaders only */
    double start, deadline;
} builder;

typedef bool chooser(const evener_series *series, double seconds, evener_trial *next);

static void record(builder *self, const evener_trial *trial, const evener_error *refusal)
{
    evener_series_record(&self->series, trial);
    progress_send(&self->progress, trial);
    report_trial(self->inventory.mine, evener_now() - self->start, trial, refusal);
}

/* The leader's choice; a size of 0 ends the stage. */
static evener_trial choose(builder *self, chooser *next, double stage_end)
{
    double longest = self->settings.method.longest;
    evener_trial trial;

    while (!team_should_stop(&self->team) &&
           next(&self->series, fmin(stage_end - evener_now(), CAUTION * (self->deadline - evener_now())), &trial)) {
        if (longest == 0 || self->series.count < 2 ||
            evener_series_predict(&self->series, trial.point.d).execute < 4 * longest)
            return trial;
        trial.skip = EVENER_SKIP_SLOW;
        record(self, &trial, NULL);
    }
    return (evener_trial){0};
}

/* What to execute while waiting: a real load, but none that the others would have to wait for in their turn. */
static int64_t filler(const evener_series *series)
{
    size_t at = 0;

    while (at + 1 < series->count && series->trials[at + 1].execute <= BRIEF_EXECUTE)
        at++;
    return series->trials[at].point.d;
}

static evener_status run_stage(builder *self, chooser *next, double stage_end, evener_error *error)
{
    builder_team *team = &self->team;
    evener_status status = EVENER_OK;

    while (!status) {
        evener_trial trial = team->rank ? (evener_trial){0} : choose(self, next, stage_end);
        MPI_Bcast(&trial.point.d, 1, MPI_INT64_T, 0, team->comm);
        if (!trial.point.d)
            break;
        status = team_measure(team, self->deadline, &trial, error);
        if (!status && trial.skip && trial.point.d == self->series.request.least)
            status = evener_fail(error, EVENER_NO_ROOM, "%s; that is the smallest size", error->message);
        /* A failure elsewhere may have cut the repetitions short, and --resume must not inherit such a point. */
        if (!status && !team->rank && !team_should_stop(team))
            record(self, &trial, error);
    }
    if (!team->rank)
        progress_send_end(&self->progress, status || team_should_stop(team));
    int64_t d = filler(&self->series);
    MPI_Bcast(&d, 1, MPI_INT64_T, 0, team->comm);
    return progress_end_stage(&self->progress, team_rest(team, status, d, error), error);
}

/* Every class first grows its sizes. Only then are the speeds known that say where each one's share can land. */
static evener_status measure(builder *self, evener_error *error)
{
    const builder_method *method = &self->settings.method;
    evener_series *led = self->team.rank ? NULL : &self->series;

    self->series.request = method->request;
    /* One execute warms up, and a team waits about one more for its last rank. */
    self->series.executes = method->precision.fewest + 1 + (self->team.size > 1);
    evener_status status =
        memory_find_ceiling(&self->job, self->team.comm, &self->inventory, &self->member, &self->series, error);
    if (status || (status = progress_open(&self->progress, led, error)))
        return status;

    double growth_end = evener_now() + GROWTH_PART * (self->deadline - evener_now());
    if (!method->request.exact && ((status = run_stage(self, evener_series_grow, growth_end, error)) ||
                                   (status = progress_plan_shares(&self->progress, led, error))))
        return status;
    return run_stage(self, evener_series_next, self->deadline, error);
}

static evener_status set_up(builder *self, evener_error *error)
{
    evener_job *job = &self->job;
    evener_status status = member_open(job, &self->settings, &self->member, error);

    if (status || (status = inventory_take(job, &self->settings, &self->member, &self->inventory, error)))
        return status;
    if (!job->rank && !(status = journal_open(&self->settings, &self->inventory, &self->progress.journal, error)))
        report_classes(&self->inventory);
    if ((status = evener_agree(job->all, status, error)) ||
        (status = inventory_add_links(job, &self->settings, &self->inventory, error)))
        return status;
    if (!job->rank)
        report_links(&self->inventory.run);
    if ((status = member_calibrate(job, &self->member, error)))
        return status;
    return inventory_add_rates(job, &self->member, &self->inventory, error);
}

static evener_status build(builder *self, evener_error *error)
{
    self->deadline = self->start + self->settings.method.time_limit;
    self->progress = (builder_progress){.job = &self->job, .inventory = &self->inventory};
    self->team = (builder_team){.method = &self->settings.method, .member = &self->member, .progress = &self->progress};

    evener_status status = set_up(self, error);
    if (!status) {
        if (!(status = team_open(&self->team, error)))
            status = measure(self, error);
        team_close(&self->team);
    }
    if (!self->job.rank) {
        if (!status)
            status = report_finish(&self->inventory, self->progress.all_series, self->settings.method.json, error);
        journal_close(&self->progress.journal, &self->inventory.run, !status);
    }
    if (self->progress.leads)
        MPI_Comm_free(&self->progress.leaders);
    free(self->progress.all_series);
    inventory_free(&self->inventory);
    member_close(&self->member);
    return status;
}

static void wait_for_debugger(builder *self)
{
    evener_error unused;

    if (!self->job.rank) {
        program_say("rank 0 is process %d on %s; press Enter to go on", getpid(), self->job.host);
        getchar();
    }
    evener_agree(self->job.all, EVENER_OK, &unused);
    self->start = evener_now();
}

int main(int argc, char **argv)
{
    static builder self;
    evener_error error;

    self.start = evener_now();
    mpi_program_parse("builder", settings_parse, argc, argv, &self.settings);
    mpi_program_start(&self.job);
    settings_share(&self.job, &self.settings);
    if (self.settings.method.debug)
        wait_for_debugger(&self);

    evener_status status = build(&self, &error);
    evener_facts_free(&self.settings.options);
    return mpi_program_finish(&self.job, status, &error);
}
