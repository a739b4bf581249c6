/* Cutting a node's zone between its devices. */
#ifndef EVENER_PLANNER_CUT_H
#define EVENER_PLANNER_CUT_H

#include "partition/zones.h"
#include "planner/predictor.h"

/* Devices that save less than both of these cost more than that: they disturb the others' copies, and straggle. */
#define EVENER_LEAST_FRACTION 0.02
#define EVENER_LEAST_SECONDS 0.05

/* The lists have an entry for every device of the cluster. */
typedef struct {
    evener_predictor *predictor;
    const double *shares;  /* in any unit; not all 0 in a node that has a zone */
    const int64_t *limits; /* in elements */
    bool by_cost;          /* whether the shares are only where a search for the least time starts */
    evener_zone *parts;    /* the result */
    size_t idled;          /* counts the devices that were left idle because they save too little */
} evener_cut;

evener_status evener_cut_zone(evener_cut *cut, size_t node, const evener_zone *zone, size_t steps);

#endif
