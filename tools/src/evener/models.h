/* The models of a job's hosts, as one builder run. Hosts that are alike share a measurement. */
#ifndef EVENER_TOOLS_MODELS_H
#define EVENER_TOOLS_MODELS_H

#include "evener/steps.h"

typedef struct {
    const char *folder; /* a builder run whose models stand for these hosts; NULL for the cache */
    double seconds;     /* for measuring each kind of host that the cache lacks */
    bool again;         /* measure even those that it has */
} model_source;

/* Leaves the run and its origins in the workplace. The network is measured each time: hosts that are alike need not
 * have like links. */
evener_status models_gather(workplace *place, const job_hosts *hosts, const setup *job, const model_source *source,
                            evener_error *error);

#endif
