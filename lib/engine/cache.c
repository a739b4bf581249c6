#include "engine/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <evener/model.h>

#include "base/file.h"
#include "base/hash.h"
#include "blas3/gemm_tuning.h"

/* With less free or under a lower cap, a GPU is measured on products too small to describe it for later programs. */
static const int64_t least_free = (int64_t)512 << 20, least_cap = (int64_t)64 << 20;

#define DEVICES "devices"
#define RUNS "models-*[0-9]"

/* It may not exist yet. */
static evener_status find_folder(char path[PATH_MAX], evener_error *error)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

    if (cache && *cache == '/')
        return evener_path(path, error, "%s/" PACKAGE, cache);
    if (home && *home == '/')
        return evener_path(path, error, "%s/.cache/" PACKAGE, home);
    return evener_fail(error, EVENER_BAD_INPUT, "neither XDG_CACHE_HOME nor HOME names a folder");
}

/* The facts that a model must share with the device. */
static evener_status identify(evener_cache_key key, evener_facts *identity, evener_error *error)
{
    const evener_device_info *info = &key.device->info;
    const char *const facts[][2] = {
        {"routine", "mxm"},         {"device", key.name},     {"backend", key.device->backend_name},
        {"library", info->library}, {"kernel", info->kernel}, {"type", (char[]){evener_type_letter(key.type), '\0'}}};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < sizeof facts / sizeof *facts && !status; i++)
        if (*facts[i][1])
            status = evener_facts_set(identity, error, facts[i][0], "%s", facts[i][1]);
    return status;
}

static bool describes(const evener_model *model, const evener_facts *identity)
{
    const char *options = evener_facts_get(&model->facts, "suboptions");

    for (size_t i = 0; i < identity->count; i++) {
        const char *value = evener_facts_get(&model->facts, identity->items[i].key);
        if (!value || strcmp(value, identity->items[i].value) != 0)
            return false;
    }
    return !options || !strstr(options, "throttle=");
}

typedef struct {
    evener_rates rates;
    bool scaled;
    double written;
} candidate;

static bool read_candidate(const char *path, evener_cache_key key, const evener_facts *identity, candidate *read)
{
    evener_model model = {0};
    evener_error ignored;
    int64_t threads = 1;
    struct stat file;
    const bool fits = stat(path, &file) == 0 && !evener_model_read(path, &model, &ignored) &&
                      describes(&model, identity) && !evener_rates_load(&model.facts, &read->rates, &ignored) &&
                      evener_rates_suffice(&read->rates, key.device, key.type) &&
                      !evener_facts_integer(&model.facts, "threads", 1, INT_MAX, &threads, &ignored);

    evener_model_free(&model);
    if (!fits)
        return false;
    read->written = (double)file.st_mtim.tv_sec + 1e-9 * (double)file.st_mtim.tv_nsec;
    read->scaled = !evener_device_is_gpu(key.device) && threads != key.threads;
    if (read->scaled)
        read->rates.product *= (double)key.threads / (double)threads;
    return true;
}

static bool list_models(glob_t *found)
{
    char cache[PATH_MAX], literal[2 * PATH_MAX] = "", pattern[PATH_MAX];
    evener_error ignored;

    if (find_folder(cache, &ignored))
        return false;
    for (char *from = cache, *end = literal; *from; *end++ = *from++)
        if (strchr("\\*?[{}", *from))
            *end++ = '\\';
    return !evener_path(pattern, &ignored, "%s/{" DEVICES ",*/" RUNS "}/*.model", literal) &&
           glob(pattern, GLOB_BRACE, NULL, found) == 0;
}

evener_rates evener_cache_find(evener_cache_key key)
{
    candidate best = {.scaled = true}, next;
    evener_facts identity = {0};
    glob_t found;

    if (!identify(key, &identity, &(evener_error){0}) && list_models(&found)) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (read_candidate(found.gl_pathv[i], key, &identity, &next) &&
                (next.scaled == best.scaled ? next.written >= best.written : best.scaled))
                best = next;
        globfree(&found);
    }
    evener_facts_free(&identity);
    return best.rates;
}

evener_status evener_cache_keep(evener_cache_key key, const evener_rates *rates, evener_error *error)
{
    enum { K = 1024 };
    const evener_device *device = key.device;
    const evener_shape unit = evener_plain_shape(key.type, K, K, K);
    const evener_point point = {.d = 1, .time = evener_predict_product(rates, &unit)};
    evener_model model = {0};
    char cache[PATH_MAX], path[PATH_MAX];
    unsigned long long name = evener_device_is_gpu(device) ? 0 : (unsigned)key.threads;

    if (evener_device_is_gpu(device) && (device->info.memory < least_free || device->memory < least_cap))
        return evener_fail(error, EVENER_NO_ROOM, "the GPU was measured in only %s of memory",
                           evener_bytes_label((double)device->memory).text);

    evener_status status = identify(key, &model.facts, error);
    for (size_t i = 0; i < model.facts.count; i++)
        name = evener_hash_text(name, model.facts.items[i].value);
    if (!status && !(status = evener_facts_set(&model.facts, error, "threads", "%d", key.threads)) &&
        !(status = evener_facts_set(&model.facts, error, "k", "%d", K)) &&
        !(status = evener_facts_set(&model.facts, error, "note",
                                    "the rates are measured, and the one point is predicted from them")) &&
        !(status = evener_rates_store(rates, &model.facts, error)) &&
        !(status = evener_model_add(&model, point, error)) && !(status = find_folder(cache, error)) &&
        !(status = evener_path(path, error, "%s/" DEVICES, cache)) && !(status = evener_make_folders(path, error)) &&
        !(status = evener_path(path, error, "%s/" DEVICES "/%016llx.model", cache, name)))
        status = evener_model_write(path, &model, error);
    evener_model_free(&model);
    return status;
}

