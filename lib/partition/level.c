#include "partition/level.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

double evener_time_between(double low, double high)
{
    union {
        double time;
        uint64_t bits;
    } a = {low}, b = {high};

    a.bits += (b.bits - a.bits) / 2;
    return a.time;
}

static int64_t reach(evener_time_function function, size_t device, double time, int64_t from, int64_t to)
{
    if (from == to)
        return from;
    if (function.reach)
        return function.reach(function.context, device, time, from, to);
    if (function.time(function.context, device, to) <= time)
        return to;
    for (int64_t probe = from + 1; to - from > 1; probe = from + (to - from) / 2)
        if (function.time(function.context, device, probe) <= time)
            from = probe;
        else
            to = probe;
    return from;
}

/* Each device's share lies from low to high, and the brackets close as the time is bisected. */
typedef struct {
    int64_t *low, *high, *probe, *per_node;
} brackets;

/* `members` names the problem's devices to the function, if they are a selection. */
static double narrow(const evener_problem *problem, const size_t members[], evener_time_function function,
                     brackets *shares)
{
    double early = 0, late = INFINITY;

    memset(shares->low, 0, problem->devices * sizeof *shares->low);
    memcpy(shares->high, problem->limits, problem->devices * sizeof *shares->high);
    for (double time; (time = evener_time_between(early, late)) > early;) {
        int64_t *probe = shares->probe, **side = &shares->low;
        for (size_t i = 0; i < problem->devices; i++)
            probe[i] = reach(function, members ? members[i] : i, time, shares->low[i], shares->high[i]);
        if (evener_capacity(problem, probe, shares->per_node) < problem->units) {
            early = time;
        } else {
            late = time;
            side = &shares->high;
        }
        shares->probe = *side;
        *side = probe;
    }
    return late;
}

/* Leaves the answer in `low`. The problem has no nodes. */
static void settle(const evener_problem *problem, const size_t members[], evener_time_function function,
                   brackets *shares)
{
    narrow(problem, members, function, shares);
    int64_t left = problem->units - evener_capacity(problem, shares->low, NULL);

    for (size_t i = 0; i < problem->devices; i++) {
        int64_t more = evener_min(left, shares->high[i] - shares->low[i]);
        shares->low[i] += more;
        left -= more;
    }
}

static brackets take_brackets(const evener_problem *problem, evener_pool *pool)
{
    return (brackets){evener_take(pool, problem->devices, int64_t), evener_take(pool, problem->devices, int64_t),
                      evener_take(pool, problem->devices, int64_t), evener_take(pool, problem->nodes, int64_t)};
}

evener_status evener_level_find(const evener_problem *problem, evener_time_function function, double *time,
                                evener_error *error)
{
    evener_pool pool = {0};
    brackets shares = take_brackets(problem, &pool);
    evener_status status = evener_pool_check(&pool, error);

    if (!status)
        *time = narrow(problem, NULL, function, &shares);
    evener_pool_free(&pool);
    return status;
}

/* A device never needs more than it has when its node is full, so those shares can stand in for the node's limit. */
static evener_status limit_by_nodes(const evener_problem *problem, evener_time_function function, brackets *shares,
                                    int64_t limits[], evener_error *error)
{
    evener_pool pool = {0};
    evener_groups groups;
    int64_t *own = evener_take(&pool, problem->devices, int64_t);
    evener_status status = evener_groups_find(problem, &pool, &groups, error);

    for (size_t g = 0; g < groups.count && !status; g++) {
        const size_t *members = &groups.members[groups.starts[g]];
        evener_problem node = {
            .units = groups.limits[g], .devices = groups.starts[g + 1] - groups.starts[g], .limits = own};
        for (size_t i = 0; i < node.devices; i++)
            own[i] = problem->limits[members[i]];
        settle(&node, members, function, shares);
        for (size_t i = 0; i < node.devices; i++)
            limits[members[i]] = shares->low[i];
    }
    evener_pool_free(&pool);
    return status;
}

evener_status evener_level_fill(const evener_problem *problem, evener_time_function function, int64_t shares[],
                                evener_error *error)
{
    evener_problem flat = {.units = problem->units, .devices = problem->devices, .limits = problem->limits};
    evener_pool pool = {0};
    brackets found = take_brackets(problem, &pool);
    evener_status status = evener_pool_check(&pool, error);

    if (!status && problem->nodes) {
        status = limit_by_nodes(problem, function, &found, shares, error);
        flat.limits = shares;
    }
    if (!status) {
        settle(&flat, NULL, function, &found);
        memcpy(shares, found.low, problem->devices * sizeof *shares);
    }
    evener_pool_free(&pool);
    return status;
}

typedef struct {
    int64_t side, grain;
    double (*time)(void *, size_t, int64_t);
    void *context;
} side_in_grains;

static double time_of_grains(void *context, size_t device, int64_t grains)
{
    const side_in_grains *s = context;

    return s->time(s->context, device, evener_min(grains * s->grain, s->side));
}

evener_status evener_level_cut(int64_t side, int64_t grain, size_t count, double (*time)(void *, size_t, int64_t),
                               void *context, int64_t lengths[], evener_error *error)
{
    side_in_grains grains = {side, grain, time, context};
    const evener_time_function function = {.time = time_of_grains, .context = &grains};
    const evener_problem problem = {.units = evener_divide_up(side, grain), .devices = count, .limits = lengths};

    for (size_t i = 0; i < count; i++)
        lengths[i] = problem.units;
    const evener_status status = count > 1 ? evener_level_fill(&problem, function, lengths, error) : EVENER_OK;
    for (size_t i = 0; i < count && !status; i++) {
        lengths[i] = evener_min(lengths[i] * grain, side);
        side -= lengths[i];
    }
    return status;
}
