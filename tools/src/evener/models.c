#include "evener/models.h"

#include <stdlib.h>

#include "base/file.h"
#include "common/program.h"
#include "evener/cache.h"
#include "evener/lend.h"
#include "evener/scratch.h"

/* Not from appfile_fpm, which in a kept folder may be the user's own and would put other models in the cache. */
static evener_status measure(const workplace *place, const evener_launch_rank ranks[], size_t count, double seconds,
                             const char *scratch, evener_run *measured, evener_error *error)
{
    launch_job job = {0};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < count && !status; i++) {
        evener_words command = {0};
        evener_words_append(&command, &ranks[i].command);
        evener_words_add(&command, "--time-limit=%g", seconds);
        status = launch_job_add(&job, ranks[i].host, ranks[i].slot, &command, error);
    }
    if (!status) {
        program_say("measuring %s for up to %g s", ranks[0].host, seconds);
        status = step_build(place, &job, scratch, false, measured, error);
    }
    launch_job_free(&job);
    return status;
}

static evener_status models_of(const workplace *place, const node *host, const evener_launch_rank ranks[],
                               const model_source *source, const char *scratch, evener_run *found, evener_error *error)
{
    cache_entry entry;
    evener_error trouble;
    evener_status status = EVENER_OK, uncached = cache_open(cache_key(host, ranks), &entry, &trouble);

    if (!uncached && !source->again && evener_run_read(entry.folder, found, &trouble) == EVENER_OK)
        program_say("using the models in %s for %s", found->folder, host->host.text);
    else if (!(status = measure(place, ranks, host->count, source->seconds, scratch, found, error)) &&
             (uncached || cache_store(&entry, found, &trouble)))
        program_say("warning: the models cannot be cached: %s", trouble.message);
    cache_close(&entry);
    return status;
}

/* A kind of host is what the cache has an entry for. */
typedef struct {
    uint64_t key;
    evener_run models;
} kind;

static evener_status lend_kind(const kind kinds[], size_t number, const node *host, evener_run *run,
                               evener_error *error)
{
    const evener_run *from = &kinds[number].models;
    evener_status status =
        from->count == host->count
            ? EVENER_OK
            : evener_fail(error, EVENER_BAD_INPUT, "%s has %zu ranks, not %zu", from->folder, from->count, host->count);

    for (size_t i = 0; i < host->count && !status; i++)
        status = lend_rank(from, i, number, &(lend_place){host->host.text, host->ranks[i].slot, host->memory.total},
                           run, error);
    return status ? evener_fail(error, status, "%s; --remeasure replaces the cached models", error->message) : status;
}

static evener_status gather_cached(const workplace *place, const cluster *hosts, const setup *job,
                                   const model_source *source, const char *scratch, evener_run *run,
                                   evener_error *error)
{
    kind *kinds = calloc(hosts->count, sizeof *kinds);
    const evener_launch_rank *ranks = job->ranks;
    size_t count = 0;
    evener_status status = kinds ? EVENER_OK : evener_no_memory(error);

    for (const node *host = hosts->nodes; host < hosts->nodes + hosts->count && !status; ranks += host++->count) {
        uint64_t key = cache_key(host, ranks);
        size_t number = 0;
        while (number < count && kinds[number].key != key)
            number++;
        if (number == count) {
            kinds[count++].key = key;
            status = models_of(place, host, ranks, source, scratch, &kinds[number].models, error);
        }
        if (!status)
            status = lend_kind(kinds, number, host, run, error);
    }
    for (size_t i = 0; i < count; i++)
        evener_run_free(&kinds[i].models);
    free(kinds);
    return status;
}

static bool starts_host(const evener_run *run, size_t rank)
{
    return !rank || strcmp(run->ranks[rank].host, run->ranks[rank - 1].host) != 0;
}

/* A builder run with one rank on each host, and next to nothing to compute. */
static evener_status measure_network(const workplace *place, const char *builder, const char *scratch, evener_run *run,
                                     evener_error *error)
{
    char *const words[] = {(char *)builder, "-l", "mxm", "-o", "k=8,backend=cpu,threads=1", "-U1", "-s1", "-R3", NULL};
    launch_job job = {0};
    evener_run links = {0};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < run->count && !status; i++)
        if (starts_host(run, i)) {
            evener_words command = {0};
            evener_words_extend(&command, words);
            status = launch_job_add(&job, run->ranks[i].host, run->ranks[i].slot, &command, error);
        }
    if (!status && job.apps.count > 1) {
        program_say("measuring the network between %zu hosts", job.apps.count);
        status = step_build(place, &job, scratch, true, &links, error);
    }
    for (size_t i = 0, host = 0; i < run->count && links.count && !status; i++) {
        host += i && starts_host(run, i);
        run->ranks[i].bandwidth = links.ranks[host].bandwidth;
        run->ranks[i].latency = links.ranks[host].latency;
    }
    evener_run_free(&links);
    launch_job_free(&job);
    return status;
}

evener_status models_gather(const workplace *place, const cluster *hosts, const setup *job, const model_source *source,
                            evener_error *error)
{
    char scratch[PATH_MAX];
    evener_run run = {0};
    evener_status status = scratch_make(place->folder, scratch, error);

    if (status)
        return status;
    if (!(status = evener_run_begin(place->folder, &run, error))) {
        if (!(status = source->folder ? lend_to_hosts(source->folder, hosts, &run, error)
                                      : gather_cached(place, hosts, job, source, scratch, &run, error)) &&
            !(status = measure_network(place, job->ranks->command.items[0], scratch, &run, error)))
            status = evener_run_finish(&run, error);
        if (status)
            scratch_remove(run.folder);
    }
    evener_run_free(&run);
    scratch_remove(scratch);
    return status;
}
