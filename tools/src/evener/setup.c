#include "evener/setup.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "base/options.h"
#include "base/plugin.h"
#include "blas3/product.h"
#include "common/program.h"

enum { DEFAULT_BLOCK = 256, SIZES = 10 };

/* What the commands of all ranks have in common. */
typedef struct {
    const evener_routine *routine;
    char builder[PATH_MAX], library[PATH_MAX];
    const choices *chosen;
    int64_t largest; /* 0 for the default */
} recipe;

static bool takes(const evener_routine *routine, const char *key)
{
    evener_error ignored;
    const evener_facts one = {1, &(evener_fact){.key = (char *)key}};

    return evener_options_check(&one, routine->options, &ignored) == EVENER_OK;
}

/* `own` has g for a GPU's rank, and overrides the user's choices. */
static evener_status rank_options(const recipe *all, const evener_facts *own, evener_facts *options,
                                  evener_error *error)
{
    const char *gpu = evener_facts_get(own, "g");
    evener_status status = evener_facts_merge(options, &all->chosen->both, error);

    if (!status && evener_routine_is_gemm(all->routine) && !evener_facts_get(options, "k"))
        status = evener_facts_set(options, error, "k", "%d", DEFAULT_BLOCK);
    /* Said outright, since a build whose default is cuda would put a rank without g on GPU 0. */
    if (!status && !gpu && takes(all->routine, "backend"))
        status = evener_facts_set(options, error, "backend", "cpu");
    if (!status && gpu)
        status = evener_facts_set(options, error, "g", "%s", gpu);
    if (status || (status = evener_facts_merge(options, gpu ? &all->chosen->gpu : &all->chosen->cpu, error)) ||
        (status = evener_facts_merge(options, own, error)))
        return status;
    return evener_options_check(options, all->routine->options, error);
}

static evener_status add_sizes(const recipe *all, const evener_facts *options, int64_t memory, setup *job,
                               evener_words *command, evener_error *error)
{
    evener_type type = EVENER_D;
    int64_t k = DEFAULT_BLOCK, largest = all->largest;
    evener_status status = EVENER_OK;

    if (evener_routine_is_gemm(all->routine) && !(status = evener_type_of(options, &type, error)) &&
        !(status = evener_facts_integer(options, "k", 1, 1 << 20, &k, error))) {
        job->element_bytes = evener_element_bytes(type);
        largest = largest ? largest : evener_divide_up(memory, 3 * job->element_bytes * k * k);
    }
    if (largest) {
        evener_words_add(command, "-U%" PRId64, largest);
        evener_words_add(command, "-s%d", SIZES);
    }
    return status;
}

static evener_status add_rank(const recipe *all, const char *host, const char *core_list, const evener_facts *own,
                              int64_t memory, setup *job, evener_error *error)
{
    evener_facts options = {0};
    evener_launch_rank *rank = &job->ranks[job->count++];
    evener_status status = rank_options(all, own, &options, error);
    char *text = evener_options_text(&options);

    *rank = (evener_launch_rank){.host = host, .core_list = core_list};
    /* A launcher cannot pass on an empty list of suboptions. */
    evener_words_extend(&rank->command, (char *[]){(char *)all->builder, "-l", (char *)all->library,
                                                   options.count ? "-o" : NULL, text, NULL});
    if (!status)
        status = add_sizes(all, &options, memory, job, &rank->command, error);
    if (!text || rank->command.incomplete)
        status = evener_no_memory(error);
    free(text);
    evener_facts_free(&options);
    return status;
}

static evener_status begin(const char *library, size_t ranks, recipe *all, setup *job, evener_error *error)
{
    *job = (setup){.ranks = calloc(ranks + 1, sizeof *job->ranks)};
    if (!job->ranks)
        return evener_no_memory(error);

    evener_status status = evener_routine_load(library, &all->routine, error);
    if (!status && !(strpbrk(library, "./") && realpath(library, all->library)))
        status = evener_path(all->library, error, "%s", library);
    return status ? status : evener_program_path("tools", "builder", all->builder, error);
}

static evener_status add_node(const recipe *all, const node *host, setup *job, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (const node_rank *rank = host->ranks; rank < host->ranks + host->count && !status; rank++) {
        evener_facts own = {0};
        const discovered_device *device = &rank->device;
        /* A routine that has no suboption backend counts its GPUs as CUDA does. */
        if (device->gpu >= 0 && takes(all->routine, "backend"))
            status = evener_gpu_choose((evener_gpu){.backend = device->backend, device->index}, &own, error);
        else if (device->gpu >= 0 &&
                 (strcmp(device->backend, "cuda") == 0 || evener_facts_get(&all->chosen->gpu, "backend")))
            status = evener_facts_set(&own, error, "g", "%d", device->index);
        else if (device->gpu >= 0)
            continue;
        if (!status && !(status = evener_facts_set(&own, error, "threads", "%d", rank->threads)))
            status = add_rank(all, host->host.text, rank->core_list, &own, host->memory.total, job, error);
        evener_facts_free(&own);
    }
    return status;
}

evener_status setup_make(const job_hosts *hosts, const choices *chosen, const char *library, int64_t largest,
                         setup *job, evener_error *error)
{
    recipe all = {.chosen = chosen, .largest = largest};
    size_t ranks = 0;

    for (size_t i = 0; i < hosts->count; i++)
        ranks += hosts->nodes[i].count;

    evener_status status = begin(library, ranks, &all, job, error);
    for (size_t i = 0; i < hosts->count && !status; i++)
        status = add_node(&all, &hosts->nodes[i], job, error);
    return status;
}

evener_status setup_from_conf(const evener_conf *conf, const choices *chosen, const char *library, int64_t largest,
                              setup *job, evener_error *error)
{
    recipe all = {.chosen = chosen, .largest = largest};
    int64_t memory = evener_host_memory().total;
    evener_status status = begin(library, conf->count, &all, job, error);

    for (const evener_conf_rank *rank = conf->ranks; rank < conf->ranks + conf->count && !status; rank++)
        if ((status = add_rank(&all, rank->host, rank->core_list, &rank->options, memory, job, error)))
            evener_describe(error, "rank %zu on %s: %s", job->count - 1, rank->host, error->message);
    return status;
}

void setup_free(setup *job)
{
    for (size_t i = 0; i < job->count; i++)
        evener_words_free(&job->ranks[i].command);
    free(job->ranks);
}

evener_status setup_write(const setup *job, const char *folder, bool *own_rankfile, evener_error *error)
{
    static const char *const names[] = {
        [EVENER_APPFILE] = "appfile_fpm", [EVENER_MACHINEFILE] = "machinefile", [EVENER_RANKFILE] = "rankfile"};
    const evener_launch_file last = job->ranks[0].core_list ? EVENER_RANKFILE : EVENER_MACHINEFILE;
    evener_status status = evener_make_folders(folder, error);

    for (evener_launch_file kind = EVENER_APPFILE; kind <= last && !status; kind++) {
        char path[PATH_MAX];
        bool differs = false;
        if (!(status = evener_path(path, error, "%s/%s", folder, names[kind])))
            status = program_write_launch_file(kind, path, job->ranks, job->count, &differs, error);
        *own_rankfile = differs && kind == EVENER_RANKFILE;
    }
    return status;
}
