/* A folder of its own for a group of tests, and files in it. */
#ifndef EVENER_TESTS_SCRATCH_H
#define EVENER_TESTS_SCRATCH_H

#include "unit.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static char scratch[32];

static inline int enter_scratch(void **state)
{
    (void)state;
    snprintf(scratch, sizeof scratch, "/tmp/evener-test-XXXXXX");
    return !mkdtemp(scratch) || chdir(scratch) != 0;
}

/* The same, with a cache of models there, under a name that would upset a careless glob. */
static inline int use_an_empty_cache(void **state)
{
    char cache[PATH_MAX];
    return enter_scratch(state) || evener_path(cache, &(evener_error){0}, "%s/odd [{*", scratch) ||
           setenv("XDG_CACHE_HOME", cache, 1);
}

static inline int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

static inline int remove_scratch(void **state)
{
    (void)state;
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Writes a file, and the folders that lead to it. Returns `path`. */
static inline const char *put(const char *path, const char *text)
{
    char folder[PATH_MAX];
    evener_error error;

    assert_ok(evener_path(folder, &error, "./%.*s", (int)(basename(path) - path), path));
    assert_ok(evener_make_folders(folder, &error));

    FILE *stream = fopen(path, "w");
    assert_true(stream && fputs(text, stream) >= 0 && fclose(stream) == 0);
    return path;
}

#endif
