/* Simulating the steps of SUMMA, with the transfers of their panels. */
#ifndef EVENER_PLANNER_SIMULATE_H
#define EVENER_PLANNER_SIMULATE_H

#include "planner/traffic.h"
#include "summa/node.h"

/* A node that has a zone. Starts zeroed but for the first four. */
typedef struct {
    size_t node;
    const evener_region *region;
    const evener_cluster_node *link;
    evener_node_cost *cost; /* with its bytes; gets its times */
    evener_steps steps;
    double copy_rate; /* bytes/s of messages that would take all its computing power */

    size_t step, timed_until; /* the next, and the first that `each` does not hold for */
    double each;
    double done[EVENER_NODE_RING]; /* when the last steps ended */
    double in_free, out_free;      /* when its link has carried what was asked of it so far */
} evener_simulated_node;

void evener_simulate_steps(evener_simulated_node nodes[], size_t count, double element_bytes, evener_step_timer timer);

#endif
