#include "platform/rank_cores.h"

static evener_cores cores_near(const evener_machine *machine, const char *bus)
{
    hwloc_obj_t device = *bus ? hwloc_get_pcidev_by_busidstring(machine->topology, bus) : NULL;

    return evener_machine_cores(machine, device ? hwloc_get_non_io_ancestor_obj(machine->topology, device)->cpuset
                                                : machine->allowed);
}

/* The least used, then a near one, then the last: the first cores get most of the interrupts. */
static int choose_feeder(const evener_machine *machine, const evener_cores *all, const int feeds[], const char *bus)
{
    evener_cores near = cores_near(machine, bus);
    int best = -1;

    for (int core = 0; core < machine->cores; core++)
        if (all->has[core] &&
            (best < 0 || feeds[core] < feeds[best] || (feeds[core] == feeds[best] && near.has[core] >= near.has[best])))
            best = core;
    return best;
}

static bool fits_a_node(const evener_machine *machine, const evener_cores *cores, int threads)
{
    int sizes[EVENER_MOST_CORES] = {0};

    for (int core = 0; core < machine->cores; core++)
        if (cores->has[core] && ++sizes[evener_machine_numa(machine, core)] >= threads)
            return true;
    return false;
}

static size_t group(const evener_machine *machine, evener_cores left, int threads, int budget, evener_cores ranks[])
{
    bool by_node = fits_a_node(machine, &left, threads);
    size_t count = 0;

    for (int first = 0; first < machine->cores && budget > 0; first++) {
        if (!left.has[first])
            continue;
        evener_cores *rank = &ranks[count++];
        int node = evener_machine_numa(machine, first), size = 0;
        *rank = (evener_cores){0};
        for (int core = first; core < machine->cores && budget > 0 && (!threads || size < threads); core++)
            if (left.has[core] && (!by_node || evener_machine_numa(machine, core) == node)) {
                left.has[core] = false;
                rank->has[core] = true;
                size++;
                budget--;
            }
    }
    return count;
}

size_t evener_rank_cores_choose(const evener_machine *machine, const evener_ranks_wanted *wanted, evener_cores ranks[])
{
    const evener_cores all = evener_machine_cores(machine, machine->allowed);
    evener_cores left = all;
    int feeds[EVENER_MOST_CORES] = {0};

    if (!evener_cores_count(&all))
        return 0;
    for (size_t gpu = 0; gpu < wanted->gpus; gpu++) {
        int core = choose_feeder(machine, &all, feeds, wanted->buses[gpu]);
        feeds[core]++;
        left.has[core] = false;
        ranks[gpu] = (evener_cores){0};
        ranks[gpu].has[core] = true;
    }
    if (!wanted->cpu_ranks)
        return wanted->gpus;
    return wanted->gpus +
           group(machine, left, wanted->threads, machine->quota - (int)wanted->gpus, ranks + wanted->gpus);
}
