#include "base/shared.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/number.h"

/* MADV_COLLAPSE, of Linux 6.1, which older headers lack. It is the one way to huge pages in shared memory that needs
 * no setting of the system. They make pinning, first use and freeing several times faster. */
enum { COLLAPSE = 25 };
enum { NO_SEGMENT = -1 };

/* A huge page can only be mapped at a multiple of its size, so the memory replaces a part of a larger reservation. */
static evener_status map(evener_shared_key key, evener_shared *shared, evener_error *error)
{
    const size_t size = (size_t)key.bytes, huge = (size_t)EVENER_HUGE_PAGE;
    char *room = mmap(NULL, size + huge, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (room != MAP_FAILED) {
        const size_t skip = huge - (uintptr_t)room % huge;
        char *memory = room + skip;
        if (key.segment == NO_SEGMENT ? mprotect(memory, size, PROT_READ | PROT_WRITE) == 0
                                      : shmat(key.segment, memory, SHM_REMAP) == memory) {
            munmap(room, skip);
            munmap(memory + size, huge - skip);
            madvise(memory, size, MADV_HUGEPAGE);
            madvise(memory, size, MADV_DONTFORK);
            *shared = (evener_shared){memory, {getpid(), key.segment, key.bytes}};
            return EVENER_OK;
        }
        munmap(room, size + huge);
    }
    return evener_fail(error, EVENER_NO_ROOM, "cannot map %s of memory: %s", evener_bytes_label((double)size).text,
                       strerror(errno));
}

evener_status evener_private_create(int64_t bytes, evener_shared *memory, evener_error *error)
{
    return map((evener_shared_key){.segment = NO_SEGMENT, .bytes = evener_round_up(bytes, EVENER_HUGE_PAGE)}, memory,
               error);
}

evener_status evener_shared_create(int64_t bytes, evener_shared *shared, evener_error *error)
{
    bytes = evener_round_up(bytes, EVENER_HUGE_PAGE);

    const int segment = shmget(IPC_PRIVATE, (size_t)bytes, SHM_NORESERVE | 0600);
    if (segment < 0)
        return evener_fail(error, EVENER_NO_ROOM,
                           "cannot get %s of shared memory: %s; see sysctl kernel.shmmax, shmall and shmmni",
                           evener_bytes_label((double)bytes).text, strerror(errno));

    const evener_status status = map((evener_shared_key){.segment = segment, .bytes = bytes}, shared, error);
    /* It now lasts only while it is mapped. Linux still lets others attach. */
    shmctl(segment, IPC_RMID, NULL);
    return status;
}

evener_status evener_shared_attach(evener_shared_key key, evener_shared *shared, evener_error *error)
{
    struct shmid_ds found;

    /* In another container the number may be that of some other segment. */
    if (shmctl(key.segment, IPC_STAT, &found) != 0 || found.shm_cpid != key.process ||
        found.shm_segsz != (size_t)key.bytes)
        return evener_fail(error, EVENER_SYSTEM,
                           "cannot share the memory of process %d; a host's ranks must have one user and one container",
                           key.process);
    return map(key, shared, error);
}

void evener_shared_populate(const evener_shared *shared, int slice, int slices)
{
    const int64_t pages = shared->key.bytes / EVENER_HUGE_PAGE;
    const int64_t first = pages * slice / slices, end = pages * (slice + 1) / slices;
    char *start = shared->memory + first * EVENER_HUGE_PAGE;
    const size_t bytes = (size_t)((end - first) * EVENER_HUGE_PAGE);

    /* The kernel does not collapse a range that holds no page at all. */
    for (int64_t page = first; page < end; page++)
        shared->memory[page * EVENER_HUGE_PAGE] = 0;
    if (madvise(start, bytes, COLLAPSE) != 0)
        for (size_t at = 0; at < bytes; at += 4096)
            start[at] = 0;
}

void evener_shared_close(evener_shared *shared)
{
    /* A forked child may have something else at that address. */
    if (shared->memory && shared->key.process == getpid())
        munmap(shared->memory, (size_t)shared->key.bytes);
    *shared = (evener_shared){0};
}
