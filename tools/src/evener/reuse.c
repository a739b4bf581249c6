/* Letting the models of one host stand for another. */
#include "evener/steps.h"

#include <string.h>

#include "common/program.h"
#include "planner/request.h"

/* What a host has not yet given to a rank. */
typedef struct {
    const node *host;
    evener_cores idle;
    int cores;
    bool taken[EVENER_MOST_GPUS];
} free_devices;

/* A measured rank's place on a host. */
typedef struct {
    int gpu, threads;
    char core_list[EVENER_LIST_LENGTH];
} match;

static bool take_gpu(free_devices *left, const char *name, const char *backend, match *found)
{
    evener_error ignored;

    for (size_t i = 0; i < left->host->count && left->host->ranks[i].device.gpu >= 0; i++) {
        const node_rank *rank = &left->host->ranks[i];
        evener_cores feeder;
        if (left->taken[i] || strcmp(rank->device.info.name, name) != 0 || strcmp(rank->device.backend, backend) != 0 ||
            evener_cores_parse("slot", rank->core_list, &feeder, &ignored))
            continue;
        left->taken[i] = true;
        left->cores--;
        for (int core = 0; core < EVENER_MOST_CORES && !left->host->loose; core++)
            left->idle.has[core] &= !feeder.has[core];
        *found = (match){.gpu = rank->device.index};
        memcpy(found->core_list, rank->core_list, sizeof found->core_list);
        return true;
    }
    return false;
}

static bool take_cores(free_devices *left, const char *name, int threads, match *found)
{
    const node *host = left->host;
    evener_cores core_list = {0};
    evener_error ignored;

    if (host->cores_only_feed || strcmp(host->processor, name) != 0 || threads > left->cores)
        return false;
    left->cores -= threads;
    *found = (match){.gpu = -1, .threads = threads};
    for (int core = 0; core < EVENER_MOST_CORES && threads > 0 && !host->loose; core++)
        if ((core_list.has[core] = left->idle.has[core])) {
            left->idle.has[core] = false;
            threads--;
        }
    return evener_cores_text(host->loose ? &left->idle : &core_list, found->core_list, &ignored) == EVENER_OK;
}

/* The GPU has another number here, and Evener may lie elsewhere, so the command is made anew. */
static evener_status reuse_match(const evener_request *models, size_t rank, const node *host, const match *found,
                                 evener_run *to, evener_error *error)
{
    const evener_run_place place = {host->host.text, found->core_list, host->memory.total};
    evener_status status = evener_run_copy_rank(models->cluster->runs, rank, 0, &place, to, error);

    if (status)
        return status;

    evener_run_rank *added = &to->ranks[to->count - 1];
    evener_facts words = {0};

    if (found->gpu >= 0)
        status = evener_facts_set(&added->options, error, "g", "%d", found->gpu);
    if (!status)
        status = models->routine->command(&added->options, &words, error);
    evener_words_free(&added->command);
    evener_words_add_values(&added->command, &words);
    evener_facts_free(&words);
    return added->command.incomplete ? evener_no_memory(error) : status;
}

/* Matches the ranks of the measured node `name`, GPUs first, and appends them to `to` unless that is NULL. A GPU is
 * worth more than any cores. */
static evener_status fit(const evener_request *models, const char *name, const node *host, evener_run *to, int *worth,
                         evener_error *error)
{
    const evener_cluster *cluster = models->cluster;
    const size_t count = cluster->count;
    free_devices left = {.host = host, .cores = host->granted};
    evener_status status = evener_cores_parse("cores", host->usable, &left.idle, error);

    *worth = 0;
    for (size_t turn = 0; turn < 2 * count && !status; turn++) {
        size_t i = turn < count ? turn : turn - count;
        const evener_run_rank *rank = &cluster->runs->ranks[i];
        const evener_kind *kind = evener_kind_of(cluster, i);
        int64_t threads = 1;
        match found;
        if (!evener_same_host(rank->host, name) || kind->is_gpu != (turn < count) ||
            (status = evener_facts_integer(&rank->options, "threads", 1, EVENER_MOST_CORES, &threads, error)))
            continue;
        if (!(kind->is_gpu
                  ? take_gpu(&left, evener_kind_name(kind), evener_facts_get(&kind->model.facts, "backend"), &found)
                  : take_cores(&left, evener_kind_name(kind), (int)threads, &found)))
            continue;
        *worth += found.gpu < 0 ? found.threads : EVENER_MOST_CORES;
        if (to)
            status = reuse_match(models, i, host, &found, to, error);
    }
    return status;
}

static evener_status reuse_on_host(const evener_request *models, const node *host, evener_run *to, evener_error *error)
{
    const evener_run *run = models->cluster->runs;
    const char *best = NULL;
    int most = 0, worth;
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < run->count && !status; i++) {
        const char *name = run->ranks[i].host;
        if ((i && evener_same_host(name, run->ranks[i - 1].host)) ||
            (status = fit(models, name, host, NULL, &worth, error)))
            continue;
        if (worth > most || (worth && worth == most && evener_same_host(name, host->host.text))) {
            most = worth;
            best = name;
        }
    }
    if (!status && !best)
        program_say("warning: leaving out %s: no rank of %s fits its %d core%s of %s, or its GPUs", host->host.text,
                    run->folder, host->granted, host->granted == 1 ? "" : "s", host->processor);
    return status || !best ? status : fit(models, best, host, to, &worth, error);
}

evener_status reuse_on_hosts(const char *folder, const job_hosts *hosts, evener_run *to, evener_error *error)
{
    evener_cluster cluster = {0};
    evener_request models = {.cluster = &cluster};
    evener_status status = evener_cluster_add_run(&cluster, folder, NULL, NULL, error);

    if (!status)
        status = evener_request_find_routine(&models, "mxm", error);
    for (size_t i = 0; i < hosts->count && !status; i++)
        status = reuse_on_host(&models, &hosts->nodes[i], to, error);
    if (!status && !to->count)
        status = evener_fail(error, EVENER_NO_DEVICE,
                             "no host is like one in %s; ask for such hosts, or measure these by leaving out --models",
                             cluster.runs->folder);
    evener_cluster_free(&cluster);
    return status;
}
