/* Letting the models of one host stand for another. */
#ifndef EVENER_TOOLS_LEND_H
#define EVENER_TOOLS_LEND_H

#include "evener/cluster.h"
#include "planner/fleet.h"

typedef struct {
    const char *host, *slot;
    int64_t memory;
} lend_place;

/* Appends a rank of `from`, put in another place and with no link, to a run that was begun, and copies its model.
 * Each `from` has a number of its own, which keeps their files apart. */
evener_status lend_rank(const evener_run *from, size_t rank, size_t number, const lend_place *place, evener_run *to,
                        evener_error *error);

/* Adds a builder run of mxm to an empty fleet. Free it even after a failure. */
evener_status lend_open(const char *folder, evener_fleet *fleet, evener_error *error);

/* Gives each host the ranks of that node of a builder run of which it has the most devices: those of the same name,
 * and for a CPU rank as many cores. A host that has none is left out, with a warning. */
evener_status lend_to_hosts(const char *folder, const cluster *hosts, evener_run *to, evener_error *error);

#endif
