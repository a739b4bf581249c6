/* Opening a rank's handle: its share of the host's cores, memory and GPUs. */
#include "mpi/distributed.h"

#include <hwloc/glibc-sched.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "device/gpus.h"
#include "engine/grant.h"
#include "mpi/job.h"
#include "platform/machine.h"
#include "platform/memory.h"

enum { LARGEST_MESSAGE = 4 << 20 };

const char *const evener_kept_names[] = {"auto", "c", "gpu", "none", "a", "b", NULL};

static double engine_predict(const evener_distributed *h, const evener_shape *shape)
{
    evener_error ignored;
    double seconds;

    return evener_engine_predict(h->engine, shape, &seconds, &ignored) ? INFINITY : seconds;
}

evener_distributed evener_distributed_planner(evener_engine *engine, int threads, int64_t budget)
{
    return (evener_distributed){engine, .threads = threads, .budget = budget, .predict = engine_predict,
                                .predicts_all = true};
}

/* Collective. Sharers see the same GPUs and ask for the same. Where the host has ranks outside the job too, only the
 * launcher knows them all. */
static evener_range place_among_sharers(const evener_job *job, const evener_facts *options)
{
    const char *list = evener_listed_gpus(options);
    const evener_range place = evener_job_alike(job, evener_hash_text(evener_visible_gpus_hash(), list));

    return !list && evener_launched_place().count > job->node_size ? (evener_range){0} : place;
}

/* Collective. Ranks with the same binding divide it. */
static int64_t own_cores(const evener_job *job)
{
    evener_machine machine;
    cpu_set_t cpus = {0};

    if (!evener_machine_open(&machine, false, &(evener_error){0}))
        hwloc_cpuset_to_glibc_sched_affinity(machine.topology, machine.allowed, &cpus, sizeof cpus);

    const int64_t bound = CPU_COUNT(&cpus) / evener_job_alike(job, evener_hash(0, &cpus, sizeof cpus)).count;
    const int64_t most = evener_launched_place().count > job->node_size && machine.allowed
                             ? evener_granted_cores(&machine)
                             : machine.quota / job->node_size;
    evener_machine_close(&machine);
    return evener_max(evener_min(bound, most), 1);
}

/* The host's ranks outside the communicator have buffers too, as when a program has many small grids. */
static int64_t own_memory(const evener_job *job)
{
    return evener_host_memory().available / 4 / evener_max(job->node_size, evener_launched_place().count);
}

static evener_status fill(evener_distributed *h, const evener_job *job, evener_range place, int64_t threads,
                          evener_facts *options, evener_error *error)
{
    int64_t message = LARGEST_MESSAGE, bandwidth = 0;
    int kept, unshared;
    evener_status status;

    *h = (evener_distributed){.leads = job->node_rank == 0, .budget = own_memory(job), .predict = engine_predict};
    if ((status = evener_facts_bytes(options, "buffers", &h->budget, error)) ||
        (status = evener_facts_bytes(options, "message", &message, error)) ||
        (status = evener_facts_bytes(options, "bandwidth", &bandwidth, error)) ||
        (status = evener_options_choice(options, "keep", evener_kept_names, &kept, error)) ||
        (status =
             evener_options_choice(options, "shared", (const char *const[]){"yes", "no", NULL}, &unshared, error)) ||
        (status = evener_facts_integer(options, "threads", 1, EVENER_MOST_CORES, &threads, error)) ||
        (status = evener_facts_set(options, error, "threads", "%d", (int)threads)))
        return status;
    h->capped = evener_facts_get(options, "buffers") != NULL;
    h->bandwidth = (double)bandwidth;
    h->threads = (int)threads;
    h->kept = (evener_kept)kept;

    char *text = evener_options_text(options);
    status = text ? evener_engine_open_for((evener_engine_use){.place = place}, text, &h->engine, error)
                  : evener_no_memory(error);
    free(text);
    if (status)
        return status;
    h->arena = (evener_arena){h->engine, h->threads, .shared = !unshared && job->node_size > 1};
    h->exchange =
        evener_exchange_open(evener_min(message, LARGEST_MESSAGE), (int)threads, evener_engine_cpus(h->engine),
                             threads > 1 && evener_engine_gpus(h->engine) > 0, &h->arena);
    return h->exchange ? EVENER_OK : evener_no_memory(error);
}

evener_status evener_distributed_ensure(MPI_Comm comm, const char *suboptions, evener_distributed **handle,
                                        evener_error *error)
{
    evener_distributed *made = *handle ? NULL : calloc(1, sizeof *made);
    evener_facts options = {0};
    evener_job job;
    evener_status status = evener_options_parse(suboptions ? suboptions : "", &options, error);

    evener_job_open(comm, &job);
    const evener_range place = place_among_sharers(&job, &options);
    const int64_t cores = own_cores(&job);
    if (!status && !*handle)
        status = made ? fill(made, &job, place, cores, &options, error) : evener_no_memory(error);
    if ((status = evener_agree(comm, status, error)))
        evener_distributed_close(made);
    else if (made)
        *handle = made;
    evener_job_close(&job);
    evener_facts_free(&options);
    return status;
}

evener_status evener_distributed_open(MPI_Comm comm, const char *suboptions, evener_distributed **handle,
                                      evener_error *error)
{
    error = error ? error : &(evener_error){0};
    *handle = NULL;
    return evener_distributed_ensure(comm, suboptions, handle, error);
}

void evener_distributed_close(evener_distributed *handle)
{
    if (!handle)
        return;
    evener_exchange_close(handle->exchange);
    evener_arena_close(&handle->arena);
    evener_engine_close(handle->engine);
    free(handle);
}
