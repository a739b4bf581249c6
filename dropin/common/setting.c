#include "setting.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static char folder[PATH_MAX];

/* At once, since the path may be relative and the program may change its directory. */
__attribute__((constructor)) static void find_folder(void)
{
    Dl_info self;

    if (dladdr(folder, &self) && realpath(self.dli_fname, folder))
        strrchr(folder, '/')[1] = '\0';
}

void *load_beside(const char *name)
{
    char path[PATH_MAX + NAME_MAX];

    snprintf(path, sizeof path, "%s%s", folder, name);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const char *users_options(void)
{
    const char *text = getenv("EVENER_OPTIONS");

    return text ? text : "";
}

bool has_option(const char *start)
{
    for (const char *item = users_options(); *item; item += strcspn(item, ",")) {
        item += strspn(item, ", ");
        if (strncasecmp(item, start, strlen(start)) == 0)
            return true;
    }
    return false;
}

char *engine_options(int threads, bool measures)
{
    const char *measuring = measures || has_option("measure=") ? "" : ",measure=no";
    char copiers[32] = "", *text;

    if (!has_option("threads=") && !has_option("OMP_NUM_THREADS="))
        snprintf(copiers, sizeof copiers, ",threads=%d", threads);
    return asprintf(&text, "%s%s%s", users_options(), copiers, measuring) < 0 ? NULL : text;
}

int verbosity(void)
{
    const char *level = getenv("EVENER_VERBOSE");

    return !level || !*level || strcmp(level, "0") == 0 ? 0 : strcmp(level, "2") == 0 ? 2 : 1;
}

/* gemm has no way to fail, and to return would pass off a wrong C as the answer. */
void require_fresh_start(const char *name, const evener_shape *shape, const evener_error *error)
{
    if (shape->beta[0] == 0 && shape->beta[1] == 0)
        return;
    fprintf(stderr, "evener: %s failed after it had begun to change C: %s\n", name, error->message);
    abort();
}

words tally_words(evener_tally tally)
{
    words said = {""};

    if (tally.int8 + tally.fallback > 0)
        snprintf(said.text, sizeof said.text, "; so far int8=%.6g fallback=%.6g flops, moduli=%d", tally.int8,
                 tally.fallback, tally.moduli);
    return said;
}
