/* From a request to a distribution. */
#ifndef EVENER_PLANNER_SOLVE_H
#define EVENER_PLANNER_SOLVE_H

#include <evener/partition.h>

#include "planner/plan.h"

typedef struct {
    evener_distribution distribution; /* borrows its hosts from the cluster, and its rectangles from the plan */
    evener_outcome outcome;
    evener_layout_plan plan; /* zeroed without a layout */
    size_t description_count;
    evener_facts *descriptions; /* of the devices; copies of a device share one */
} evener_solution;

/* `manual` is NULL or a share for each device. With a layout, times are those of the rectangles, and "optimal" moves
 * their edges element by element: its shares are then the areas rounded to units, and its gap is not known. Free the
 * solution after a failure too. */
evener_status evener_solve(const evener_request *request, const char *algorithm, const int64_t manual[],
                           evener_solution *solution, evener_error *error);
void evener_solution_free(evener_solution *solution);

/* The time that each device would need by itself; infinite if the job does not fit. */
evener_status evener_solve_alone(const evener_request *request, double times[], evener_error *error);

#endif
