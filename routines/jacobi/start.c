/* From the command line to the first iteration. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/options.h"
#include "partition/distribution.h"
#include "platform/memory.h"
#include "solver.h"

enum { DEFAULT_ITERATIONS = 250 };
#define MOVE_RATE 2e9 /* bytes a second, until a move has been timed */

/* Sets this rank's rows, and n if the suboptions do not. */
static evener_status read_share(const evener_job *job, jacobi_request *request, int64_t *count, evener_error *error)
{
    const char *path = request->distribution;
    evener_distribution distribution = {0};
    evener_status status = evener_distribution_read(path, &distribution, error);
    const char *routine = evener_facts_get(&distribution.facts, "routine");
    int64_t n = distribution.units;

    if (!status)
        status = evener_facts_integer(&request->options, "n", 1, INT64_MAX, &n, error);
    if (!status && routine && strcmp(routine, evener_routine_table.name) != 0)
        status = evener_fail(error, EVENER_BAD_INPUT, "%s was made for the routine %s, not jacobi", path, routine);
    if (!status && distribution.count != (size_t)job->size)
        status = evener_fail(error, EVENER_BAD_INPUT, "%s was made for %zu ranks, and the job has %d", path,
                             distribution.count, job->size);
    if (!status && n != distribution.units)
        status = evener_fail(error, EVENER_BAD_INPUT,
                             "n=%" PRId64 ", but %s shares %" PRId64 " rows; run partitioner "
                             "with -D%" PRId64,
                             n, path, distribution.units, n);
    if (!status) {
        *count = distribution.parts[job->rank].d;
        status = evener_facts_set(&request->options, error, "n", "%" PRId64, n);
    }
    evener_distribution_free(&distribution);
    return status;
}

static evener_status check_agreement(const jacobi_solver *solver, const jacobi_request *request, evener_error *error)
{
    int64_t mine[] = {solver->rows.n, request->distribution != NULL}, first[] = {mine[0], mine[1]};

    MPI_Bcast(first, 2, MPI_INT64_T, 0, solver->job.all);
    if (mine[1] != first[1])
        return evener_fail(error, EVENER_BAD_INPUT, "give -p to every rank or to none");
    if (mine[0] != first[0])
        return evener_fail(error, EVENER_BAD_INPUT, "n=%" PRId64 ", but rank 0 has n=%" PRId64, mine[0], first[0]);
    return EVENER_OK;
}

/* A host that cannot hold the whole matrix divides its spare memory evenly between its ranks, as their limits. */
static evener_status set_limit(const jacobi_solver *solver, evener_balance_settings *settings, evener_error *error)
{
    int64_t pitch = solver->rows.pitch, bytes = settings->count * pitch, available = evener_host_memory().available;

    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_INT64_T, MPI_SUM, solver->job.node);
    if (bytes > available)
        return evener_fail(error, EVENER_NO_ROOM, "this host's rows need %s of memory, and %s is free",
                           evener_bytes_label((double)bytes).text, evener_bytes_label((double)available).text);
    if (solver->rows.n * pitch > available)
        settings->limit = evener_max(1, settings->count + (available - bytes) / pitch / solver->job.node_size);
    return EVENER_OK;
}

static evener_status open_device(jacobi_solver *solver, jacobi_request *request, int64_t *count, evener_error *error)
{
    evener_job *job = &solver->job;
    evener_status status = evener_job_find_file(job, request->distribution, error);

    if (!status)
        status = evener_options_check(&request->options, evener_routine_table.options, error);
    if (!status && request->distribution)
        status = read_share(job, request, count, error);
    if ((status = evener_agree(job->all, status, error)) || (status = evener_job_bind(job, &request->options, error)) ||
        (status = evener_agree(job->all, jacobi_open(&request->options, &solver->rows, error), error)))
        return status;

    evener_device_share(&solver->rows.device, evener_job_sharers(job, solver->rows.device.info.id));
    if (!request->distribution)
        *count = solver->rows.n / job->size + (job->rank < solver->rows.n % job->size);
    return evener_agree(job->all, check_agreement(solver, request, error), error);
}

static evener_status introduce(jacobi_solver *solver, const jacobi_request *request, evener_error *error)
{
    const evener_job *job = &solver->job;
    const evener_device *device = &solver->rows.device;
    jacobi_identity me = {.slow_from = request->slow_from};
    evener_status status = EVENER_OK;

    snprintf(me.host, sizeof me.host, "%.63s", job->host);
    if (evener_device_is_gpu(device))
        snprintf(me.device, sizeof me.device, "%s", device->info.name);
    else
        snprintf(me.device, sizeof me.device, "%s x %d", device->backend_name, device->info.threads);
    if (device->throttle > 0)
        snprintf(strchr(me.device, '\0'), sizeof me.device - strlen(me.device), ", throttled on purpose");

    if (job->rank == 0 &&
        !(solver->records = calloc((size_t)(job->size * request->all.iterations), sizeof *solver->records)))
        status = evener_no_memory(error);
    solver->ranks = evener_gather(job->all, &me, sizeof me, &status, error);
    return status;
}

static evener_status measure(jacobi_solver *solver, evener_error *error)
{
    evener_model model = {0};
    double start = evener_now();
    evener_status status =
        evener_balancer_measure_routine(solver->balancer, &evener_routine_table, &solver->rows, &model, error);

    solver->measure_seconds = evener_now() - start;
    solver->measured_sizes = (int64_t)model.count;
    MPI_Allreduce(MPI_IN_PLACE, &solver->measured_sizes, 1, MPI_INT64_T, MPI_MAX, solver->job.all);
    evener_model_free(&model);
    return status;
}

evener_status jacobi_start(jacobi_solver *solver, jacobi_request *request, evener_error *error)
{
    MPI_Comm all = solver->job.all;
    evener_balance_settings settings = {0};
    evener_status status;

    MPI_Allreduce(MPI_IN_PLACE, &request->all, sizeof request->all / sizeof(int64_t), MPI_INT64_T, MPI_MAX, all);
    if (!request->all.iterations)
        request->all.iterations = DEFAULT_ITERATIONS;
    if ((status = open_device(solver, request, &settings.count, error)) ||
        (status = evener_agree(all, set_limit(solver, &settings, error), error)) ||
        (status = introduce(solver, request, error)))
        return status;

    settings.iterations = request->all.iterations;
    settings.unit_seconds = (double)solver->rows.pitch / MOVE_RATE;
    if ((status = evener_balancer_open(all, &settings, &solver->balancer, error)) ||
        (request->all.partial && (status = measure(solver, error))))
        return status;

    const evener_shares *shares = evener_balancer_shares(solver->balancer);
    return evener_agree(all, jacobi_make(&solver->rows, shares->first, shares->count, error), error);
}
