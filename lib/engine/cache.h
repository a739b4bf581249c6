/* The user's cache of models, in $XDG_CACHE_HOME/evener or ~/.cache/evener. It holds devices/HASH.model, the rates that
 * an engine measured, devices/KEY.complete, and KEY/models-NNN, the builder run that `evener run` made of a kind of
 * host. */
#ifndef EVENER_ENGINE_CACHE_H
#define EVENER_ENGINE_CACHE_H

#include "model/run.h"
#include "runtime/rates.h"

/* What a model is of. */
typedef struct {
    const evener_device *device;
    const char *name; /* the GPU's or the processor's */
    int threads;      /* that multiply on a CPU */
    evener_type type;
} evener_cache_key;

/* From the newest model of such a device, whoever made it. For a CPU, one with as many threads comes first, and another
 * is scaled to them. There is no product rate if there is no such model, or none can be read. */
evener_rates evener_cache_find(evener_cache_key key);

evener_status evener_cache_keep(evener_cache_key key, const evener_rates *rates, evener_error *error);

/* A note that the devices of some setting, for which the key stands, lack no model. It holds until a model changes. */
void evener_cache_set_complete(uint64_t key);
bool evener_cache_is_complete(uint64_t key);

/* A host's key stands for its devices, libraries, threads and suboptions, whatever it is called and whichever of its
 * cores and GPUs the job has. Start from its processor, and add each rank with the command of its builder. */
uint64_t evener_cache_host_key(const char *processor);
uint64_t evener_cache_add_rank(uint64_t key, const evener_device_info *info, const evener_words *builder);

/* A key's folder, whose latest run evener_run_read finds. */
typedef struct {
    char folder[PATH_MAX];
    int lock; /* a file to lock with evener_locked_by_another, so that one process measures at a time */
} evener_cache_entry;

/* Close it even after a failure. */
evener_status evener_cache_open(uint64_t key, evener_cache_entry *entry, evener_error *error);
void evener_cache_close(evener_cache_entry *entry);

/* Copies a run, which replaces the entry's. `folder` is set to the copy's. */
evener_status evener_cache_keep_run(const evener_cache_entry *entry, const evener_run *run, char folder[PATH_MAX],
                                    evener_error *error);

#endif
