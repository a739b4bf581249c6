/* The GPUs and cores that an engine may take: those that the job was granted, dealt among the ranks of this host. */
#ifndef EVENER_ENGINE_GRANT_H
#define EVENER_ENGINE_GRANT_H

#include "device/gpus.h"
#include "engine/engine.h"
#include "platform/machine.h"

typedef struct {
    evener_gpu_list found;
    evener_cores gpus; /* by their numbers in that list */
    bool listed;       /* the user gave their numbers */
    int64_t sharers;   /* of each */
    evener_error why;  /* empty, or why there may be GPUs that are left out */
} evener_gpu_grant;

/* `backend` is as for evener_gpus_find, and `place` is that of evener_engine_use. */
evener_status evener_grant_gpus(const evener_facts *options, const char *backend, evener_range place,
                                evener_gpu_grant *grant, evener_error *error);

int evener_granted_cores(const evener_machine *machine);

#endif
