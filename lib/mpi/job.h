/* What Evener's MPI programs share: their place in the job, and failing together. */
#ifndef EVENER_MPI_JOB_H
#define EVENER_MPI_JOB_H

#include <mpi.h>

#include <evener/facts.h>
#include <evener/gemm.h>

#include "model/network.h"
#include "platform/binding.h"

typedef struct {
    MPI_Comm all, node; /* the second has this host's ranks */
    MPI_Comm hosts;     /* the first rank of each host; MPI_COMM_NULL on the others */
    int rank, size, node_rank, node_size, host_count;
    char host[256];
    evener_binding binding; /* after evener_job_bind */
} evener_job;

/* Collective, after MPI_Init. */
void evener_job_open(MPI_Comm comm, evener_job *job);
void evener_job_close(evener_job *job);

/* Collective. Gives every rank the status and error of the lowest rank that failed, so that none goes on to wait for
 * a rank that has given up. The message starts "rank 3 on node07: ". Waits without spinning. */
evener_status evener_agree(MPI_Comm comm, evener_status mine, evener_error *error);

/* Collective, with an agreed status. For a file that every rank is about to read: explains the case that rank 0 has it
 * and another host does not. A rank without one gives NULL. */
evener_status evener_job_find_file(const evener_job *job, const char *path, evener_error *error);

/* Collective. Agrees on *status, and tells whether it is EVENER_OK. */
static inline bool evener_all_fine(MPI_Comm comm, evener_status *status, evener_error *error)
{
    const evener_status mine = *status;

    *status = evener_agree(comm, mine, error);
    return !mine && !*status;
}

/* Collective. Agrees on *status and, if all is fine, gives every rank an array of all the ranks' `bytes`, to be freed.
 * Otherwise it gives NULL. */
void *evener_gather(MPI_Comm comm, const void *mine, size_t bytes, evener_status *status, evener_error *error);

/* Collective, with an agreed status. Binds the process by the suboptions threads and g, then sets threads in
 * `options` and OMP_NUM_THREADS in the environment. Call it before a BLAS is loaded. */
evener_status evener_job_bind(evener_job *job, evener_facts *options, evener_error *error);

/* Collective. This rank's place among those of its host that give the same hash, and their count. */
evener_range evener_job_alike(const evener_job *job, uint64_t hash);
/* Collective. How many ranks of this node give the same device id, this one included; 1 for NULL or "". */
int evener_job_sharers(const evener_job *job, const char *device_id);

/* Collective, with an agreed status. Gives each rank the link between its host and the others, in a time that does not
 * grow with their number. On a single host it is the link between the ranks' groups, and zero if there is one group. */
evener_status evener_network_measure(const evener_job *job, int group, evener_link *link, evener_error *error);

#endif