/* The note is a link, which appears whole, to a hash of the models' names and times. */
static bool find_note(uint64_t key, char path[PATH_MAX], char state[PATH_MAX])
{
    char cache[PATH_MAX];
    evener_error ignored;
    uint64_t sum = 0;
    struct stat model;
    DIR *folder =
        find_folder(cache, &ignored) || evener_path(path, &ignored, "%s/" DEVICES, cache) ? NULL : opendir(path);

    if (!folder)
        return false;
    for (const struct dirent *file; (file = readdir(folder));)
        if (fnmatch("*.model", file->d_name, 0) == 0 && fstatat(dirfd(folder), file->d_name, &model, 0) == 0)
            sum += evener_hash(evener_hash_text(0, file->d_name), &model.st_mtim, sizeof model.st_mtim);
    closedir(folder);
    snprintf(state, PATH_MAX, "%016" PRIx64, sum);
    return !evener_path(path, &ignored, "%s/" DEVICES "/%016" PRIx64 ".complete", cache, key);
}

void evener_cache_set_complete(uint64_t key)
{
    char path[PATH_MAX], state[PATH_MAX];

    if (find_note(key, path, state)) {
        unlink(path);
        (void)!symlink(state, path);
    }
}

bool evener_cache_is_complete(uint64_t key)
{
    char path[PATH_MAX], state[PATH_MAX], noted[32] = "";

    return find_note(key, path, state) && readlink(path, noted, sizeof noted - 1) > 0 && strcmp(noted, state) == 0;
}

uint64_t evener_cache_host_key(const char *processor)
{
    return evener_hash_text(evener_hash_text(0, PACKAGE_VERSION), processor);
}

/* The builder's path counts, since models name the programs of the installation that made them. */
uint64_t evener_cache_add_rank(uint64_t key, const evener_device_info *info, const evener_words *builder)
{
    const char *const parts[] = {info->name, info->library, info->kernel, info->file};

    for (size_t part = 0; part < sizeof parts / sizeof *parts; part++)
        key = evener_hash_text(key, parts[part]);
    key = evener_hash(key, &(int){EVENER_DEFAULT_ARITHMETIC}, sizeof(int)); /* which the command does not name */
    /* The sizes, from -U on, follow the memory that the job happens to have. */
    for (char **word = builder->items; *word && strncmp(*word, "-U", 2) != 0; word++)
        key = evener_hash_text(key, *word);
    return key;
}

evener_status evener_cache_open(uint64_t key, evener_cache_entry *entry, evener_error *error)
{
    char cache[PATH_MAX], path[PATH_MAX];
    evener_status status = find_folder(cache, error);

    entry->lock = -1;
    if (status || (status = evener_path(entry->folder, error, "%s/%016" PRIx64, cache, key)) ||
        (status = evener_make_folders(entry->folder, error)) ||
        (status = evener_path(path, error, "%s/lock", entry->folder)))
        return status;
    entry->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    return entry->lock < 0 ? evener_file_error(error, path) : EVENER_OK;
}

void evener_cache_close(evener_cache_entry *entry)
{
    if (entry->lock >= 0)
        close(entry->lock);
}

/* Or evener_cache_find would go on taking rates from them. */
static void remove_earlier(const evener_cache_entry *entry, const char *kept)
{
    DIR *folder = opendir(entry->folder);
    char path[PATH_MAX];

    if (!folder)
        return;
    for (const struct dirent *file; (file = readdir(folder));)
        if (fnmatch(RUNS, file->d_name, 0) == 0 && strverscmp(file->d_name, basename(kept)) < 0 &&
            !evener_path(path, &(evener_error){0}, "%s/%s", entry->folder, file->d_name))
            evener_remove_folder(path);
    closedir(folder);
}

evener_status evener_cache_keep_run(const evener_cache_entry *entry, const evener_run *run, char folder[PATH_MAX],
                                    evener_error *error)
{
    evener_run copy = {0};
    evener_status status = evener_run_begin(entry->folder, &copy, error);

    for (size_t i = 0; i < run->count && !status; i++) {
        const evener_run_rank *rank = &run->ranks[i];
        status = evener_run_copy_rank(run, i, 0, &(evener_run_place){rank->host, rank->core_list, rank->host_memory},
                                      &copy, error);
    }
    if (!status && !(status = evener_run_finish(&copy, error))) {
        memcpy(folder, copy.folder, sizeof copy.folder);
        remove_earlier(entry, folder);
    }
    evener_run_free(&copy);
    return status;
}
