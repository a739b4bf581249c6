/* A request as a problem for the algorithms: curves, and the limits that memory sets. */
#ifndef EVENER_PLANNER_PROBLEM_H
#define EVENER_PLANNER_PROBLEM_H

#include <evener/partition.h>

#include "base/array.h"
#include "planner/request.h"

typedef struct {
    evener_problem problem; /* with a limit for every device */
    size_t own_count;
    evener_curve **own; /* for each kind, unless the cluster's curves serve */
    evener_pool pool;
} evener_built_problem;

/* Cuts the job into `units`, which without a layout are the request's. Refuses a job that does not fit in memory. Free
 * the result after a failure too. */
evener_status evener_problem_build(const evener_request *request, int64_t units, evener_built_problem *built,
                                   evener_error *error);
/* Adds the curves, which take long to work out where a routine predicts a layout. */
evener_status evener_problem_add_curves(const evener_request *request, evener_built_problem *built,
                                        evener_error *error);
void evener_problem_free(evener_built_problem *built);

#endif
