/* Asking NVIDIA's driver for its GPUs. The CUDA back end brings cuBLAS along, which takes 750 MB of address space, so a
 * host with no GPU should not load it. */
#ifndef EVENER_DEVICE_DRIVER_H
#define EVENER_DEVICE_DRIVER_H

#include <stdbool.h>

#include <evener/status.h>

/* Starts the driver. Sets `why` only if there is a driver and it fails for another reason than having no GPU. */
bool evener_driver_has_gpus(evener_error *why);

#endif
