#include "faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The address sanitizer allocates while it starts, before checked code can run. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

static struct {
    _Atomic fault kind;
    atomic_long spared, struck;
    bool lasting;
} armed;

static struct {
    uintptr_t first, bytes;
} own_code[16];
static size_t own_count;

void faults_arm(fault kind, long spared, bool lasting)
{
    armed.spared = spared;
    armed.lasting = lasting;
    armed.struck = 0;
    armed.kind = kind;
}

long faults_disarm(void)
{
    armed.kind = NO_FAULT;
    return atomic_exchange(&armed.struck, 0);
}

bool faults_strike(fault kind)
{
    if (kind != armed.kind)
        return false;
    const long spared = atomic_fetch_sub(&armed.spared, 1);
    const bool strikes = armed.lasting ? spared <= 0 : spared == 0;
    armed.struck += strikes;
    return strikes;
}

static int note_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    const char *name = basename(object->dlpi_name);

    (void)size, (void)unused;
    for (int i = 0; i < object->dlpi_phnum && (strstr(name, "libevener") || strstr(name, "backend_")); i++)
        if (object->dlpi_phdr[i].p_flags & PF_X && own_count < sizeof own_code / sizeof *own_code) {
            own_code[own_count].first = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            own_code[own_count++].bytes = object->dlpi_phdr[i].p_memsz;
        }
    return 0;
}

void faults_aim(void)
{
    own_count = 0;
    dl_iterate_phdr(note_code, NULL);
}

/* Other libraries are spared: hwloc and the BLAS do not survive a failed allocation. */
UNCHECKED static bool refuses(const void *caller)
{
    for (size_t i = 0; armed.kind == HOST_FAULT && i < own_count; i++)
        if ((uintptr_t)caller - own_code[i].first < own_code[i].bytes && faults_strike(HOST_FAULT)) {
            errno = ENOMEM;
            return true;
        }
    return false;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define INTERPOSE(type, name, parameters, arguments, failure)                                                          \
    UNCHECKED type name parameters                                                                                     \
    {                                                                                                                  \
        static union {                                                                                                 \
            void *object;                                                                                              \
            type(*call) parameters;                                                                                    \
        } next;                                                                                                        \
        if (!next.object)                                                                                              \
            next.object = dlsym(RTLD_NEXT, #name);                                                                     \
        return refuses(__builtin_return_address(0)) ? (failure) : next.call arguments;                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

INTERPOSE(void *, malloc, (size_t bytes), (bytes), NULL)
INTERPOSE(void *, calloc, (size_t count, size_t size), (count, size), NULL)
INTERPOSE(void *, realloc, (void *old, size_t bytes), (old, bytes), NULL)
INTERPOSE(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
INTERPOSE(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), NULL)
INTERPOSE(char *, strdup, (const char *text), (text), NULL)
INTERPOSE(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
          (at, bytes, access, flags, file, offset), MAP_FAILED)
INTERPOSE(int, pthread_create, (pthread_t * thread, const pthread_attr_t *how, void *(*task)(void *), void *context),
          (thread, how, task, context), EAGAIN)
