/* The least possible longest time in whole units, for curves of any shape.
 *
 * Within a given time a device can do certain ranges of sizes, and a split exists if one size from each device sums to
 * the units. The time at which the largest sizes first suffice is a lower bound, and is the answer unless the sum falls
 * into the holes between ranges. Then the time is bisected, with a subset sum over the ranges at each step. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "partition/level.h"
#include "partition/stretch.h"
#include "partition/sums.h"

/* Up to this product of devices and units, no range is ever dropped. */
#define ALWAYS_EXACT 1e7
/* Above it, the pairs of ranges that one subset sum may try, and how closely the time is then bisected. */
enum { PAIRS = 2000000 };
#define CLOSE_ENOUGH 1e-6

typedef struct {
    evener_problem problem;
    evener_groups groups;
    evener_effort effort;
    /* In the order of the groups' members: each device's sizes, and their running sums within its group. */
    evener_set *sizes, *sums;
    /* For each group: its totals, borrowed from `sums`, and their running sums. */
    evener_set *totals, *grand_sums;
    int64_t *chosen, *group_shares;
    double next; /* the least time, above the one tried, at which some device gains a size */
} search;

static int64_t last_crossing(void *problem, size_t device, double time, int64_t from, int64_t to)
{
    const evener_curve *curve = ((const evener_problem *)problem)->curves[device];

    /* The knots alone rule out most of the way. */
    for (size_t i = evener_curve_piece(curve, (double)to); i > 0 && curve->knots[i - 1].d > (double)from; i--) {
        if (curve->knots[i - 1].time <= time || (i < curve->count && curve->knots[i].time <= time))
            break;
        to = (int64_t)curve->knots[i - 1].d;
    }
    while (from < to) {
        evener_stretch s = evener_stretch_at(curve, to, from, to);
        if (s.last_time <= time)
            break;
        if (s.first_time <= time)
            return evener_stretch_edge(&s, time);
        to = s.first - 1;
    }
    return to;
}

static bool list_sizes(const evener_curve *curve, int64_t limit, double time, evener_set *sizes, double *next)
{
    bool good = evener_set_append(sizes, (evener_bounds){0, 0});

    for (int64_t done = 0; done < limit && good;) {
        evener_stretch s = evener_stretch_at(curve, done + 1, done, limit);
        evener_bounds range = {s.first, done = s.last};
        if (s.first_time > time && s.last_time > time) {
            *next = fmin(*next, fmin(s.first_time, s.last_time));
            continue;
        }
        if (s.first_time > time || s.last_time > time) {
            int64_t edge = evener_stretch_edge(&s, time), beyond = s.last_time > time ? edge + 1 : edge - 1;
            if (s.last_time > time)
                range.last = edge;
            else
                range.first = edge;
            *next = fmin(*next, evener_curve_piece_time(curve, s.piece, (double)beyond));
        }
        good = evener_set_append(sizes, range);
    }
    return good;
}

/* Lists the sizes, and returns through `slack` how many units the groups could do beyond those needed. */
static bool list_all_sizes(search *s, const int64_t limits[], double time, int64_t *slack)
{
    const evener_groups *groups = &s->groups;

    *slack = -s->problem.units;
    s->next = INFINITY;
    for (size_t g = 0; g < groups->count; g++) {
        int64_t most = 0;
        for (size_t at = groups->starts[g]; at < groups->starts[g + 1]; at++) {
            size_t device = groups->members[at];
            if (!list_sizes(s->problem.curves[device], limits[device], time, &s->sizes[at], &s->next))
                return false;
            most = evener_min(most + s->sizes[at].ranges[s->sizes[at].count - 1].last, groups->limits[g]);
        }
        s->group_shares[g] = most;
        *slack = evener_min(*slack + most, s->problem.units);
    }
    return true;
}

static bool build_sums(search *s, int64_t slack)
{
    const evener_groups *groups = &s->groups;

    for (size_t g = 0; g < groups->count; g++) {
        size_t start = groups->starts[g], count = groups->starts[g + 1] - start;
        evener_bounds window = {evener_max(0, s->group_shares[g] - slack), s->group_shares[g]};
        if (!evener_sums_build(&s->sizes[start], count, window, &s->effort, &s->sums[start]))
            return false;
        s->totals[g] = s->sums[start + count - 1];
    }
    return evener_sums_build(s->totals, groups->count, (evener_bounds){s->problem.units, s->problem.units}, &s->effort,
                             s->grand_sums);
}

static void choose_shares(search *s, int64_t shares[])
{
    const evener_groups *groups = &s->groups;

    evener_sums_choose(s->totals, s->grand_sums, groups->count, s->problem.units, s->group_shares);
    for (size_t g = 0; g < groups->count; g++) {
        size_t start = groups->starts[g];
        evener_sums_choose(&s->sizes[start], &s->sums[start], groups->starts[g + 1] - start, s->group_shares[g],
                           &s->chosen[start]);
    }
    for (size_t at = 0; at < s->problem.devices; at++)
        shares[groups->members[at]] = s->chosen[at];
}

