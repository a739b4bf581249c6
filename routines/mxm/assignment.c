/* Matching the job to its distribution. */
#include "mxm_col.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/hash.h"
#include "base/number.h"
#include "platform/hosts.h"
#include "worker/calibrate.h"

static evener_status check_host(const multiplication *m, evener_error *error)
{
    const char *file = m->arguments.machinefile;
    evener_hosts hosts = {0};
    evener_status status = file ? evener_hosts_read(file, &hosts, error) : EVENER_OK;

    if (file && !status && !evener_hosts_include(&hosts, m->job.host))
        status = evener_fail(error, EVENER_BAD_INPUT, "%s does not list this host", file);
    evener_hosts_free(&hosts);
    return status;
}

static evener_status check_problem(const multiplication *m, evener_error *error)
{
    const evener_distribution *d = &m->distribution;
    const char *file = m->arguments.distribution, *routine = evener_facts_get(&d->facts, "routine");

    if (routine && strcmp(routine, "mxm") != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "%s was made for the routine %s, not mxm", file, routine);
    if (d->side == 0)
        return evener_fail(error, EVENER_BAD_INPUT, "%s has no rectangles; run partitioner with -o N=", file);
    if (d->count != (size_t)m->job.size)
        return evener_fail(error, EVENER_BAD_INPUT, "the job has %d ranks, but %s was made for %zu", m->job.size, file,
                           d->count);

    const struct {
        const char *key, *flag;
        int64_t value;
    } sizes[] = {{"k", "-k", d->k}, {"n", "n=", d->side}, {"N", "N=", evener_divide_up(d->side, evener_max(d->k, 1))}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        int64_t given = sizes[i].value;
        evener_status status = evener_facts_integer(&m->arguments.options, sizes[i].key, 1, INT_MAX, &given, error);
        if (status)
            return status;
        if (given != sizes[i].value)
            return evener_fail(error, EVENER_BAD_INPUT,
                               "%s%" PRId64 ", but %s was made for %s=%" PRId64 "; run partitioner again",
                               sizes[i].flag, given, file, sizes[i].key, sizes[i].value);
    }
    return EVENER_OK;
}

/* The rank must be the kind of device that was measured, and what it says of itself must agree; mem alone may differ.
 * What it leaves unsaid comes from the distribution. */
static evener_status adopt_device(multiplication *m, evener_error *error)
{
    const evener_facts *planned = &m->distribution.parts[m->job.rank].device;
    const char *file = m->arguments.distribution, *backend = evener_facts_get(planned, "backend");
    evener_facts *options = &m->arguments.options;
    const char *chosen = evener_backend_chosen(options, DEFAULT_BACKEND);
    evener_status status = EVENER_OK;

    if (backend && evener_backend_is_gpu(backend) != evener_backend_is_gpu(chosen))
        return evener_fail(error, EVENER_BAD_INPUT, "it would use %s, but %s was made for %s (%s) at this rank",
                           evener_backend_is_gpu(chosen) ? "a GPU" : "the CPU", file,
                           evener_backend_is_gpu(backend) ? "a GPU" : "the CPU", backend);

    /* With what a measured rank had if the distribution names nothing. */
    const struct {
        const char *key, *usual;
    } suboptions[] = {{"backend", NULL}, {"g", evener_backend_is_gpu(chosen) ? "0" : NULL},
                      {"threads", NULL}, {"type", "d"},
                      {"throttle", "0"}, {"mem", NULL},
                      {"node", "0"},     {"arithmetic", "native"}};
    for (size_t i = 0; i < sizeof suboptions / sizeof *suboptions && !status; i++) {
        const char *key = suboptions[i].key;
        const char *given = evener_facts_get(options, key), *wanted = evener_facts_get(planned, key);
        given = given && strcmp(key, "backend") == 0 ? chosen : given;
        wanted = wanted || !backend ? wanted : suboptions[i].usual;
        const bool narrows = wanted && given && strcasecmp(wanted, "auto") == 0 && strcasecmp(given, "native") == 0;
        if (wanted && !given)
            status = evener_facts_set(options, error, key, "%s", wanted);
        else if (wanted && strcasecmp(given, wanted) != 0 && strcmp(key, "mem") != 0 && !narrows)
            status = evener_fail(error, EVENER_BAD_INPUT, "%s=%s, but %s was made for %s=%s at this rank", key, given,
                                 file, key, wanted);
    }
    m->shape = evener_plain_shape(EVENER_D, m->distribution.side, m->distribution.side, m->distribution.side);
    return status ? status : evener_type_of(options, &m->shape.type, error);
}

