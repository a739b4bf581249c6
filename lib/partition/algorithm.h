/* The contract of a partitioning algorithm. */
#ifndef EVENER_PARTITION_ALGORITHM_H
#define EVENER_PARTITION_ALGORITHM_H

#include <evener/partition.h>

#include "base/array.h"

/* A problem that has been checked, and whose units fit. */
typedef struct {
    evener_problem problem; /* with a limit for every device, none above the units or its node's limit */
    int64_t size;           /* what followed the algorithm's name and a colon; 0 if nothing did */
} evener_task;

typedef struct {
    const char *name;
    /* May set the outcome's gap and note, which start empty. */
    evener_status (*split)(const evener_task *task, int64_t shares[], evener_outcome *outcome, evener_error *error);
} evener_algorithm;

extern const evener_algorithm evener_even, evener_constant, evener_geometric, evener_multiroot, evener_manual,
    evener_optimal;

/* The most units that fit if no device gets more than `most`, or the problem's units if that is less. `per_node` is
 * room for a number for each node. */
int64_t evener_capacity(const evener_problem *problem, const int64_t most[], int64_t per_node[]);
/* Refuses shares that are negative, pass a limit or do not sum to the units. */
evener_status evener_shares_check(const evener_problem *problem, const int64_t shares[], evener_error *error);
double evener_longest_time(const evener_problem *problem, const int64_t shares[]);

/* Devices that share a limit. One whose node can never fill up is a group by itself. */
typedef struct {
    size_t count;
    size_t *members; /* all the devices, group after group */
    size_t *starts;  /* group g has the members from starts[g] to before starts[g + 1] */
    int64_t *limits;
} evener_groups;

/* The problem has a limit for every device. The groups last as long as the pool. It checks the pool. */
evener_status evener_groups_find(const evener_problem *problem, evener_pool *pool, evener_groups *groups,
                                 evener_error *error);

typedef struct {
    double key;
    size_t index;
} evener_ranked;

/* By rising key, then rising index. */
void evener_rank(evener_ranked items[], size_t count);

#endif
