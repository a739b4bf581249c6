/* Large memory in huge pages, for one process or shared by a host's. It is no file, so neither /dev/shm nor ulimit -f
 * limits it. A forked child does not inherit it, and it goes with the last process that maps it. */
#ifndef EVENER_BASE_SHARED_H
#define EVENER_BASE_SHARED_H

#include <stdint.h>

#include <evener/status.h>

#define EVENER_HUGE_PAGE ((int64_t)2 << 20)

/* Plain data, for another process to attach with while the owner has it open. */
typedef struct {
    int process, segment;
    int64_t bytes;
} evener_shared_key;

/* Starts zeroed, as its memory does. */
typedef struct {
    char *memory;
    evener_shared_key key;
} evener_shared;

/* For this process alone: nobody can attach to it. */
evener_status evener_private_create(int64_t bytes, evener_shared *memory, evener_error *error);
evener_status evener_shared_create(int64_t bytes, evener_shared *shared, evener_error *error);
evener_status evener_shared_attach(evener_shared_key key, evener_shared *shared, evener_error *error);
/* Takes the pages of slice `slice` of `slices` now, as huge pages if the kernel can. Call it before they are used. */
void evener_shared_populate(const evener_shared *shared, int slice, int slices);
void evener_shared_close(evener_shared *shared);

#endif
