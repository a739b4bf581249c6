/* Where a cluster's devices come from: a builder run, copies of its hosts, or model files. */
#include "planner/cluster.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/number.h"
#include "platform/hosts.h"

static const evener_run *latest_run(const evener_cluster *cluster)
{
    return &cluster->runs[cluster->run_count - 1];
}

static evener_status add_rank(evener_cluster *cluster, size_t host, const evener_run_rank *rank, evener_error *error)
{
    char path[PATH_MAX];
    evener_status status = evener_path(path, error, "%s/%s", latest_run(cluster)->folder, rank->model);

    return status ? status : evener_cluster_add_device(cluster, host, path, rank, error);
}

/* The first rank from `from` on that is on this host; the run's count if there is none. */
static size_t next_on(const evener_run *run, const char *host, size_t from)
{
    while (from < run->count && !evener_same_host(run->ranks[from].host, host))
        from++;
    return from;
}

/* The run's own spelling of a host; NULL if it was not measured. */
static const char *measured_name(const evener_run *run, const char *host)
{
    const size_t first = next_on(run, host, 0);

    return first < run->count ? run->ranks[first].host : NULL;
}

static bool same_models(const evener_run *run, const char *a, const char *b)
{
    size_t i = next_on(run, a, 0), j = next_on(run, b, 0);

    for (; i < run->count && j < run->count; i = next_on(run, a, i + 1), j = next_on(run, b, j + 1))
        if (strcmp(run->ranks[i].model, run->ranks[j].model) != 0)
            return false;
    return i == j;
}

/* Without a name, any host will do if all are alike. */
static evener_status find_original(const evener_run *run, const char *name, const char **original, evener_error *error)
{
    *original = name ? measured_name(run, name) : run->ranks[0].host;
    if (!*original)
        return evener_fail(error, EVENER_BAD_INPUT, "%s has no model from %s; it measured hosts such as %s",
                           run->folder, name, run->ranks[0].host);
    for (size_t i = 1; i < run->count && !name; i++)
        if (!evener_same_host(run->ranks[i].host, run->ranks[i - 1].host) &&
            !same_models(run, *original, run->ranks[i].host))
            return evener_fail(error, EVENER_BAD_INPUT, "the hosts %s and %s of %s differ; name the one to copy",
                               *original, run->ranks[i].host, run->folder);
    return EVENER_OK;
}

static evener_status add_copy(evener_cluster *cluster, const char *name, const char *original, evener_error *error)
{
    const evener_run *run = latest_run(cluster);
    evener_status status = evener_cluster_add_host(cluster, name, original, error);

    for (size_t i = next_on(run, original, 0); i < run->count && !status; i = next_on(run, original, i + 1))
        status = add_rank(cluster, cluster->host_count - 1, &run->ranks[i], error);
    return status;
}

/* Sets the originals of the listed hosts that an entry of `like` is for. */
static evener_status take_likeness(const evener_run *run, const evener_hosts *listed, char *entry,
                                   const char *originals[], evener_error *error)
{
    const char *copy = strchr(entry, '=') ? strsep(&entry, "=") : NULL, *original;
    evener_status status = find_original(run, strcasecmp(entry, "any") == 0 ? NULL : entry, &original, error);

    if (!status && copy && !evener_hosts_include(listed, copy))
        return evener_fail(error, EVENER_BAD_INPUT, "%s is to be like %s, but the machinefile does not list it", copy,
                           entry);
    for (size_t i = 0; i < listed->count && !status; i++)
        if (copy ? evener_same_host(listed->names[i], copy) : !originals[i] && !measured_name(run, listed->names[i]))
            originals[i] = original;
    return status;
}

static evener_status find_originals(const evener_run *run, const evener_hosts *listed, const char *like,
                                    const char *originals[], evener_error *error)
{
    char *list = strdup(like ? like : ""), *rest;
    evener_status status = list ? EVENER_OK : evener_no_memory(error);
    int general = 0;

    for (char *entry = list ? strtok_r(list, ",", &rest) : NULL; entry && !status; entry = strtok_r(NULL, ",", &rest))
        status = !strchr(entry, '=') && general++
                     ? evener_fail(error, EVENER_BAD_INPUT, "'%s' does not say which host is like which; write NEW=%s",
                                   like, entry)
                     : take_likeness(run, listed, entry, originals, error);
    free(list);
    return status;
}

static bool takes_part(const evener_hosts *listed, const char *const originals[], const char *host)
{
    for (size_t i = 0; i < listed->count; i++)
        if (!originals[i] && evener_same_host(listed->names[i], host))
            return true;
    return listed->count == 0;
}

/* In the run's order, in which hosts may take turns. */
static evener_status add_measured(evener_cluster *cluster, const evener_hosts *listed, const char *const originals[],
                                  evener_error *error)
{
    const evener_run *run = latest_run(cluster);
    const char *absent = "";
    evener_status status = EVENER_OK;

    for (const evener_run_rank *rank = run->ranks; rank < run->ranks + run->count && !status; rank++) {
        size_t end = cluster->host_count;
        while (end > 0 && !evener_same_host(cluster->hosts[end - 1].name, rank->host))
            end--;
        if (end > 0)
            status = add_rank(cluster, end - 1, rank, error);
        else if (evener_same_host(absent, rank->host) || !takes_part(listed, originals, rank->host))
            absent = rank->host;
        else if (!(status = evener_cluster_add_host(cluster, rank->host, NULL, error)))
            status = add_rank(cluster, cluster->host_count - 1, rank, error);
    }
    return status;
}

static evener_status add_listed(evener_cluster *cluster, const char *machinefile, const evener_hosts *listed,
                                const char *like, evener_error *error)
{
    const evener_run *run = latest_run(cluster);
    const char **originals = calloc(listed->count + 1, sizeof *originals);
    evener_status status = originals ? find_originals(run, listed, like, originals, error) : evener_no_memory(error);

    if (!status)
        status = add_measured(cluster, listed, originals, error);
    for (size_t i = 0; i < listed->count && !status; i++)
        if (originals[i])
            status = add_copy(cluster, listed->names[i], originals[i], error);
        else if (!measured_name(run, listed->names[i]))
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
    evener_status status = evener_cluster_read_run(cluster, folder, error);

    if (!status && machinefile)
        status = evener_hosts_read(machinefile, &listed, error);
    if (!status)
        status = add_listed(cluster, machinefile, &listed, like, error);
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
    const char *original = NULL;
    evener_status status = EVENER_OK;

    if ((host || is_directory(path)) && !(status = evener_cluster_read_run(cluster, path, error)))
        status = find_original(latest_run(cluster), host, &original, error);
    for (size_t i = 0; i < copies && !status; i++)
        if (original)
            status = add_copy(cluster, invent_name(cluster).text, original, error);
        else if (!(status = evener_cluster_add_host(cluster, invent_name(cluster).text, path, error)))
            status = evener_cluster_add_device(cluster, cluster->host_count - 1, path, NULL, error);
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
