/* Checks a problem and hands it to an algorithm. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/table.h"
#include "partition/algorithm.h"

static const evener_algorithm *const algorithms[] = {&evener_even,      &evener_constant, &evener_geometric,
                                                     &evener_multiroot, &evener_manual,   &evener_optimal};
enum { ALGORITHMS = sizeof algorithms / sizeof(const evener_algorithm *) };

const char *evener_algorithm_name(size_t index)
{
    return index < ALGORITHMS ? algorithms[index]->name : NULL;
}

static evener_status find(const char *name, const evener_algorithm **algorithm, int64_t *size, evener_error *error)
{
    static const char sized[] = "constant:";

    if (strncasecmp(name, sized, strlen(sized)) == 0) {
        *algorithm = &evener_constant;
        return evener_parse_integer("the size after constant:", name + strlen(sized), 1, EVENER_TABLE_LARGEST, size,
                                    error);
    }
    evener_describe(error, "unknown algorithm '%s'; choose by name:", name);
    for (size_t i = 0; i < ALGORITHMS; i++) {
        *algorithm = algorithms[i];
        if (strcasecmp(name, algorithms[i]->name) == 0)
            return EVENER_OK;
        evener_describe(error, "%s%s %s", error->message, i ? "," : "", algorithms[i]->name);
    }
    return EVENER_BAD_INPUT;
}

evener_status evener_algorithm_check(const char *algorithm, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    const evener_algorithm *found;
    int64_t size;

    return find(algorithm, &found, &size, error);
}

static evener_status tighten(const evener_problem *problem, int64_t limits[], evener_error *error)
{
    for (size_t node = 0; node < problem->nodes; node++)
        if (problem->node_limits[node] < 0)
            return evener_fail(error, EVENER_BAD_INPUT, "node %zu has a negative limit", node);
    for (size_t i = 0; i < problem->devices; i++) {
        if (!problem->curves[i] || (problem->nodes && problem->node_of[i] >= problem->nodes))
            return evener_fail(error, EVENER_BAD_INPUT, "device %zu has no curve, or no node", i);
        limits[i] = problem->limits ? evener_min(problem->limits[i], problem->units) : problem->units;
        if (limits[i] < 0)
            return evener_fail(error, EVENER_BAD_INPUT, "device %zu has a negative limit", i);
        if (problem->nodes)
            limits[i] = evener_min(limits[i], problem->node_limits[problem->node_of[i]]);
    }
    int64_t held = evener_capacity(problem, limits, limits + problem->devices);
    if (held < problem->units)
        return evener_fail(error, EVENER_NO_ROOM, "%" PRId64 " units do not fit in memory, which holds %" PRId64,
                           problem->units, held);
    return EVENER_OK;
}

evener_status evener_partition(const evener_problem *problem, const char *algorithm, int64_t shares[],
                               evener_outcome *outcome, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    evener_task task = {.problem = *problem};
    const evener_algorithm *chosen = &evener_optimal;

    *outcome = (evener_outcome){0};
    if (algorithm && find(algorithm, &chosen, &task.size, error))
        return EVENER_BAD_INPUT;
    if (problem->units < 0 || problem->units > EVENER_TABLE_LARGEST)
        return evener_fail(error, EVENER_BAD_INPUT, "there are %" PRId64 " units; there must be 0 to 10^15",
                           problem->units);
    if (!problem->devices || !problem->curves || (problem->nodes && (!problem->node_of || !problem->node_limits)))
        return evener_fail(error, EVENER_BAD_INPUT, "a problem needs devices with curves, and nodes need limits");

    int64_t *limits = calloc(problem->devices + problem->nodes, sizeof *limits);
    evener_status status = limits ? tighten(problem, limits, error) : evener_no_memory(error);
    task.problem.limits = limits;

    if (!status && (problem->units > 0 || chosen == &evener_manual))
        status = chosen->split(&task, shares, outcome, error);
    else
        memset(shares, 0, problem->devices * sizeof *shares);
    if (!status)
        outcome->time = evener_longest_time(problem, shares);
    free(limits);
    return status;
}
