/* The ranks of one class, measuring a size together. A team never waits for another one between sizes, and a rank
 * that does wait goes on executing, so that its neighbours are timed under the load of a real job. */
#include "builder/builder.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "measure/timing.h"

static char hang_message[512];

static void end_hung_rank(int signal_number)
{
    (void)signal_number;
    _exit(write(STDERR_FILENO, hang_message, strlen(hang_message)) < 0 ? 2 : EXIT_FAILURE);
}

/* An execute cannot be broken off safely, so one that runs far past -Z ends the job. */
static unsigned patience(const builder_method *method)
{
    return (unsigned)fmin(ceil(10 * method->longest) + 2, 1e9);
}

evener_status team_open(builder_team *team, evener_error *error)
{
    const evener_job *job = team->progress->job;
    const builder_inventory *inventory = team->progress->inventory;
    MPI_Aint bytes = (MPI_Aint)(sizeof(node_signals) + (size_t)inventory->classes * sizeof(atomic_int));
    MPI_Comm mates;
    int unit;

    MPI_Comm_split(job->all, inventory->mine, job->rank, &team->comm);
    MPI_Comm_rank(team->comm, &team->rank);
    MPI_Comm_size(team->comm, &team->size);
    MPI_Comm_split(job->node, inventory->mine, job->rank, &mates);
    MPI_Comm_size(mates, &team->on_node);
    MPI_Comm_free(&mates);

    MPI_Win_allocate_shared(job->node_rank ? 0 : bytes, 1, MPI_INFO_NULL, job->node, &team->signals, &team->window);
    if (job->node_rank)
        MPI_Win_shared_query(team->window, 0, &bytes, &unit, &team->signals);
    else
        memset(team->signals, 0, (size_t)bytes);

    if (team->method->longest > 0)
        signal(SIGALRM, end_hung_rank);
    size_t most = (size_t)team->method->precision.most;
    team->samples = calloc(most, sizeof *team->samples);
    team->pool = calloc(team->rank ? 1 : most * (size_t)team->size, sizeof *team->pool);
    return evener_agree(job->all, team->samples && team->pool ? EVENER_OK : evener_no_memory(error), error);
}

static void release(builder_team *team)
{
    if (team->d)
        evener_work_release(team->member->routine, &team->work);
    team->d = 0;
}

void team_close(builder_team *team)
{
    release(team);
    free(team->samples);
    free(team->pool);
    MPI_Win_free(&team->window);
    MPI_Comm_free(&team->comm);
}

static evener_status prepare(builder_team *team, int64_t d, evener_error *error)
{
    const evener_job *job = team->progress->job;

    release(team);
    snprintf(hang_message, sizeof hang_message,
             "builder: rank %d on %s: d = %" PRId64 " is still running after %u s, and -Z is %g; lower -U\n", job->rank,
             job->host, d, patience(team->method), team->method->longest);
    evener_status status = evener_work_prepare(team->member->routine, team->member->device, d, &team->work, error);
    team->d = status ? 0 : d;
    return status;
}

static evener_status sample(builder_team *team, double *seconds, evener_error *error)
{
    progress_poll(team->progress);
    if (team->method->longest > 0)
        alarm(patience(team->method));
    evener_status status = evener_work_time(team->member->routine, &team->work, seconds, error);
    if (team->method->longest > 0)
        alarm(0);
    return status ? evener_fail(error, status, "executing d = %" PRId64 ": %s", team->d, error->message) : EVENER_OK;
}

static bool too_slow(const builder_team *team, double seconds)
{
    const builder_method *method = team->method;
    double amount = (double)team->d * (team->member->unit_flops > 0 ? team->member->unit_flops : 1);

    return (method->longest > 0 && seconds * (double)team->work.steps > method->longest) ||
           amount < method->slowest * seconds;
}

bool team_should_stop(const builder_team *team)
{
    return team->signals->failed || team->progress->halted;
}

static evener_status keep_busy(builder_team *team, const atomic_int *arrivals, int all, evener_status status,
                               evener_error *error)
{
    while (*arrivals < all) {
        double seconds;
        if (status)
            team->signals->failed = true;
        if (team->d && !team->signals->failed) {
            status = sample(team, &seconds, error);
        } else {
            progress_poll(team->progress);
            evener_sleep(1e-3);
        }
    }
    return status;
}

