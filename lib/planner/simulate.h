/* Simulating the steps of SUMMA, with the transfers of their panels. */
#ifndef EVENER_PLANNER_SIMULATE_H
#define EVENER_PLANNER_SIMULATE_H

#include "planner/traffic.h"
#include "summa/node.h"

/* A node that has a zone. The caller sets the first five, and the timeline's link and buffers. */
typedef struct {
    size_t node;
    const evener_region *region;
    evener_node_cost *cost; /* with its bytes; gets its times */
    evener_steps steps;
    double copy_rate; /* bytes/s of messages that would take all its computing power */
    evener_timeline timeline;

    double step_seconds;
    size_t timed_until; /* the first step that this does not hold for */
} evener_simulated_node;

void evener_simulate_steps(evener_simulated_node nodes[], size_t count, double element_bytes, evener_step_timer timer);

#endif
