/* What the back ends say of the chosen devices. */
#ifndef EVENER_TOOLS_DISCOVER_H
#define EVENER_TOOLS_DISCOVER_H

#include <evener/backend.h>

#include "common/choices.h"
#include "device/gpus.h"
#include "platform/allocation.h"

/* What a host needs to know of the job. */
typedef struct {
    evener_scheduler scheduler;
    bool several; /* there are other hosts, so this one may lack the chosen GPUs */
    evener_grant grant;
} job_context;

typedef struct {
    int gpu;   /* its number on the host; -1 for the CPU */
    int index; /* among its back end's */
    char backend[32];
    evener_device_info info;
} discovered_device;

typedef struct {
    discovered_device cpu; /* unless no core was chosen */
    int withheld_gpus;     /* visible, but not granted by Slurm */
    evener_error unusable; /* why GPUs were left out; empty if none were */
    size_t gpu_count;
    discovered_device gpus[EVENER_MOST_GPUS];
} discovered_devices;

/* Opens the devices in a process of its own, since that changes the environment that the job would inherit and holds
 * on to GPU memory. The CPU's library is asked for `threads`. */
evener_status discover_devices(const choices *chosen, const job_context *context, int threads,
                               discovered_devices *found, evener_error *error);

#endif
