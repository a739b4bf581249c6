#include "evener/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "common/program.h"
#include "evener/reuse.h"
#include "evener/review.h"
#include "evener/scratch.h"
#include "launcher/child.h"

/* The builder's path is in it, since models name the programs of the installation that made them. */
uint64_t cache_key(const node *host, const evener_launch_rank ranks[])
{
    uint64_t hash = evener_hash_text(evener_hash_text(0, PACKAGE_VERSION), host->processor);

    for (size_t i = 0; i < host->count; i++) {
        const evener_device_info *info = &host->ranks[i].device.info;
        const char *const parts[] = {info->name, info->library, info->kernel, info->file};
        for (size_t part = 0; part < sizeof parts / sizeof *parts; part++)
            hash = evener_hash_text(hash, parts[part]);
        /* The sizes, from -U on, follow the memory that the job happens to have. */
        for (char **word = ranks[i].command.items; *word && strncmp(*word, "-U", 2) != 0; word++)
            hash = evener_hash_text(hash, *word);
    }
    return hash;
}

static evener_status lock(cache_entry *entry, evener_error *error)
{
    char path[PATH_MAX];
    evener_status status = evener_path(path, error, "%s/lock", entry->folder);

    if (status)
        return status;
    if ((entry->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return evener_file_error(error, path);
    /* On a file system without locks two runs both measure, each into a folder of its own. */
    for (int tries = 1; evener_locked_by_another(entry->lock) && !child_signalled(); tries++) {
        if (tries == 5)
            program_say("waiting for another run, which is measuring the same devices");
        evener_sleep(0.1);
    }
    return EVENER_OK;
}

evener_status cache_open(uint64_t key, cache_entry *entry, evener_error *error)
{
    char cache[PATH_MAX];
    evener_status status = evener_cache_folder(cache, error);

    entry->lock = -1;
    if (status || (status = evener_path(entry->folder, error, "%s/%016" PRIx64, cache, key)) ||
        (status = evener_make_folders(entry->folder, error)))
        return status;
    return lock(entry, error);
}

void cache_close(cache_entry *entry)
{
    if (entry->lock >= 0)
        close(entry->lock);
}

/* Engines take rates from every run in the cache. */
static void remove_earlier(const cache_entry *entry, const char *kept)
{
    DIR *folder = opendir(entry->folder);
    char path[PATH_MAX];

    if (!folder)
        return;
    for (const struct dirent *file; (file = readdir(folder));)
        if (fnmatch("models-*[0-9]", file->d_name, 0) == 0 && strverscmp(file->d_name, basename(kept)) < 0 &&
            !evener_path(path, &(evener_error){0}, "%s/%s", entry->folder, file->d_name))
            scratch_remove(path);
    closedir(folder);
}

evener_status cache_store(const cache_entry *entry, const evener_run *run, char folder[PATH_MAX], evener_error *error)
{
    evener_run copy = {0};
    evener_status status = evener_run_begin(entry->folder, &copy, error);

    for (size_t i = 0; i < run->count && !status; i++) {
        const evener_run_rank *rank = &run->ranks[i];
        status = reuse_rank(run, i, 0, &(reuse_place){rank->host, rank->core_list, rank->host_memory}, &copy, error);
    }
    if (!status && !(status = evener_run_finish(&copy, error))) {
        memcpy(folder, copy.folder, sizeof copy.folder);
        review_record(folder, REVIEW_MEASURED);
        remove_earlier(entry, folder);
    }
    evener_run_free(&copy);
    return status;
}
