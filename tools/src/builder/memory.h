/* Dividing a node's free memory between the ranks that measure on it. */
#ifndef EVENER_BUILDER_MEMORY_H
#define EVENER_BUILDER_MEMORY_H

#include "builder/inventory.h"

/* Collective, with an agreed status. Sets the series' ceiling and its reason, alike on all the ranks of `team`, from
 * its request. Fails if the smallest size does not fit, or any size of an exact request. */
evener_status memory_find_ceiling(const evener_job *job, MPI_Comm team, const builder_inventory *inventory,
                                  const builder_member *member, evener_series *series, evener_error *error);

#endif
