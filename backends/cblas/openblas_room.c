#include "openblas_room.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Its BUFFER_SIZE on x86-64 is 128 MiB, and no larger on Arm. It adds some pages for alignment. */
static const size_t buffer_bytes = (size_t)129 << 20;
/* For libgfortran and the others that it needs. */
static const size_t companion_bytes = (size_t)16 << 20;
/* For a library that is named without its folder, as in a wheel. Builds for all x86-64 processors take 25 to 40 MB. */
static const size_t unknown_file_bytes = (size_t)64 << 20;

static bool has_limit(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool openblas_room_is_limited(void)
{
    return has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA);
}

static evener_status find_room(size_t bytes, int threads, evener_error *error)
{
    if (!openblas_room_is_limited())
        return EVENER_OK;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return evener_fail(error, EVENER_NO_ROOM,
                           "OpenBLAS needs %zu MiB more address space for %d thread%s; raise ulimit -v or -d%s",
                           bytes >> 20, threads, threads > 1 ? "s" : "", threads > 1 ? ", or use fewer threads" : "");
    munmap(room, bytes);
    return EVENER_OK;
}

static int default_threads(void)
{
    static const char *const names[] = {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"};
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *text = getenv(names[i]);
        const long asked = text ? strtol(text, NULL, 10) : 0;
        if (asked > 0)
            return asked < cores ? (int)asked : cores;
    }
    return cores;
}

evener_status openblas_room_to_load(const char *file, int threads, evener_error *error)
{
    const int count = threads > 0 ? threads : default_threads();
    struct stat about;
    pthread_attr_t usual;
    size_t stack_bytes = 0;

    if (pthread_attr_init(&usual) == 0) {
        pthread_attr_getstacksize(&usual, &stack_bytes);
        pthread_attr_destroy(&usual);
    }
    const size_t code_bytes = companion_bytes + (stat(file, &about) == 0 ? (size_t)about.st_size : unknown_file_bytes);
    return find_room(code_bytes + (size_t)count * (buffer_bytes + stack_bytes), count, error);
}

evener_status openblas_room_to_call(int callers, evener_error *error)
{
    return find_room((size_t)callers * buffer_bytes, callers, error);
}
