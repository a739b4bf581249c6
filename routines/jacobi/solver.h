/* The parts of the program `jacobi`. */
#ifndef EVENER_JACOBI_SOLVER_H
#define EVENER_JACOBI_SOLVER_H

#include <evener/mpi.h>

#include "mpi/job.h"
#include "rows.h"

/* What counts for the whole job if any rank asks for it. Only int64_t, so that one reduction merges it. */
typedef struct {
    int64_t iterations, partial, fixed, json;
} jacobi_wishes;

typedef struct {
    evener_facts options;
    const char *distribution;
    int64_t slow_from; /* the iteration from which this rank is slowed on purpose; 0 for none */
    jacobi_wishes all;
} jacobi_request;

/* One rank's part in one iteration. Only doubles, to be gathered. */
typedef struct {
    double rows, seconds;
} jacobi_record;

typedef struct {
    char host[64], device[128];
    int64_t slow_from;
} jacobi_identity;

typedef struct {
    evener_job job;
    jacobi_rows rows;
    evener_balancer *balancer;

    int64_t iterations, moves, measured_sizes;
    double seconds, move_seconds, measure_seconds, error, bound;
    jacobi_identity *ranks;
    jacobi_record *records; /* on rank 0: for each iteration, one for each rank */
} jacobi_solver;

/* Collective, with an agreed status: opens the device, chooses the first shares and makes the rows. */
evener_status jacobi_start(jacobi_solver *solver, jacobi_request *request, evener_error *error);
/* Collective, with an agreed status. */
evener_status jacobi_solve(jacobi_solver *solver, const jacobi_request *request, evener_error *error);
/* On rank 0. */
evener_status jacobi_report(const jacobi_solver *solver, bool json, evener_error *error);

static inline bool jacobi_passed(const jacobi_solver *solver)
{
    return solver->error <= solver->bound;
}

#endif
