/* Timing the network. */
#ifndef EVENER_MPI_NETWORK_H
#define EVENER_MPI_NETWORK_H

#include "model/network.h"
#include "mpi/job.h"

/* Collective, with an agreed status. Gives each rank the link between its host and the others, in a time that does not
 * grow with their number. On a single host it is the link between the ranks' groups, and zero if there is one group. */
evener_status evener_network_measure(const evener_job *job, int group, evener_link *link, evener_error *error);

#endif
