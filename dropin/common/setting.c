#include "setting.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "rank.h"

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

/* The threads that the user has limited the program to; else 0. A BLAS with a thread for each of the caller's CPUs says
 * nothing: the process may have more, as under OMP_PROC_BIND, or share them with other ranks. */
static long thread_limit(int blas_threads)
{
    const char *asked = getenv("OMP_NUM_THREADS");
    const long threads = asked ? strtol(asked, NULL, 10) : 0;
    cpu_set_t cpus;

    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || blas_threads < CPU_COUNT(&cpus))
        return blas_threads;
    return threads <= CPU_SETSIZE ? threads : 0;
}

char *engine_options(int blas_threads, bool measures)
{
    const char *measuring = measures || has_option("measure=") ? "" : ",measure=no";
    const long threads = has_option("threads=") || has_option("OMP_NUM_THREADS=") ? 0 : thread_limit(blas_threads);
    char copiers[32] = "", *text;

    if (threads > 0)
        snprintf(copiers, sizeof copiers, ",threads=%ld", threads);
    return asprintf(&text, "%s%s%s", users_options(), copiers, measuring) < 0 ? NULL : text;
}

bool must_save_address_space(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && !has_option("gpus=") &&
           !has_option("g=") && !has_option("offload=always");
}

int verbosity(void)
{
    const char *level = getenv("EVENER_VERBOSE");

    return !level || !*level || strcmp(level, "0") == 0 ? 0 : strcmp(level, "2") == 0 ? 2 : 1;
}

words rank_words(void)
{
    const long rank = launched_rank();
    words said = {""};

    if (rank >= 0)
        snprintf(said.text, sizeof said.text, "rank %ld: ", rank);
    return said;
}

words tally_words(evener_tally tally)
{
    words said = {""};

    if (tally.int8 + tally.fallback > 0)
        snprintf(said.text, sizeof said.text, "; so far int8=%.6g fallback=%.6g flops, moduli=%d", tally.int8,
                 tally.fallback, tally.moduli);
    return said;
}
