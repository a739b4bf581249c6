/* Where a cluster's devices come from: a builder run, copies of its hosts, or model files. */
#include "planner/cluster.h"

#include <dirent.h>
#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/number.h"
#include "platform/hosts.h"

typedef struct indexed_rank {
    const evener_run_rank *rank;
    struct indexed_rank *first, *next, *last; /* on its host; only the first knows the last */
    size_t host, device; /* in the cluster: its measured host, and the first device made from it; or SIZE_MAX */
} indexed_rank;

/* A run's ranks by host. Starts zeroed. */
typedef struct {
    const evener_run *run;
    indexed_rank *ranks;
    void *tree; /* of each host's first rank */
} run_index;

static int by_host(const void *a, const void *b)
{
    return evener_host_compare(((const indexed_rank *)a)->rank->host, ((const indexed_rank *)b)->rank->host);
}

static evener_status read_run(evener_cluster *cluster, const char *folder, run_index *index, evener_error *error)
{
    const evener_status status = evener_cluster_read_run(cluster, folder, error);

    if (status)
        return status;
    index->run = &cluster->runs[cluster->run_count - 1];
    if (!(index->ranks = calloc(index->run->count, sizeof *index->ranks)))
        return evener_no_memory(error);
    for (size_t i = 0; i < index->run->count; i++) {
        indexed_rank *own = &index->ranks[i];
        *own = (indexed_rank){&index->run->ranks[i], .host = SIZE_MAX, .device = SIZE_MAX};
        indexed_rank *const *first = tsearch(own, &index->tree, by_host);
        if (!first)
            return evener_no_memory(error);
        own->first = *first;
        if (own->first->last)
            own->first->last->next = own;
        own->first->last = own;
    }
    return EVENER_OK;
}

static void keep_entry(void *entry)
{
    (void)entry;
}

static void free_index(run_index *index)
{
    tdestroy(index->tree, keep_entry);
    free(index->ranks);
}

/* NULL if the host was not measured. */
static indexed_rank *first_on(const run_index *index, const char *host)
{
    const indexed_rank wanted = {.rank = &(evener_run_rank){.host = (char *)host}};
    indexed_rank *const *first = tfind(&wanted, &index->tree, by_host);

    return first ? *first : NULL;
}

static evener_status add_rank(evener_cluster *cluster, const run_index *index, size_t host, indexed_rank *own,
                              evener_error *error)
{
    const size_t device = cluster->count;
    char path[PATH_MAX];
    evener_status status = evener_path(path, error, "%s/%s", index->run->folder, own->rank->model);

    if (status || (status = evener_cluster_add_device(cluster, host, path, own->rank, error)) ||
        cluster->count == device)
        return status;
    if (own->device == SIZE_MAX)
        own->device = device;
    cluster->devices[device].original = own->device;
    return EVENER_OK;
}

static bool same_models(const indexed_rank *a, const indexed_rank *b)
{
    for (; a && b; a = a->next, b = b->next)
        if (strcmp(a->rank->model, b->rank->model) != 0)
            return false;
    return a == b;
}

/* Without a name, any host will do if all are alike. */
static evener_status find_original(const run_index *index, const char *name, indexed_rank **original,
                                   evener_error *error)
{
    const evener_run *run = index->run;

    *original = name ? first_on(index, name) : index->ranks;
    if (!*original)
        return evener_fail(error, EVENER_BAD_INPUT, "%s has no model from %s; it measured hosts such as %s",
                           run->folder, name, run->ranks[0].host);
    for (const indexed_rank *other = index->ranks; other < index->ranks + run->count && !name; other++)
        if (other->first == other && !same_models(*original, other))
            return evener_fail(error, EVENER_BAD_INPUT, "the hosts %s and %s of %s differ; name the one to copy",
                               run->ranks[0].host, other->rank->host, run->folder);
    return EVENER_OK;
}

static evener_status add_copy(evener_cluster *cluster, const run_index *index, const char *name, indexed_rank *original,
                              evener_error *error)
{
    evener_status status = evener_cluster_add_host(cluster, name, original->rank->host, error);

    for (indexed_rank *own = original; own && !status; own = own->next)
        status = add_rank(cluster, index, cluster->host_count - 1, own, error);
    return status;
}

/* Sets the originals of the listed hosts that an entry of `like` is for. */
static evener_status take_likeness(const run_index *index, const evener_hosts *listed, char *entry,
                                   indexed_rank *originals[], evener_error *error)
{
    const char *copy = strchr(entry, '=') ? strsep(&entry, "=") : NULL;
    indexed_rank *original;
    evener_status status = find_original(index, strcasecmp(entry, "any") == 0 ? NULL : entry, &original, error);

    if (!status && copy && !evener_hosts_include(listed, copy))
        return evener_fail(error, EVENER_BAD_INPUT, "%s is to be like %s, but the machinefile does not list it", copy,
                           entry);
    for (size_t i = 0; i < listed->count && !status; i++)
        if (copy ? evener_same_host(listed->names[i], copy) : !originals[i] && !first_on(index, listed->names[i]))
            originals[i] = original;
    return status;
}