/* Ranks may come from different builds, and read different files. */
static evener_status check_alike(const multiplication *m, evener_error *error)
{
    const evener_distribution *d = &m->distribution;
    uint64_t layout = (uint64_t)d->side;

    for (const evener_rank_part *part = d->parts; part < d->parts + d->count; part++) {
        layout = evener_hash(layout, &part->count, sizeof part->count);
        layout = evener_hash(layout, part->rectangles, part->count * sizeof *part->rectangles);
    }

    uint64_t first[] = {EVENER_QUEUES_ABI, m->shape.type, layout};
    MPI_Bcast(first, 3, MPI_UINT64_T, 0, m->job.all);
    if (first[0] != EVENER_QUEUES_ABI)
        return evener_fail(error, EVENER_BAD_INPUT, "rank 0 runs another version of Evener; rebuild both");
    if (first[1] != m->shape.type)
        return evener_fail(error, EVENER_BAD_INPUT, "type=%c, but rank 0 has type=%c",
                           evener_type_letter(m->shape.type), evener_type_letter((evener_type)first[1]));
    if (first[2] != layout)
        return evener_fail(error, EVENER_BAD_INPUT, "%s is not the distribution that rank 0 read",
                           m->arguments.distribution);
    return EVENER_OK;
}

static evener_status set_rates(multiplication *m, evener_error *error)
{
    evener_worker *worker = &m->worker;
    evener_status status = evener_rates_load(&m->distribution.parts[m->job.rank].device, &worker->rates, error);

    worker->rates.arithmetic = worker->device.arithmetic;
    /* A distribution from hand-written models has none. */
    if (!status && !evener_rates_suffice(&worker->rates, &worker->device, m->shape.type))
        return evener_calibrate(worker, m->shape.type, 0, error);
    return status;
}

static void name_device(multiplication *m)
{
    const evener_device *device = &m->worker.device;
    char *name = m->outcome.device;
    const size_t room = sizeof m->outcome.device;
    size_t length = (size_t)(evener_device_is_gpu(device)
                                 ? snprintf(name, room, "%s", device->info.name)
                                 : snprintf(name, room, "CPU, %d x %s", device->info.threads, device->backend_name));

    snprintf(m->outcome.host, sizeof m->outcome.host, "%s", m->job.host);
    if (device->throttle > 0)
        snprintf(name + length, room - length, ", slowed on purpose to %g GFLOP/s", device->throttle / 1e9);
}

evener_status assignment_take(multiplication *m, evener_error *error)
{
    MPI_Comm all = m->job.all;
    evener_device *device = &m->worker.device;
    evener_status status;

    if ((status = evener_job_find_file(&m->job, m->arguments.distribution, error)) ||
        (status = evener_job_find_file(&m->job, m->arguments.machinefile, error)))
        return status;
    if (!(status = evener_distribution_read(m->arguments.distribution, &m->distribution, error)) &&
        !(status = check_problem(m, error)) && !(status = check_host(m, error)))
        status = adopt_device(m, error);
    if ((status = evener_agree(all, status, error)) || (status = evener_agree(all, check_alike(m, error), error)) ||
        (status = cluster_form(m, error)) || (status = evener_job_bind(&m->job, &m->arguments.options, error)) ||
        (status = evener_agree(all, evener_device_open(&m->arguments.options, DEFAULT_BACKEND, device, error), error)))
        return status;

    evener_device_share(device, evener_job_sharers(&m->job, device->info.id));
    name_device(m);
    return evener_agree(all, set_rates(m, error), error);
}
