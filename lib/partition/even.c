/* Equal shares, as far as the limits allow. */
#include "partition/level.h"

static double time_of(void *context, size_t device, int64_t share)
{
    (void)context;
    (void)device;
    return (double)share;
}

static evener_status split(const evener_task *task, int64_t shares[], evener_outcome *outcome, evener_error *error)
{
    (void)outcome;
    return evener_level_fill(&task->problem, (evener_time_function){.time = time_of}, shares, error);
}

const evener_algorithm evener_even = {.name = "even", .split = split};
