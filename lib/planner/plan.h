/* Nodes first, then devices: a zone for each node, cut between its devices, in the layout that is predicted fastest. */
#ifndef EVENER_PLANNER_PLAN_H
#define EVENER_PLANNER_PLAN_H

#include "base/array.h"
#include "planner/traffic.h"

typedef struct {
    const evener_scheme *scheme;
    evener_zone *zones; /* for each node */
    evener_node_cost *costs;
    evener_zone *parts; /* for each device */
    double *times;      /* with its node's waits */
    size_t idled;       /* devices left idle because they save too little */
    double time, bytes; /* the longest; all that travel */

    /* The host whose memory is fullest, the bytes that it needs, and what part of its memory they are. */
    size_t fullest;
    double needs, fullness;

    evener_pool pool;
} evener_layout_plan;

/* With `shares`, one for each device, the nodes keep to them, and the devices too unless `by_cost`. Without, all is
 * chosen for the least time. The limits are the devices', in elements. Free the plan after a failure too. */
evener_status evener_plan_layout(const evener_request *request, const int64_t limits[], const int64_t shares[],
                                 bool by_cost, evener_layout_plan *plan, evener_error *error);
void evener_layout_plan_free(evener_layout_plan *plan);

#endif
