/* Shares in proportion to one speed for each device, with the units left over going to those that would finish them
 * first (Boulet, Dongarra, Robert, Vivien 1999). */
#include <stdlib.h>

#include "base/number.h"
#include "partition/level.h"

static double time_of(void *unit_times, size_t device, int64_t share)
{
    return ((const double *)unit_times)[device] * (double)share;
}

static evener_status split(const evener_task *task, int64_t shares[], evener_outcome *outcome, evener_error *error)
{
    const evener_problem *problem = &task->problem;
    double size = (double)(task->size ? task->size : evener_divide_up(problem->units, (int64_t)problem->devices));
    double *unit_times = calloc(problem->devices, sizeof *unit_times);

    (void)outcome;
    if (!unit_times)
        return evener_no_memory(error);
    for (size_t i = 0; i < problem->devices; i++)
        unit_times[i] = evener_curve_time(problem->curves[i], size) / size;
    evener_status status =
        evener_level_fill(problem, (evener_time_function){.time = time_of, .context = unit_times}, shares, error);
    free(unit_times);
    return status;
}

const evener_algorithm evener_constant = {.name = "constant", .split = split};
