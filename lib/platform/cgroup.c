#include "platform/cgroup.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"

static FILE *open_in(const char *folder, const char *file)
{
    char path[PATH_MAX];
    evener_error ignored;

    return evener_path(path, &ignored, "%s/%s", folder, file) ? NULL : fopen(path, "re");
}

/* `field` counts the numbers after the key from 0. */
static int64_t number_at(const char *folder, const char *file, const char *key, int field, int64_t missing)
{
    FILE *stream = open_in(folder, file);
    char line[256];
    int64_t number = missing;

    while (stream && fgets(line, sizeof line, stream)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *end = line + strlen(key);
        for (int i = 0; i <= field; i++) {
            const char *start = end;
            number = strtoll(start, &end, 10);
            if (end == start || number < 0)
                number = missing;
        }
        break;
    }
    if (stream)
        fclose(stream);
    return number;
}

int64_t evener_kernel_number(const char *folder, const char *file, const char *key, int64_t missing)
{
    return number_at(folder, file, key, 0, missing);
}

static const struct memory_files {
    const char *limit, *usage, *active, *inactive;
} versions[] = {{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ", "total_inactive_file "},
                {"memory.max", "memory.current", "active_file ", "inactive_file "}};

static void tighten_memory(const char *group, const struct memory_files *files, evener_cgroup *limits)
{
    int64_t limit = evener_kernel_number(group, files->limit, "", INT64_MAX);

    if (limit == INT64_MAX)
        return;
    int64_t used = evener_kernel_number(group, files->usage, "", 0) -
                   evener_kernel_number(group, "memory.stat", files->active, 0) -
                   evener_kernel_number(group, "memory.stat", files->inactive, 0);
    limits->memory = evener_min(limits->memory, limit);
    limits->room = evener_min(limits->room, evener_max(0, limit - evener_max(0, used)));
}

static void tighten_cpus(int64_t quota, int64_t period, evener_cgroup *limits)
{
    if (quota > 0 && period > 0)
        limits->cpus = (int)evener_min(limits->cpus, evener_divide_up(quota, period));
}

/* A container may have its own group mounted as the root, so folders on the way up can be missing. */
static void climb(const char *root, const char *controllers, const char *path, evener_cgroup *limits)
{
    char group[PATH_MAX];
    evener_error ignored;

    if (evener_path(group, &ignored, "%s/sys/fs/cgroup/%s%s", root, controllers, path))
        return;
    for (char *below = group + strlen(group) - strlen(path);; *strrchr(below, '/') = '\0') {
        tighten_memory(group, &versions[*controllers == '\0'], limits);
        tighten_cpus(number_at(group, "cpu.max", "", 0, 0), number_at(group, "cpu.max", "", 1, 0), limits);
        tighten_cpus(evener_kernel_number(group, "cpu.cfs_quota_us", "", 0),
                     evener_kernel_number(group, "cpu.cfs_period_us", "", 0), limits);
        if (!strchr(below, '/'))
            return;
    }
}

evener_cgroup evener_cgroup_limits(const char *root)
{
    evener_cgroup limits = {INT64_MAX, INT64_MAX, INT_MAX};
    FILE *stream = open_in(root, "proc/self/cgroup");
    char line[PATH_MAX];

    while (stream && fgets(line, sizeof line, stream)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || strstr(controllers, "memory") || strstr(controllers, "cpu")))
            climb(root, controllers, strsep(&rest, "\n"), &limits);
    }
    if (stream)
        fclose(stream);
    return limits;
}
