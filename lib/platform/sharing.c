/* Which cores each rank of a host gets. Touches no process, so it runs on invented machines too. */
#include <stdlib.h>

#include "base/number.h"
#include "platform/binding.h"

typedef struct {
    const evener_machine *machine;
    const evener_binding_wish *wishes;
    size_t count;
    evener_cores *cores_of;
    int numa[EVENER_MOST_CORES];  /* of each core */
    int users[EVENER_MOST_CORES]; /* how many ranks were given it */
} sharing;

static evener_status read_cpus(const char *list, hwloc_bitmap_t cpus, evener_error *error)
{
    if (hwloc_bitmap_list_sscanf(cpus, list) != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "'%s' is no list of CPUs", list);
    return EVENER_OK;
}

static evener_status find_allocation(evener_machine *machine, const evener_binding_wish wishes[], size_t count,
                                     hwloc_bitmap_t scratch, evener_error *error)
{
    hwloc_bitmap_zero(machine->allowed);
    for (size_t rank = 0; rank < count; rank++) {
        evener_status status = read_cpus(wishes[rank].allocation, scratch, error);
        if (status)
            return status;
        hwloc_bitmap_or(machine->allowed, machine->allowed, scratch);
    }
    hwloc_bitmap_and(machine->allowed, machine->allowed, hwloc_topology_get_allowed_cpuset(machine->topology));
    if (hwloc_bitmap_iszero(machine->allowed))
        return evener_fail(error, EVENER_SYSTEM, "none of the job's CPUs (%s) may be used", wishes[0].allocation);
    return EVENER_OK;
}

/* Takes the launcher's bindings as they are. *usable says whether they are disjoint and large enough. */
static evener_status adopt(sharing *plan, hwloc_bitmap_t scratch, bool *usable, evener_error *error)
{
    evener_cores taken = {0};

    *usable = true;
    for (size_t rank = 0; rank < plan->count; rank++) {
        evener_status status = read_cpus(plan->wishes[rank].cpus, scratch, error);
        if (status)
            return status;
        plan->cores_of[rank] = evener_machine_cores(plan->machine, scratch);
        if (evener_cores_count(&plan->cores_of[rank]) < evener_max(1, plan->wishes[rank].threads))
            *usable = false;
        for (int core = 0; core < plan->machine->cores; core++) {
            if (plan->cores_of[rank].has[core] && taken.has[core] && !plan->wishes[rank].keeps)
                *usable = false;
            taken.has[core] |= plan->cores_of[rank].has[core];
        }
    }
    return EVENER_OK;
}

/* 0 for a rank that takes what the others leave. */
static int fixed_need(const evener_binding_wish *wish)
{
    return wish->threads ? wish->threads : wish->feeds_gpu;
}

/* A rank's part of `total` cores: at least one. */
static int part_of(const sharing *plan, int total, size_t me)
{
    int64_t left = total, flexible = 1, before = 0;

    if (fixed_need(&plan->wishes[me]))
        return fixed_need(&plan->wishes[me]);
    for (size_t rank = 0; rank < plan->count; rank++) {
        int need = fixed_need(&plan->wishes[rank]);
        left -= need;
        flexible += !need && rank != me;
        before += !need && rank < me;
    }
    return (int)evener_max(1, left / flexible + (before < left % flexible));
}

/* The NUMA node that has room for `need` with the least to spare; -1 if none has. */
static int tightest_node(const sharing *plan, const evener_cores *idle, int need)
{
    int room[EVENER_MOST_CORES] = {0}, best = -1;

    for (int core = 0; core < plan->machine->cores; core++)
        room[plan->numa[core]] += idle->has[core];
    for (int node = 0; node < EVENER_MOST_CORES; node++)
        if (room[node] >= need && (best < 0 || room[node] < room[best]))
            best = node;
    return best;
}

/* When the idle cores run out, all count as idle again. */
static void give(sharing *plan, size_t rank, int need, const evener_cores *all, evener_cores *idle)
{
    evener_cores *core_list = &plan->cores_of[rank];

    *core_list = (evener_cores){0};
    while (need > 0) {
        int node = tightest_node(plan, idle, need);
        for (int core = 0; core < plan->machine->cores && need > 0; core++)
            if (idle->has[core] && !core_list->has[core] && (node < 0 || plan->numa[core] == node)) {
                idle->has[core] = false;
                core_list->has[core] = true;
                plan->users[core]++;
                need--;
            }
        if (need > 0)
            *idle = *all;
    }
}

/* The largest needs come first, so that they find a NUMA node to themselves. */
static void share_out(sharing *plan, int needs[])
{
    const evener_cores all = evener_machine_cores(plan->machine, plan->machine->allowed);
    evener_cores idle = all;
    int total = evener_cores_count(&all);

    for (int core = 0; core < plan->machine->cores; core++)
        plan->numa[core] = evener_machine_numa(plan->machine, core);
    for (size_t rank = 0; rank < plan->count; rank++)
        needs[rank] = (int)evener_min(total, part_of(plan, total, rank));
    for (int need = total; need > 0; need--)
        for (size_t rank = 0; rank < plan->count; rank++)
            if (needs[rank] == need)
                give(plan, rank, need, &all, &idle);
}

/* The CPU quota limits the default only if the ranks' cores together exceed it. */
static int threads_of(const sharing *plan, size_t me, bool over_quota)
{
    int cores = evener_cores_count(&plan->cores_of[me]);

    if (plan->wishes[me].threads)
        return plan->wishes[me].threads;
    return over_quota ? (int)evener_min(cores, part_of(plan, plan->machine->quota, me)) : cores;
}

static int64_t all_threads(const sharing *plan, bool over_quota)
{
    int64_t sum = 0;

    for (size_t rank = 0; rank < plan->count; rank++)
        sum += threads_of(plan, rank, over_quota);
    return sum;
}

static evener_status describe(const sharing *plan, size_t me, evener_binding *binding, evener_error *error)
{
    bool over_quota = all_threads(plan, false) > plan->machine->quota;
    int own = 0;

    for (int core = 0; core < plan->machine->cores; core++)
        own += plan->cores_of[me].has[core] && plan->users[core] <= 1;
    binding->threads = threads_of(plan, me, over_quota);
    binding->crowded = own < binding->threads || all_threads(plan, over_quota) > plan->machine->quota;
    snprintf(binding->processor, sizeof binding->processor, "%s", evener_machine_processor(plan->machine));
    return evener_cores_text(&plan->cores_of[me], binding->core_list, error);
}

evener_status evener_binding_plan(evener_machine *machine, const evener_binding_wish wishes[], size_t count, size_t me,
                                  evener_binding *binding, hwloc_bitmap_t cpus, evener_error *error)
{
    sharing plan = {
        .machine = machine, .wishes = wishes, .count = count, .cores_of = calloc(count, sizeof *plan.cores_of)};
    int *needs = calloc(count, sizeof *needs);
    bool usable = false;
    evener_status status =
        plan.cores_of && needs ? find_allocation(machine, wishes, count, cpus, error) : evener_no_memory(error);

    if (!status)
        status = adopt(&plan, cpus, &usable, error);
    if (!status && !usable)
        share_out(&plan, needs);
    if (!status)
        status = describe(&plan, me, binding, error);
    if (!status)
        status = evener_machine_cpus(machine, &plan.cores_of[me], cpus, error);
    free(needs);
    free(plan.cores_of);
    return status;
}
