/* A request as a problem for the algorithms: curves, and the limits that memory sets. */
#ifndef EVENER_PLANNER_POSE_H
#define EVENER_PLANNER_POSE_H

#include <evener/partition.h>

#include "base/array.h"
#include "planner/request.h"

typedef struct {
    evener_problem problem; /* with a limit for every device */
    size_t own_count;
    evener_curve **own; /* for each kind, unless the fleet's curves serve */
    evener_pool pool;
} evener_posed;

/* Cuts the job into `units`, which without a layout are the request's. Refuses a job that does not fit in memory. Free
 * the result after a failure too. */
evener_status evener_pose(const evener_request *request, int64_t units, evener_posed *posed, evener_error *error);
/* Adds the curves, which take long to work out where a routine prices a layout. */
evener_status evener_pose_curves(const evener_request *request, evener_posed *posed, evener_error *error);
void evener_posed_free(evener_posed *posed);

#endif
