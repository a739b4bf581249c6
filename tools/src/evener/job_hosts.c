#include "evener/job_hosts.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "common/program.h"

/* In a job, a machinefile can only narrow what was granted. */
static evener_status add_listed(const evener_hosts *granted, const char *name, const evener_grant *listed,
                                evener_hosts *hosts, evener_error *error)
{
    size_t at = evener_hosts_find(granted, name);
    int slots = listed->whole ? -1 : listed->slots;

    if (!evener_scheduler_here())
        return evener_hosts_add(hosts, at < granted->count ? granted->names[at] : name, slots, listed->cores, error);
    if (at == granted->count)
        return evener_fail(error, EVENER_BAD_INPUT, "the machinefile lists %s, which is not among this job's hosts",
                           name);
    const evener_grant *grant = &granted->grants[at];
    return evener_hosts_add(hosts, granted->names[at], slots < 0 ? grant->slots : (int)evener_min(slots, grant->slots),
                            grant->cores, error);
}

static evener_status list_hosts(const char *machinefile, evener_hosts *hosts, evener_error *error)
{
    evener_hosts granted, listed = {0};

    if (!machinefile)
        return evener_allocation_read(hosts, error);

    evener_status status = evener_allocation_read(&granted, error);
    if (!status)
        status = evener_hosts_read(machinefile, &listed, error);
    for (size_t i = 0; i < listed.count && !status; i++)
        status = add_listed(&granted, listed.names[i], &listed.grants[i], hosts, error);
    evener_hosts_free(&listed);
    evener_hosts_free(&granted);
    return status;
}

static bool is_this_host(const evener_hosts *listed)
{
    return listed->count == 1 && evener_same_host(listed->names[0], "localhost");
}

bool job_is_on_this_host(void)
{
    evener_hosts granted = {0};
    evener_error ignored;
    const bool here = !evener_allocation_read(&granted, &ignored) && is_this_host(&granted);

    evener_hosts_free(&granted);
    return here;
}

static job_context context_of(const evener_hosts *listed, size_t host)
{
    return (job_context){evener_scheduler_here(), listed->count > 1, listed->grants[host]};
}

static evener_status ask_in(const char *folder, const choices *chosen, const evener_hosts *listed, job_hosts *hosts,
                            evener_error *error)
{
    launch_job job = {.unbound = true, .arguments = (char *[]){(char *)folder, NULL}};
    /* Any other folder may be missing on a host, which some launchers take badly. */
    child_process child = {.name = "starting evener on each host", .folder = "/", .output = CHILD_PROGRESS};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < listed->count && !status; i++) {
        const job_context context = context_of(listed, i);
        evener_words command = {0};
        if (!(status = probe_command(chosen, &context, &command, error)))
            status = launch_job_add(&job, listed->names[i], NULL, &command, error);
    }
    if (!status)
        status = launcher_run(&hosts->launch, &job, &child, error);
    for (size_t i = 0; i < listed->count && !status; i++)
        if ((status = probe_answer(folder, i, &hosts->nodes[i], error)))
            evener_describe(error, "%s: %s", listed->names[i], error->message);
    launch_job_free(&job);
    return status;
}

/* Under Slurm even this host is asked, since a step may see other cores and GPUs than this process does. */
static evener_status find_nodes(const choices *chosen, const char *shared, const evener_hosts *listed, job_hosts *hosts,
                                evener_error *error)
{
    const job_context context = context_of(listed, 0);
    char folder[PATH_MAX];

    hosts->remote = !is_this_host(listed);
    if (!hosts->remote && (!HAVE_MPI || context.scheduler != EVENER_SLURM || !evener_allocation_is_described()))
        return node_find(chosen, &context, hosts->nodes, error);

    evener_status status = launcher_require_mpi("using other hosts", error);
    if (status)
        return status;
    child_catch_signals();
    if (!(status = evener_make_scratch(hosts->remote ? shared : NULL, folder, error))) {
        status = ask_in(folder, chosen, listed, hosts, error);
        evener_remove_folder(folder);
    }
    child_raise_signal();
    return status;
}

/* Gives the nodes the launcher's names for them, and drops those with nothing to use. */
static evener_status keep_usable(const evener_hosts *listed, job_hosts *hosts, evener_error *error)
{
    bool told = false;

    hosts->count = 0;
    for (size_t i = 0; i < listed->count; i++) {
        node found = hosts->nodes[i];
        snprintf(found.host.text, sizeof found.host.text, "%s", listed->names[i]);
        if (found.withheld_gpus && !told)
            program_say("%s shows GPUs, but Slurm granted none there; --gpus all uses them anyway", found.host.text);
        told |= found.withheld_gpus > 0;
        if (*found.unusable.message)
            program_say("warning: %s has GPUs that cannot be used: %s", found.host.text, found.unusable.message);
        if (found.loose)
            setenv("EVENER_BIND", "keep", 0);
        if (found.count)
            hosts->nodes[hosts->count++] = found;
        else
            free(found.ranks);
    }
    if (!hosts->count)
        return evener_fail(error, EVENER_NO_DEVICE,
                           "no device is left to use: there is no GPU, and no core was chosen");
    return EVENER_OK;
}

evener_status job_hosts_open(const choices *chosen, const char *shared, job_hosts *hosts, evener_error *error)
{
    evener_hosts listed = {0};
    evener_status status = list_hosts(chosen->machinefile, &listed, error);

    *hosts = (job_hosts){.launch.mpirun = *chosen->mpirun ? chosen->mpirun : NULL};
    if (!status && !listed.grants)
        status = evener_fail(error, EVENER_BAD_INPUT, "there are no hosts to run on");
    if (!status && !(hosts->nodes = calloc(listed.count, sizeof *hosts->nodes)))
        status = evener_no_memory(error);
    if (!status) {
        hosts->count = listed.count;
        status = find_nodes(chosen, shared, &listed, hosts, error);
    }
    if (!status)
        status = keep_usable(&listed, hosts, error);
    evener_hosts_free(&listed);
    return status;
}

void job_hosts_close(job_hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->nodes[i].ranks);
    free(hosts->nodes);
}
