/* Who computes what of C. Each rank computes its own part, unless the predicted times say that slow ranks should hand
 * their last columns to fast ones. */
#ifndef EVENER_MPI_REBALANCE_H
#define EVENER_MPI_REBALANCE_H

#include "mpi/tile.h"

/* Starts empty, with infinite seconds. */
typedef struct {
    size_t count;
    evener_tile *tiles; /* this rank's, none of them empty */
    double seconds;     /* the slowest rank's predicted time; infinite if there is none */
} evener_workload;

/* Collective, with an agreed status. k is positive. Free the tiles in any case. */
evener_status evener_rebalance(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                               evener_workload *work, evener_error *error);

#endif
