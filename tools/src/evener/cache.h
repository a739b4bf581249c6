/* Models kept between runs, in $XDG_CACHE_HOME/evener or ~/.cache/evener. */
#ifndef EVENER_TOOLS_CACHE_H
#define EVENER_TOOLS_CACHE_H

#include <limits.h>

#include "evener/setup.h"
#include "model/run.h"

typedef struct {
    char folder[PATH_MAX];
    int lock;
} cache_entry;

/* Stands for a host's devices, libraries, threads and suboptions, whatever it is called and whichever of its cores and
 * GPUs the job has. `ranks` are its builders. */
uint64_t cache_key(const node *host, const evener_launch_rank ranks[]);

/* One process at a time has an entry open; others wait. Close it even after a failure. */
evener_status cache_open(uint64_t key, cache_entry *entry, evener_error *error);
void cache_close(cache_entry *entry);

/* Copies a run, which replaces the entry's. `folder` is set to the copy's. */
evener_status cache_store(const cache_entry *entry, const evener_run *run, char folder[PATH_MAX], evener_error *error);

#endif
