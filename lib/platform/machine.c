#include "platform/machine.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "platform/cgroup.h"

evener_status evener_machine_adopt(evener_machine *machine, hwloc_topology_t topology, evener_error *error)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);

    *machine = (evener_machine){.topology = topology,
                                .allowed = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology)),
                                .cores = (int)hwloc_get_nbobjs_by_depth(topology, depth),
                                .core_depth = depth,
                                .quota = INT_MAX};
    if (machine->cores > EVENER_MOST_CORES)
        return evener_fail(error, EVENER_SYSTEM, "this host has %d cores; at most %d are supported", machine->cores,
                           EVENER_MOST_CORES);
    return machine->allowed ? EVENER_OK : evener_no_memory(error);
}

evener_status evener_machine_open(evener_machine *machine, bool with_pci, evener_error *error)
{
    *machine = (evener_machine){0};
    if (hwloc_topology_init(&machine->topology) != 0)
        return evener_no_memory(error);
    /* It runs on each CPU in turn, and adds nothing that we use to what Linux tells. */
    hwloc_topology_set_components(machine->topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (with_pci)
        hwloc_topology_set_type_filter(machine->topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(machine->topology) != 0)
        return evener_file_error(error, "hwloc cannot read the topology");

    evener_status status = evener_machine_adopt(machine, machine->topology, error);
    if (status)
        return status;
    if (!evener_process_cpus(machine->topology, machine->allowed))
        return evener_file_error(error, "cannot read the CPU binding");
    hwloc_bitmap_and(machine->allowed, machine->allowed, hwloc_topology_get_allowed_cpuset(machine->topology));
    if (hwloc_topology_is_thissystem(machine->topology))
        machine->quota = evener_cgroup_limits("").cpus;
    return EVENER_OK;
}

void evener_machine_close(evener_machine *machine)
{
    if (machine->topology)
        hwloc_topology_destroy(machine->topology);
    hwloc_bitmap_free(machine->allowed);
    *machine = (evener_machine){0};
}

const char *evener_machine_processor(const evener_machine *machine)
{
    for (hwloc_obj_t object = evener_machine_core(machine, 0); object; object = object->parent) {
        const char *name = hwloc_obj_get_info_by_name(object, "CPUModel");
        if (name)
            return name;
    }
    return "CPU";
}

hwloc_obj_t evener_machine_core(const evener_machine *machine, int core)
{
    return hwloc_get_obj_by_depth(machine->topology, machine->core_depth, (unsigned)core);
}

int evener_machine_numa(const evener_machine *machine, int core)
{
    hwloc_obj_t node = hwloc_get_next_obj_covering_cpuset_by_type(
        machine->topology, evener_machine_core(machine, core)->cpuset, HWLOC_OBJ_NUMANODE, NULL);

    return node ? (int)node->logical_index : 0;
}

evener_cores evener_machine_cores(const evener_machine *machine, hwloc_const_bitmap_t cpus)
{
    evener_cores cores = {0};

    for (int core = 0; core < machine->cores; core++) {
        hwloc_const_bitmap_t own = evener_machine_core(machine, core)->cpuset;
        for (int cpu = hwloc_bitmap_first(own); cpu >= 0; cpu = hwloc_bitmap_next(own, cpu))
            if (hwloc_bitmap_isset(cpus, (unsigned)cpu) && hwloc_bitmap_isset(machine->allowed, (unsigned)cpu))
                cores.has[core] = true;
    }
    return cores;
}

int evener_machine_usable(const evener_machine *machine)
{
    const evener_cores cores = evener_machine_cores(machine, machine->allowed);
    const int count = evener_cores_count(&cores);

    return count < machine->quota ? count : machine->quota;
}

evener_status evener_machine_cpus(const evener_machine *machine, const evener_cores *cores, hwloc_bitmap_t cpus,
                                  evener_error *error)
{
    hwloc_bitmap_zero(cpus);
    for (int core = 0; core < machine->cores; core++)
        if (cores->has[core] && hwloc_bitmap_or(cpus, cpus, evener_machine_core(machine, core)->cpuset) != 0)
            return evener_no_memory(error);
    return hwloc_bitmap_and(cpus, cpus, machine->allowed) == 0 ? EVENER_OK : evener_no_memory(error);
}

evener_status evener_machine_keep_to(evener_machine *machine, const evener_cores *wanted, evener_error *error)
{
    evener_cores usable = evener_machine_cores(machine, machine->allowed);
    char list[EVENER_LIST_LENGTH];
    evener_status status = evener_cores_text(&usable, list, error);

    for (int core = 0; core < EVENER_MOST_CORES && !status; core++)
        if (wanted->has[core] && !usable.has[core])
            status =
                evener_fail(error, EVENER_BAD_INPUT, "--cores names core %d, but the job may use only %s", core, list);
    for (int core = 0; core < machine->cores && !status; core++)
        if (!wanted->has[core])
            hwloc_bitmap_andnot(machine->allowed, machine->allowed, evener_machine_core(machine, core)->cpuset);
    return status;
}

static evener_status add_cores(const evener_machine *machine, const char *core_list, evener_cores *cores,
                               evener_error *error)
{
    char *end;
    unsigned long socket = strtoul(core_list, &end, 10);
    const char *list = *end == ':' ? end + 1 : core_list;
    hwloc_obj_t within = *end == ':' ? hwloc_get_obj_by_type(machine->topology, HWLOC_OBJ_PACKAGE, (unsigned)socket)
                                     : hwloc_get_root_obj(machine->topology);
    bool all = strcmp(list, "*") == 0;
    evener_cores listed = {0};
    evener_status status = all ? EVENER_OK : evener_cores_parse("the slot", list, &listed, error);
    int missing = evener_cores_count(&listed);

    for (int core = 0, place = 0; core < machine->cores && within; core++)
        if (hwloc_bitmap_isincluded(evener_machine_core(machine, core)->cpuset, within->cpuset)) {
            cores->has[core] |= all || listed.has[place];
            missing -= listed.has[place++];
        }
    if (!status && (!within || missing))
        return evener_fail(error, EVENER_BAD_INPUT, "slot=%s names cores that this host does not have", core_list);
    return status;
}

evener_status evener_machine_core_list(const evener_machine *machine, const char *core_list, evener_cores *cores,
                                       evener_error *error)
{
    char *copy = strdup(core_list), *rest = copy;
    evener_status status = copy ? EVENER_OK : evener_no_memory(error);

    *cores = (evener_cores){0};
    while (rest && !status)
        status = add_cores(machine, strsep(&rest, ";"), cores, error);
    free(copy);
    return status;
}

int evener_cores_count(const evener_cores *cores)
{
    int count = 0;

    for (int core = 0; core < EVENER_MOST_CORES; core++)
        count += cores->has[core];
    return count;
}

evener_status evener_cores_text(const evener_cores *cores, char text[EVENER_LIST_LENGTH], evener_error *error)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    int failed = !set;

    for (unsigned core = 0; core < EVENER_MOST_CORES && !failed; core++)
        failed = cores->has[core] && hwloc_bitmap_set(set, core) != 0;
    int length = failed ? 0 : hwloc_bitmap_list_snprintf(text, EVENER_LIST_LENGTH, set);
    hwloc_bitmap_free(set);
    if (length >= EVENER_LIST_LENGTH)
        return evener_fail(error, EVENER_BAD_INPUT, "the list of cores %.40s... is too long", text);
    return failed ? evener_no_memory(error) : EVENER_OK;
}

/* hwloc's own reader takes octal numbers, open ranges and trailing rubbish, so it is no use for what people type. */
evener_status evener_cores_parse(const char *what, const char *text, evener_cores *cores, evener_error *error)
{
    *cores = (evener_cores){0};
    for (const char *item = text; isdigit((unsigned char)*item);) {
        char *end;
        long first = strtol(item, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (last < first || last >= EVENER_MOST_CORES || (*end && *end != ','))
            break;
        while (first <= last)
            cores->has[first++] = true;
        if (!*end)
            return EVENER_OK;
        item = end + 1 + strspn(end + 1, " ");
    }
    return evener_fail(error, EVENER_BAD_INPUT, "%s is '%s'; it must be a list such as 0-3,8", what, text);
}
