/* What the algorithms have in common. */
#include "partition/algorithm.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"

int64_t evener_capacity(const evener_problem *problem, const int64_t most[], int64_t per_node[])
{
    int64_t total = 0;

    for (size_t node = 0; node < problem->nodes; node++)
        per_node[node] = problem->node_limits[node];
    for (size_t i = 0; i < problem->devices && total < problem->units; i++) {
        int64_t taken = problem->nodes ? evener_min(most[i], per_node[problem->node_of[i]]) : most[i];
        if (problem->nodes)
            per_node[problem->node_of[i]] -= taken;
        total += taken;
    }
    return evener_min(total, problem->units);
}

evener_status evener_shares_check(const evener_problem *problem, const int64_t shares[], evener_error *error)
{
    int64_t left = problem->units;

    for (size_t i = 0; i < problem->devices && left >= 0; i++) {
        if (shares[i] < 0 || (shares[i] > problem->limits[i] && shares[i] <= left))
            return evener_fail(error, EVENER_BAD_INPUT,
                               "device %zu is given %" PRId64 " units, and holds 0 to %" PRId64, i, shares[i],
                               problem->limits[i]);
        left -= shares[i];
    }
    if (left != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the shares sum to %s than the %" PRId64 " units",
                           left < 0 ? "more" : "less", problem->units);

    int64_t *per_node = calloc(problem->nodes + 1, sizeof *per_node);
    if (!per_node)
        return evener_no_memory(error);
    int64_t held = evener_capacity(problem, shares, per_node);
    free(per_node);
    return held < problem->units ? evener_fail(error, EVENER_BAD_INPUT, "the shares give a node more than it holds")
                                 : EVENER_OK;
}

double evener_longest_time(const evener_problem *problem, const int64_t shares[])
{
    double longest = 0;

    for (size_t i = 0; i < problem->devices; i++)
        longest = fmax(longest, evener_curve_time(problem->curves[i], (double)shares[i]));
    return longest;
}

static int by_key(const void *left, const void *right)
{
    const evener_ranked *a = left, *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a->index > b->index) - (a->index < b->index);
}

void evener_rank(evener_ranked items[], size_t count)
{
    qsort(items, count, sizeof *items, by_key);
}

static void gather(const evener_problem *problem, evener_ranked order[], int64_t wanted[], evener_groups *groups)
{
    for (size_t i = 0; i < problem->devices && problem->nodes; i++)
        wanted[problem->node_of[i]] = evener_min(wanted[problem->node_of[i]] + problem->limits[i], problem->units);
    for (size_t i = 0; i < problem->devices; i++) {
        size_t node = problem->nodes ? problem->node_of[i] : 0;
        order[i] = (evener_ranked){problem->nodes && wanted[node] > problem->node_limits[node] ? (double)node : -1, i};
    }
    evener_rank(order, problem->devices);

    for (size_t at = 0; at < problem->devices; at++) {
        size_t device = groups->members[at] = order[at].index;
        if (order[at].key < 0 || at == 0 || order[at].key != order[at - 1].key)
            groups->limits[groups->count++] =
                order[at].key < 0 ? problem->limits[device] : problem->node_limits[problem->node_of[device]];
        groups->starts[groups->count] = at + 1;
    }
}

evener_status evener_groups_find(const evener_problem *problem, evener_pool *pool, evener_groups *groups,
                                 evener_error *error)
{
    evener_ranked *order = evener_take(pool, problem->devices, evener_ranked);
    int64_t *wanted = evener_take(pool, problem->nodes, int64_t);

    *groups = (evener_groups){.members = evener_take(pool, problem->devices, size_t),
                              .starts = evener_take(pool, problem->devices + 1, size_t),
                              .limits = evener_take(pool, problem->devices, int64_t)};
    if (!pool->incomplete)
        gather(problem, order, wanted, groups);
    return evener_pool_check(pool, error);
}
