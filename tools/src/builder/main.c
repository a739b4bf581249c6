/* builder: measures a routine on every rank's device, and writes a model for each class of device. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "builder/report.h"
#include "builder/room.h"
#include "common/mpi_program.h"
#include "common/program.h"

#define GROWTH_PART 0.6    /* of the time, for the first stage */
#define CAUTION (2.0 / 3)  /* of the time left, for one size: its cost is only a prediction */
#define BRIEF_EXECUTE 0.25 /* seconds */

typedef struct {
    builder_settings settings;
    evener_job job;
    builder_member member;
    builder_census census;
    builder_ledger ledger;
    builder_team team;
    evener_survey survey; /* kept up to date on leaders only */
    double start, deadline;
} builder;

typedef bool chooser(const evener_survey *survey, double seconds, evener_trial *next);

static void record(builder *self, const evener_trial *trial, const evener_error *refusal)
{
    evener_survey_record(&self->survey, trial);
    ledger_post(&self->ledger, trial);
    report_trial(self->census.mine, evener_now() - self->start, trial, refusal);
}

/* The leader's choice; a size of 0 ends the stage. */
static evener_trial choose(builder *self, chooser *next, double stage_end)
{
    double longest = self->settings.method.longest;
    evener_trial trial;

    while (!team_should_stop(&self->team) &&
           next(&self->survey, fmin(stage_end - evener_now(), CAUTION * (self->deadline - evener_now())), &trial)) {
        if (longest == 0 || self->survey.count < 2 ||
            evener_survey_predict(&self->survey, trial.point.d).execute < 4 * longest)
            return trial;
        trial.bar = EVENER_BAR_SLOW;
        record(self, &trial, NULL);
    }
    return (evener_trial){0};
}

/* What to execute while waiting: a real load, but none that the others would have to wait for in their turn. */
static int64_t filler(const evener_survey *survey)
{
    size_t at = 0;

    while (at + 1 < survey->count && survey->trials[at + 1].execute <= BRIEF_EXECUTE)
        at++;
    return survey->trials[at].point.d;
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
        if (!status && trial.bar && trial.point.d == self->survey.request.least)
            status = evener_fail(error, EVENER_NO_ROOM, "%s; that is the smallest size", error->message);
        /* A failure elsewhere may have cut the repetitions short, and --resume must not inherit such a point. */
        if (!status && !team->rank && !team_should_stop(team))
            record(self, &trial, error);
    }
    if (!team->rank)
        ledger_post_end(&self->ledger, status || team_should_stop(team));
    int64_t d = filler(&self->survey);
    MPI_Bcast(&d, 1, MPI_INT64_T, 0, team->comm);
    return ledger_end_stage(&self->ledger, team_rest(team, status, d, error), error);
}

/* Every class first grows its sizes. Only then are the speeds known that say where each one's share can land. */
static evener_status measure(builder *self, evener_error *error)
{
    const builder_method *method = &self->settings.method;
    evener_survey *led = self->team.rank ? NULL : &self->survey;

    self->survey.request = method->request;
    /* One execute warms up, and a team waits about one more for its last rank. */
    self->survey.executes = method->precision.fewest + 1 + (self->team.size > 1);
    evener_status status = room_find(&self->job, self->team.comm, &self->census, &self->member, &self->survey, error);
    if (status || (status = ledger_open(&self->ledger, led, error)))
        return status;

    double growth_end = evener_now() + GROWTH_PART * (self->deadline - evener_now());
    if (!method->request.exact && ((status = run_stage(self, evener_survey_grow, growth_end, error)) ||
                                   (status = ledger_plan_shares(&self->ledger, led, error))))
        return status;
    return run_stage(self, evener_survey_next, self->deadline, error);
}

static evener_status set_up(builder *self, evener_error *error)
{
    evener_job *job = &self->job;
    evener_status status = member_open(job, &self->settings, &self->member, error);

    if (status || (status = census_take(job, &self->settings, &self->member, &self->census, error)))
        return status;
    if (!job->rank && !(status = journal_open(&self->settings, &self->census, &self->ledger.journal, error)))
        report_classes(&self->census);
    if ((status = evener_agree(job->all, status, error)) ||
        (status = census_add_links(job, &self->settings, &self->census, error)))
        return status;
    if (!job->rank)
        report_links(&self->census.run);
    if ((status = member_calibrate(job, &self->member, error)))
        return status;
    return census_add_rates(job, &self->member, &self->census, error);
}

static evener_status build(builder *self, evener_error *error)
{
    self->deadline = self->start + self->settings.method.time_limit;
    self->ledger = (builder_ledger){.job = &self->job, .census = &self->census};
    self->team = (builder_team){.method = &self->settings.method, .member = &self->member, .ledger = &self->ledger};

    evener_status status = set_up(self, error);
    if (!status) {
        if (!(status = team_open(&self->team, error)))
            status = measure(self, error);
        team_close(&self->team);
    }
    if (!self->job.rank) {
        if (!status)
            status = report_finish(&self->census, self->ledger.surveys, self->settings.method.json, error);
        journal_close(&self->ledger.journal, &self->census.run, !status);
    }
    free(self->ledger.surveys);
    census_free(&self->census);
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
    settings_parse(argc, argv, &self.settings);
    mpi_program_start(&self.job);
    settings_share(&self.job, &self.settings);
    if (self.settings.method.debug)
        wait_for_debugger(&self);

    evener_status status = build(&self, &error);
    evener_facts_free(&self.settings.options);
    return mpi_program_finish(&self.job, status, &error);
}
