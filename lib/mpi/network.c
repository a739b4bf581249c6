/* Timing the network. */
#include "mpi/job.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "measure/pairs.h"

enum { ECHO, DONE };
enum { SMALLEST = 16 << 10, LARGEST = 16 << 20, PINGS = 20, LARGEST_TRIPS = 3 };
#define PING_SECONDS 0.05
#define LONG_TRIP 0.12 /* seconds; after one of these, longer messages would tell little more */

typedef struct {
    MPI_Comm comm;
    int partner;
    char *buffer;
} pair;

static double round_trip(const pair *p, int bytes)
{
    double start = evener_now();

    MPI_Send(p->buffer, bytes, MPI_BYTE, p->partner, ECHO, p->comm);
    MPI_Recv(p->buffer, bytes, MPI_BYTE, p->partner, ECHO, p->comm, MPI_STATUS_IGNORE);
    return evener_now() - start;
}

static double time_latency(const pair *p)
{
    /* The first one makes the connection. */
    double least = round_trip(p, 0), end = evener_now() + PING_SECONDS;

    for (int i = 0; i < PINGS && evener_now() < end; i++)
        least = fmin(least, round_trip(p, 0));
    return least / 2;
}

/* Short messages flatter a link that lets bursts through, so only the longest count. */
static double time_bandwidth(const pair *p, double latency)
{
    int bytes = SMALLEST;
    double seconds = round_trip(p, bytes);

    /* One long trip may be a hiccup, unless the message before it was slow too. */
    for (double before = 0; bytes < LARGEST && (seconds < LONG_TRIP + 2 * latency || before < seconds / 4);) {
        before = seconds;
        seconds = round_trip(p, bytes *= 2);
    }
    for (int i = 1; i < LARGEST_TRIPS && seconds < LONG_TRIP; i++)
        seconds = fmin(seconds, round_trip(p, bytes));
    return bytes / fmax(seconds / 2 - latency, seconds / 4);
}

static evener_link lead(const pair *p)
{
    evener_link link = {.latency = time_latency(p)};

    link.bandwidth = time_bandwidth(p, link.latency);
    MPI_Send(&link, sizeof link, MPI_BYTE, p->partner, DONE, p->comm);
    return link;
}

static evener_link follow(const pair *p)
{
    for (;;) {
        MPI_Status from;
        int bytes;
        MPI_Recv(p->buffer, LARGEST, MPI_BYTE, p->partner, MPI_ANY_TAG, p->comm, &from);
        if (from.MPI_TAG == DONE)
            return *(evener_link *)p->buffer;
        MPI_Get_count(&from, MPI_BYTE, &bytes);
        MPI_Send(p->buffer, bytes, MPI_BYTE, p->partner, ECHO, p->comm);
    }
}

static evener_status measure(MPI_Comm nodes, evener_link *link, evener_error *error)
{
    int node, count;

    MPI_Comm_rank(nodes, &node);
    MPI_Comm_size(nodes, &count);
    if (count == 1)
        return EVENER_OK;

    pair p = {.comm = nodes, .buffer = calloc(LARGEST, 1)};
    double *best = calloc((size_t)count, sizeof *best);
    evener_status status = evener_agree(nodes, p.buffer && best ? EVENER_OK : evener_no_memory(error), error);

    link->latency = INFINITY;
    for (int round = 0; round < EVENER_PAIR_ROUNDS && p.buffer && best && !status; round++) {
        if ((p.partner = evener_pair(round, node, count, best)) != node) {
            evener_link found = node < p.partner ? lead(&p) : follow(&p);
            *link = (evener_link){fmax(link->bandwidth, found.bandwidth), fmin(link->latency, found.latency)};
        }
        /* Those that have finished wait here without spinning. */
        status = evener_agree(nodes, EVENER_OK, error);
        MPI_Allgather(&link->bandwidth, 1, MPI_DOUBLE, best, 1, MPI_DOUBLE, nodes);
    }
    free(p.buffer);
    free(best);
    return status;
}

evener_status evener_network_measure(const evener_job *job, int group, evener_link *link, evener_error *error)
{
    MPI_Comm in_group, nodes;
    evener_status status = EVENER_OK;
    int group_rank;

    *link = (evener_link){0};
    MPI_Comm_split(job->node, job->host_count == 1 ? group : 0, job->rank, &in_group);
    MPI_Comm_rank(in_group, &group_rank);
    MPI_Comm_split(job->all, group_rank ? MPI_UNDEFINED : 0, job->rank, &nodes);
    if (group_rank == 0) {
        status = measure(nodes, link, error);
        MPI_Comm_free(&nodes);
    }
    status = evener_agree(job->all, status, error);
    MPI_Bcast(link, sizeof *link, MPI_BYTE, 0, in_group);
    MPI_Comm_free(&in_group);
    return status;
}