static evener_status find_originals(const run_index *index, const evener_hosts *listed, const char *like,
                                    indexed_rank *originals[], evener_error *error)
{
    char *list = strdup(like ? like : ""), *rest;
    evener_status status = list ? EVENER_OK : evener_no_memory(error);
    int general = 0;

    for (char *entry = list ? strtok_r(list, ",", &rest) : NULL; entry && !status; entry = strtok_r(NULL, ",", &rest))
        status = !strchr(entry, '=') && general++
                     ? evener_fail(error, EVENER_BAD_INPUT, "'%s' does not say which host is like which; write NEW=%s",
                                   like, entry)
                     : take_likeness(index, listed, entry, originals, error);
    free(list);
    return status;
}

static bool takes_part(const evener_hosts *listed, indexed_rank *const originals[], const char *host)
{
    const size_t at = evener_hosts_find(listed, host);

    return at < listed->count ? !originals[at] : listed->count == 0;
}

/* In the run's order, in which hosts may take turns. */
static evener_status add_measured(evener_cluster *cluster, const run_index *index, const evener_hosts *listed,
                                  indexed_rank *const originals[], evener_error *error)
{
    evener_status status = EVENER_OK;

    for (indexed_rank *own = index->ranks; own < index->ranks + index->run->count && !status; own++) {
        if (own->first == own && takes_part(listed, originals, own->rank->host)) {
            own->host = cluster->host_count;
            status = evener_cluster_add_host(cluster, own->rank->host, NULL, error);
        }
        if (!status && own->first->host != SIZE_MAX)
            status = add_rank(cluster, index, own->first->host, own, error);
    }
    return status;
}

static evener_status add_listed(evener_cluster *cluster, const run_index *index, const char *machinefile,
                                const evener_hosts *listed, const char *like, evener_error *error)
{
    const evener_run *run = index->run;
    indexed_rank **originals = calloc(listed->count + 1, sizeof(indexed_rank *));
    evener_status status = originals ? find_originals(index, listed, like, originals, error) : evener_no_memory(error);

    if (!status)
        status = add_measured(cluster, index, listed, originals, error);
    for (size_t i = 0; i < listed->count && !status; i++)
        if (originals[i])
            status = add_copy(cluster, index, listed->names[i], originals[i], error);
        else if (!first_on(index, listed->names[i]))
            status = evener_fail(error, EVENER_BAD_INPUT,
                                 "%s lists %s, but %s has no model from that host; run builder there, take it out, or "
                                 "name a measured host with the same hardware, as in --like %s",
                                 machinefile, listed->names[i], run->folder, run->ranks[0].host);
    free(originals);
    return status;
}

evener_status evener_cluster_add_run(evener_cluster *cluster, const char *folder, const char *machinefile,
                                     const char *like, evener_error *error)
{
    evener_hosts listed = {0};
    run_index index = {0};
    evener_status status = read_run(cluster, folder, &index, error);

    if (!status && machinefile)
        status = evener_hosts_read(machinefile, &listed, error);
    if (!status)
        status = add_listed(cluster, &index, machinefile, &listed, like, error);
    free_index(&index);
    evener_hosts_free(&listed);
    return status;
}

static bool is_directory(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static evener_label invent_name(const evener_cluster *cluster)
{
    return evener_format("node%zu", cluster->host_count);
}

evener_status evener_cluster_add_copies(evener_cluster *cluster, const char *path, const char *host, size_t copies,
                                        evener_error *error)
{
    run_index index = {0};
    indexed_rank *original = NULL;
    evener_status status = EVENER_OK;

    if ((host || is_directory(path)) && !(status = read_run(cluster, path, &index, error)))
        status = find_original(&index, host, &original, error);
    for (size_t i = 0; i < copies && !status; i++)
        if (original)
            status = add_copy(cluster, &index, invent_name(cluster).text, original, error);
        else if (!(status = evener_cluster_add_host(cluster, invent_name(cluster).text, path, error)))
            status = evener_cluster_add_device(cluster, cluster->host_count - 1, path, NULL, error);
    free_index(&index);
    return status;
}

static evener_status add_file(evener_cluster *cluster, const char *path, bool apart, evener_error *error)
{
    evener_status status = EVENER_OK;

    if (apart || cluster->host_count == 0)
        status = evener_cluster_add_host(cluster, apart ? invent_name(cluster).text : "localhost", NULL, error);
    return status ? status : evener_cluster_add_device(cluster, cluster->host_count - 1, path, NULL, error);
}

static int is_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

static int is_model(const struct dirent *entry)
{
    return is_file(entry) && fnmatch("*.model", entry->d_name, FNM_CASEFOLD) == 0;
}

static evener_status add_directory(evener_cluster *cluster, const char *folder, bool apart, evener_error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_model, alphasort);

    if (count == 0) {
        free(entries);
        count = scandir(folder, &entries, is_file, alphasort);
    }
    if (count < 0)
        return evener_file_error(error, folder);

    evener_status status = count ? EVENER_OK : evener_fail(error, EVENER_BAD_INPUT, "%s holds no model files", folder);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (!status && !(status = evener_path(path, error, "%s%s%s", folder, slash, entries[i]->d_name)))
            status = add_file(cluster, path, apart, error);
        free(entries[i]);
    }
    free(entries);
    return status;
}

evener_status evener_cluster_add_files(evener_cluster *cluster, char *const paths[], size_t count, bool apart,
                                       evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < count && !status; i++)
        status = (is_directory(paths[i]) ? add_directory : add_file)(cluster, paths[i], apart, error);
    return status;
}
