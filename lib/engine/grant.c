#include "engine/grant.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "platform/allocation.h"

/* -1 if it is not set. */
static int64_t number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text && *text ? strtoll(text, NULL, 10) : -1;
}

/* From a list with an entry for each host of the step, such as 4(x2),3. */
static int64_t slurm_tasks_here(void)
{
    char *text = getenv("SLURM_STEP_TASKS_PER_NODE");

    for (int64_t host = number_in("SLURM_NODEID"); text && host >= 0;
         text = (text = strchr(text, ',')) ? text + 1 : NULL) {
        const int64_t tasks = strtoll(text, &text, 10);
        const int64_t hosts = strncmp(text, "(x", 2) == 0 ? strtoll(text + 2, &text, 10) : 1;
        if (host < hosts)
            return tasks;
        host -= evener_max(hosts, 1);
    }
    return -1;
}

evener_range evener_launched_place(void)
{
    const evener_range places[] = {{number_in("OMPI_COMM_WORLD_LOCAL_RANK"), number_in("OMPI_COMM_WORLD_LOCAL_SIZE")},
                                   {number_in("MPI_LOCALRANKID"), number_in("MPI_LOCALNRANKS")},
                                   {number_in("SLURM_LOCALID"), slurm_tasks_here()}};

    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (places[i].first >= 0 && places[i].first < places[i].count && places[i].count <= INT_MAX)
            return places[i];
    return (evener_range){0, 1};
}

int evener_granted_cores(const evener_machine *machine)
{
    const int64_t share = evener_min(machine->cores, machine->quota) / evener_launched_place().count;

    return (int)evener_max(evener_min(evener_machine_usable(machine), share), 1);
}

static const char *named_gpus(const evener_facts *options)
{
    const char *list = evener_facts_get(options, "gpus");

    return list ? list : evener_facts_get(options, "g");
}

const char *evener_listed_gpus(const evener_facts *options)
{
    const char *list = named_gpus(options);

    return list && strcasecmp(list, "all") == 0 ? NULL : list;
}

static evener_status read_list(const char *list, evener_cores *gpus, evener_error *error)
{
    char commas[EVENER_LIST_LENGTH];

    if (strcasecmp(list, "none") == 0)
        return EVENER_OK;
    snprintf(commas, sizeof commas, "%s", list);
    for (char *colon = commas; (colon = strchr(colon, ':'));)
        *colon = ',';
    return evener_cores_parse("gpus", commas, gpus, error);
}

static void find_listed(const char *backend, evener_gpu_grant *grant)
{
    int enough = EVENER_MOST_CORES;

    while (enough > 0 && !grant->gpus.has[enough - 1])
        enough--;
    evener_gpus_find(backend, enough, false, &grant->found);
}

static void find_granted(const evener_facts *options, const char *backend, evener_gpu_grant *grant)
{
    const evener_scheduler scheduler = evener_scheduler_here();
    evener_gpu_list *found = &grant->found;

    evener_gpus_find(backend, EVENER_MOST_GPUS, scheduler && !named_gpus(options), found);
    grant->why = found->why;
    if (found->withheld && found->count == 0 && scheduler != EVENER_SLURM)
        evener_describe(&grant->why, "%s does not say which are this job's; the suboption gpus names them",
                        found->withheld);
}

/* The ranks take turns in choosing, so that each GPU has as few processes as may be. */
static void deal(int64_t gpus, evener_range place, evener_gpu_grant *grant)
{
    if (gpus == 0)
        return;
    grant->sharers = evener_divide_up(place.count - place.first % gpus, gpus);
    for (int64_t gpu = place.first % gpus; gpu < gpus; gpu += place.count)
        grant->gpus.has[gpu] = true;
}

evener_status evener_grant_gpus(const evener_facts *options, const char *backend, evener_range place,
                                evener_gpu_grant *grant, evener_error *error)
{
    const char *plural = evener_facts_get(options, "gpus"), *alias = evener_facts_get(options, "g");
    const char *list = evener_listed_gpus(options);
    const bool chosen = named_gpus(options) || evener_facts_get(options, "sharers");

    if (plural && alias && strcmp(plural, alias) != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the GPUs are given twice, as gpus=%s and g=%s", plural, alias);
    if (getenv("SLURM_GPUS_PER_TASK") || (place.count == 0 && chosen))
        place = (evener_range){0, 1};
    else if (place.count == 0)
        place = evener_launched_place();
    *grant = (evener_gpu_grant){.listed = list != NULL, .sharers = place.count};

    const evener_status status = list ? read_list(list, &grant->gpus, error) : EVENER_OK;
    if (!list) {
        find_granted(options, backend, grant);
        deal(grant->found.count, place, grant);
    } else if (!status) {
        find_listed(backend, grant);
    }
    return status ? status : evener_facts_integer(options, "sharers", 1, INT_MAX, &grant->sharers, error);
}
