/* The models in the user's cache, as far as they give a device's rates. */
#ifndef EVENER_ENGINE_CACHE_H
#define EVENER_ENGINE_CACHE_H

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

#endif