/* Leaves the shares alone unless it finds a split within `time`. */
static evener_status try_time(search *s, const int64_t limits[], double time, int64_t shares[], bool *found,
                              evener_error *error)
{
    int64_t slack;

    s->effort.lossy = false;
    bool good = list_all_sizes(s, limits, time, &slack) && (slack < 0 || build_sums(s, slack));
    *found = good && s->grand_sums[s->groups.count - 1].count > 0;
    if (*found)
        choose_shares(s, shares);
    for (size_t i = 0; i < s->problem.devices; i++) {
        evener_set_free(&s->sizes[i]);
        evener_set_free(&s->sums[i]);
        evener_set_free(&s->grand_sums[i]);
    }
    return good ? EVENER_OK : evener_no_memory(error);
}

/* Starts from valid shares. Raises `bound`, a time below which there is no split. */
static evener_status bisect(search *s, double *bound, int64_t shares[], evener_error *error)
{
    double low = *bound, high = evener_longest_time(&s->problem, shares), time = low;
    evener_status status = EVENER_OK;

    while (!status && low < high && (low == *bound || high > low * (1 + CLOSE_ENOUGH))) {
        bool found;
        status = try_time(s, s->problem.limits, time, shares, &found, error);
        if (found)
            high = fmin(time, evener_longest_time(&s->problem, shares));
        else
            low = s->next;
        if (!found && !s->effort.lossy)
            *bound = low;
        time = evener_time_between(fmin(low, high), high);
    }
    return status;
}

/* Gives the strongest devices all that they can do in `time`, until no units are left. `held` starts zeroed. */
static void fill_strongest(evener_problem *problem, double time, evener_ranked order[], int64_t held[], int64_t sizes[])
{
    int64_t left = problem->units;

    for (size_t i = 0; i < problem->devices; i++)
        order[i] = (evener_ranked){-(double)last_crossing(problem, i, time, 0, problem->limits[i]), i};
    evener_rank(order, problem->devices);
    for (size_t at = 0; at < problem->devices; at++) {
        size_t device = order[at].index;
        int64_t size = evener_min((int64_t)-order[at].key, left);
        if (problem->nodes) {
            size_t node = problem->node_of[device];
            size = evener_min(size, problem->node_limits[node] - held[node]);
            held[node] += size;
        }
        sizes[device] = size;
        left -= size;
    }
}

/* Tries for the same time with only as many of the strongest devices as it takes. */
static evener_status idle_the_rest(search *s, int64_t shares[], evener_error *error)
{
    evener_problem *problem = &s->problem;
    double time = evener_longest_time(problem, shares);
    evener_ranked *order = calloc(problem->devices, sizeof *order);
    int64_t *sizes = calloc(problem->devices + problem->nodes, sizeof *sizes);
    evener_status status = order && sizes ? EVENER_OK : evener_no_memory(error);
    bool found;

    if (!status)
        fill_strongest(problem, time, order, sizes + problem->devices, sizes);
    if (!status && evener_longest_time(problem, sizes) <= time) {
        memcpy(shares, sizes, problem->devices * sizeof *shares);
    } else if (!status) {
        for (size_t i = 0; i < problem->devices; i++)
            sizes[i] = sizes[i] ? problem->limits[i] : 0;
        status = try_time(s, sizes, time, shares, &found, error);
    }
    free(order);
    free(sizes);
    return status;
}

static evener_status solve(search *s, const evener_task *task, int64_t shares[], evener_outcome *outcome,
                           evener_error *error)
{
    evener_time_function function = {.reach = last_crossing, .context = &s->problem};
    double bound;
    evener_status status;

    if ((status = evener_level_find(&s->problem, function, &bound, error)) ||
        (status = evener_geometric.split(task, shares, outcome, error)) ||
        (status = bisect(s, &bound, shares, error)) || (status = idle_the_rest(s, shares, error)))
        return status;
    outcome->gap = fmax(0, evener_longest_time(&s->problem, shares) / bound - 1);
    return EVENER_OK;
}

static evener_status split(const evener_task *task, int64_t shares[], evener_outcome *outcome, evener_error *error)
{
    size_t count = task->problem.devices;
    evener_pool pool = {0};
    search s = {.problem = task->problem,
                .effort.pairs =
                    (double)count * (double)task->problem.units <= ALWAYS_EXACT ? SIZE_MAX / 2 : PAIRS / count,
                .sizes = evener_take(&pool, count, evener_set),
                .sums = evener_take(&pool, count, evener_set),
                .totals = evener_take(&pool, count, evener_set),
                .grand_sums = evener_take(&pool, count, evener_set),
                .chosen = evener_take(&pool, count, int64_t),
                .group_shares = evener_take(&pool, count, int64_t)};
    evener_status status = evener_groups_find(&s.problem, &pool, &s.groups, error);

    if (!status)
        status = solve(&s, task, shares, outcome, error);
    evener_pool_free(&pool);
    return status;
}

const evener_algorithm evener_optimal = {.name = "optimal", .split = split};
