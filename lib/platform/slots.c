#include "platform/slots.h"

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

static size_t group(const evener_machine *machine, evener_cores left, int threads, int budget, evener_cores slots[])
{
    bool by_node = fits_a_node(machine, &left, threads);
    size_t count = 0;

    for (int first = 0; first < machine->cores && budget > 0; first++) {
        if (!left.has[first])
            continue;
        evener_cores *slot = &slots[count++];
        int node = evener_machine_numa(machine, first), size = 0;
        *slot = (evener_cores){0};
        for (int core = first; core < machine->cores && budget > 0 && (!threads || size < threads); core++)
            if (left.has[core] && (!by_node || evener_machine_numa(machine, core) == node)) {
                left.has[core] = false;
                slot->has[core] = true;
                size++;
                budget--;
            }
    }
    return count;
}

size_t evener_slots_choose(const evener_machine *machine, const evener_slots_wish *wish, evener_cores slots[])
{
    const evener_cores all = evener_machine_cores(machine, machine->allowed);
    evener_cores left = all;
    int feeds[EVENER_MOST_CORES] = {0};

    if (!evener_cores_count(&all))
        return 0;
    for (size_t gpu = 0; gpu < wish->gpus; gpu++) {
        int core = choose_feeder(machine, &all, feeds, wish->buses[gpu]);
        feeds[core]++;
        left.has[core] = false;
        slots[gpu] = (evener_cores){0};
        slots[gpu].has[core] = true;
    }
    if (!wish->cpu_ranks)
        return wish->gpus;
    return wish->gpus + group(machine, left, wish->threads, machine->quota - (int)wish->gpus, slots + wish->gpus);
}