/* Takes samples up to the goal; those that there is no time for are 0. The last one taken so far is `latest`. */
static evener_status take_batch(builder_team *team, int from, int goal, double deadline, double *latest,
                                evener_error *error)
{
    evener_status status = EVENER_OK;

    memset(&team->samples[from], 0, (size_t)(goal - from) * sizeof *team->samples);
    for (int i = from; i < goal && !status && !team->signals->failed; i++) {
        if (evener_now() + *latest * (double)team->work.steps > deadline)
            break;
        bool was_slow = too_slow(team, *latest);
        status = sample(team, latest, error);
        team->samples[i] = *latest;
        if (was_slow && too_slow(team, *latest))
            break;
    }
    if (team->samples[0] == 0)
        team->samples[0] = *latest;
    return status;
}

/* On the leader: estimates the point from the pool, and gives the next goal, or 0 to stop. */
static int judge(builder_team *team, int goal, double seconds, evener_trial *trial)
{
    const evener_precision *precision = &team->method->precision;
    size_t all = (size_t)goal * (size_t)team->size, count = 0;

    for (size_t i = 0; i < all; i++)
        if (team->pool[i] > 0)
            team->pool[count++] = team->pool[i];
    trial->point = evener_estimate(team->d, team->pool, count, precision->confidence);
    trial->execute = trial->point.time * (double)team->work.steps;
    trial->skip = too_slow(team, trial->point.time) ? EVENER_SKIP_SLOW : EVENER_NOT_SKIPPED;
    if (trial->skip || count < all || evener_enough(precision, trial->point, goal, seconds))
        return 0;

    int64_t in_time = (int64_t)fmin((precision->seconds - seconds) / trial->execute, goal);
    return (int)evener_min(goal + 1 + in_time / 2, precision->most);
}

static evener_status repeat(builder_team *team, double deadline, evener_trial *trial, evener_error *error)
{
    atomic_int *arrivals = &team->signals->batches[team->progress->inventory->mine];
    double latest = 0;
    evener_status status = sample(team, &latest, error);
    double start = evener_now();

    for (int taken = 0, goal = (int)team->method->precision.fewest; goal;) {
        if (!status)
            status = take_batch(team, taken, goal, deadline, &latest, error);
        ++*arrivals;
        status = keep_busy(team, arrivals, ++team->batches * team->on_node, status, error);
        if ((status = evener_agree(team->comm, status, error)))
            return status;

        MPI_Gather(team->samples, goal, MPI_DOUBLE, team->pool, goal, MPI_DOUBLE, 0, team->comm);
        taken = goal;
        if (!team->rank)
            goal = judge(team, goal, evener_now() - start, trial);
        MPI_Bcast(&goal, 1, MPI_INT, 0, team->comm);
    }
    MPI_Bcast(trial, sizeof *trial, MPI_BYTE, 0, team->comm);
    if (trial->skip)
        evener_describe(error, "rank %d on %s: d = %" PRId64 " takes %.3g s, which is slower than -z or -Z allows",
                        team->progress->job->rank, team->progress->job->host, team->d, trial->execute);
    return EVENER_OK;
}

evener_status team_measure(builder_team *team, double deadline, evener_trial *trial, evener_error *error)
{
    double start = evener_now();
    evener_status status = evener_agree(team->comm, prepare(team, trial->point.d, error), error);

    trial->prepare = evener_now() - start;
    if (status != EVENER_NO_ROOM)
        return status ? status : repeat(team, deadline, trial, error);
    release(team);
    trial->skip = EVENER_SKIP_REFUSED;
    return EVENER_OK;
}

evener_status team_rest(builder_team *team, evener_status status, int64_t d, evener_error *error)
{
    int all = ++team->stages * team->progress->job->node_size;

    if (++team->signals->stages < all && !status && d && (!team->d || team->d > d))
        status = prepare(team, d, error);
    return keep_busy(team, &team->signals->stages, all, status, error);
}
