/* A host as part of a job: the devices granted, and a rank for each. */
#include "evener/job_hosts.h"

#include <stdlib.h>

#include "base/number.h"
#include "platform/rank_cores.h"

/* Grid Engine's 0,0:0,1 is a rankfile's 0:0;0:1. */
static evener_status keep_to_pairs(evener_machine *machine, const char *pairs, evener_error *error)
{
    char *core_list = strdup(pairs);
    evener_cores cores;

    for (char *c = core_list; c && *c; c++)
        *c = (char)(*c == ':' ? ';' : *c == ',' ? ':' : *c);

    evener_status status =
        core_list ? evener_machine_core_list(machine, core_list, &cores, error) : evener_no_memory(error);
    free(core_list);
    if (status || (status = evener_machine_keep_to(machine, &cores, error)))
        return evener_fail(error, status, "Grid Engine's binding %s does not suit this host's cores", pairs);
    return EVENER_OK;
}

static evener_status narrow(const choices *chosen, const evener_grant *grant, evener_machine *machine, node *here,
                            evener_error *error)
{
    evener_status status = grant->cores ? keep_to_pairs(machine, grant->cores, error) : EVENER_OK;

    if (status ||
        (chosen->cores.kind == CHOSE_LIST && (status = evener_machine_keep_to(machine, &chosen->cores.list, error))))
        return status;

    evener_cores usable = evener_machine_cores(machine, machine->allowed);
    here->loose = !grant->whole && grant->slots < evener_cores_count(&usable);
    if (here->loose)
        machine->quota = (int)evener_min(machine->quota, grant->slots);
    here->granted = evener_machine_usable(machine);
    here->sockets = hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_PACKAGE);
    here->numa_nodes = hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_NUMANODE);
    here->cores = machine->cores;
    snprintf(here->processor, sizeof here->processor, "%s", evener_machine_processor(machine));
    return evener_cores_text(&usable, here->usable, error);
}

static evener_status take_cores(const evener_machine *machine, const discovered_devices *devices,
                                const evener_cores cores_of[], node *here, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < here->count && !status; i++) {
        node_rank *rank = &here->ranks[i];
        int first = 0;
        while (!cores_of[i].has[first])
            first++;
        rank->device = i < devices->gpu_count ? devices->gpus[i] : devices->cpu;
        rank->threads = evener_cores_count(&cores_of[i]);
        rank->numa = evener_machine_numa(machine, first);
        if (here->loose)
            memcpy(rank->core_list, here->usable, sizeof rank->core_list);
        else
            status = evener_cores_text(&cores_of[i], rank->core_list, error);
    }
    return status;
}

static evener_status lay_out(const evener_machine *machine, const discovered_devices *devices, int threads, node *here,
                             evener_error *error)
{
    const char *buses[EVENER_MOST_GPUS];
    const evener_ranks_wanted wish = {devices->gpu_count, buses, !here->cores_only_feed, threads};
    size_t most = wish.gpus + (size_t)machine->cores;
    evener_cores *cores_of = calloc(most, sizeof *cores_of);
    evener_status status;

    for (size_t gpu = 0; gpu < wish.gpus; gpu++)
        buses[gpu] = devices->gpus[gpu].info.bus;
    if (cores_of && (here->ranks = calloc(most, sizeof *here->ranks))) {
        here->count = evener_rank_cores_choose(machine, &wish, cores_of);
        status = take_cores(machine, devices, cores_of, here, error);
    } else
        status = evener_no_memory(error);
    free(cores_of);
    return status;
}

static evener_status find_ranks(const choices *chosen, const job_context *context, const evener_machine *machine,
                                node *here, evener_error *error)
{
    int asked = chosen->threads ? chosen->threads : here->granted;
    discovered_devices devices;

    if (asked > here->granted)
        return evener_fail(error, EVENER_BAD_INPUT, "--threads is %d, but the job may use only %d cores", asked,
                           here->granted);

    evener_status status = discover_devices(chosen, context, asked, &devices, error);
    if (status)
        return status;
    here->withheld_gpus = devices.withheld_gpus;
    here->unusable = devices.unusable;
    /* A library with fewer threads than that, such as GSL's, gets more ranks instead. */
    int threads = devices.cpu.info.threads;
    return lay_out(machine, &devices, threads < asked ? threads : chosen->threads, here, error);
}

evener_status node_find(const choices *chosen, const job_context *context, node *here, evener_error *error)
{
    evener_machine machine;
    evener_status status = evener_machine_open(&machine, true, error);

    *here = (node){.memory = evener_host_memory(), .cores_only_feed = chosen->cores.kind == CHOSE_NONE};
    if (!status && !(status = narrow(chosen, &context->grant, &machine, here, error)))
        status = find_ranks(chosen, context, &machine, here, error);
    evener_machine_close(&machine);
    return status;
}

const char *node_device_name(const node *host, const node_rank *rank)
{
    return rank->device.gpu < 0 ? host->processor : rank->device.info.name;
}
