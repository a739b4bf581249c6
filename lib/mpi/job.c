#include "mpi/job.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "platform/hosts.h"

void evener_job_open(MPI_Comm comm, evener_job *job)
{
    *job = (evener_job){.all = comm};
    MPI_Comm_rank(comm, &job->rank);
    MPI_Comm_size(comm, &job->size);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, job->rank, MPI_INFO_NULL, &job->node);
    MPI_Comm_rank(job->node, &job->node_rank);
    MPI_Comm_size(job->node, &job->node_size);
    MPI_Comm_split(comm, job->node_rank ? MPI_UNDEFINED : 0, job->rank, &job->hosts);
    job->host_count = job->node_rank == 0;
    MPI_Allreduce(MPI_IN_PLACE, &job->host_count, 1, MPI_INT, MPI_SUM, comm);
    snprintf(job->host, sizeof job->host, "%s", evener_this_host().text);
}

void evener_job_close(evener_job *job)
{
    if (job->node_rank == 0)
        MPI_Comm_free(&job->hosts);
    MPI_Comm_free(&job->node);
}

/* MPI's own waits spin, which takes a core from any rank that shares it. This spins for a moment only. */
static int least(MPI_Comm comm, int value)
{
    MPI_Request request;
    double start = evener_now();

    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MIN, comm, &request);
    for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), !done;)
        if (evener_now() - start > 1e-3)
            evener_sleep(1e-4);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return value;
}

evener_status evener_agree(MPI_Comm comm, evener_status mine, evener_error *error)
{
    int rank, status = (int)mine;

    MPI_Comm_rank(comm, &rank);
    int first = least(comm, mine ? rank : INT_MAX);
    if (first == INT_MAX)
        return mine;
    if (rank == first && strncmp(error->message, "rank ", 5) != 0) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        evener_describe(error, "rank %d on %s: %s", rank, evener_this_host().text, error->message);
    }
    MPI_Bcast(&status, 1, MPI_INT, first, comm);
    MPI_Bcast(error->message, sizeof error->message, MPI_CHAR, first, comm);
    return (evener_status)status;
}

void *evener_gather(MPI_Comm comm, const void *mine, size_t bytes, evener_status *status, evener_error *error)
{
    int ranks;

    MPI_Comm_size(comm, &ranks);
    void *all = calloc((size_t)ranks, bytes);
    if (!all)
        *status = evener_no_memory(error);
    if (!evener_all_fine(comm, status, error)) {
        free(all);
        return NULL;
    }
    MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, comm);
    return all;
}

evener_status evener_job_find_file(const evener_job *job, const char *path, evener_error *error)
{
    struct {
        char path[PATH_MAX], host[sizeof job->host];
    } first = {0};
    char folder[PATH_MAX];
    const bool found = path && access(path, F_OK) == 0;
    evener_status status = EVENER_OK;

    snprintf(first.path, sizeof first.path, "%s", found ? path : "");
    memcpy(first.host, job->host, sizeof first.host);
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, job->all);
    if (path && !found && strcmp(path, first.path) == 0 && !evener_same_host(job->host, first.host))
        status = evener_fail(error, EVENER_BAD_INPUT,
                             "%s is on %s, but not on this host, where the job runs in %s; use a folder that all hosts "
                             "share, or copy the file to each",
                             path, first.host, getcwd(folder, sizeof folder) ? folder : "a folder that is gone");
    return evener_agree(job->all, status, error);
}

evener_status evener_job_bind(evener_job *job, evener_facts *options, evener_error *error)
{
    evener_binding_wish mine = {0}, *wishes = calloc((size_t)job->node_size, sizeof *wishes);
    int64_t threads = 0;
    evener_status status =
        wishes ? evener_facts_integer(options, "threads", 1, 4096, &threads, error) : evener_no_memory(error);

    if (!status)
        status = evener_binding_wish_of((int)threads, evener_facts_get(options, "g") != NULL, &mine, error);
    status = evener_agree(job->all, status, error);
    if (!status) {
        MPI_Allgather(&mine, sizeof mine, MPI_BYTE, wishes, sizeof mine, MPI_BYTE, job->node);
        status = evener_bind(wishes, (size_t)job->node_size, (size_t)job->node_rank, &job->binding, error);
        if (!status)
            status = evener_facts_set(options, error, "threads", "%d", job->binding.threads);
        if (!status && setenv("OMP_NUM_THREADS", evener_facts_get(options, "threads"), 1) != 0)
            status = evener_no_memory(error);
        status = evener_agree(job->all, status, error);
    }
    free(wishes);
    return status;
}

evener_range evener_job_alike(const evener_job *job, uint64_t hash)
{
    int place, count;
    MPI_Comm alike;

    MPI_Comm_split(job->node, (int)(hash % INT_MAX), 0, &alike);
    MPI_Comm_rank(alike, &place);
    MPI_Comm_size(alike, &count);
    MPI_Comm_free(&alike);
    return (evener_range){place, count};
}

int evener_job_sharers(const evener_job *job, const char *device_id)
{
    const evener_range alike = evener_job_alike(job, evener_hash_text(0, device_id));

    return device_id && *device_id ? (int)alike.count : 1;
}
