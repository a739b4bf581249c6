/* Host memory that a device copies as fast as it can: pinned, if that can be had. */
#ifndef EVENER_DEVICE_PINNED_H
#define EVENER_DEVICE_PINNED_H

#include "base/shared.h"
#include "device/device.h"

/* Starts zeroed. */
typedef struct {
    char *memory;
    int64_t bytes;
    evener_shared own; /* unless the memory is the back end's */
    bool pinned;
} evener_pinned;

/* Replaces the memory with at least so many bytes. After a failure there is none. */
evener_status evener_pinned_replace(evener_pinned *block, const evener_device *device, int64_t bytes,
                                    evener_error *error);
void evener_pinned_free(evener_pinned *block, const evener_device *device);

#endif
