#include "device/pinned.h"

evener_status evener_pinned_replace(evener_pinned *block, const evener_device *device, int64_t bytes,
                                    evener_error *error)
{
    evener_pinned_free(block, device);
    if (device->backend->allocate_pinned && (block->memory = device->backend->allocate_pinned(device->handle, bytes))) {
        block->bytes = bytes;
        return EVENER_OK;
    }

    const evener_status status = evener_private_create(bytes, &block->own, error);
    if (status)
        return status;
    evener_shared_populate(&block->own, 0, 1);
    block->memory = block->own.memory;
    block->bytes = block->own.key.bytes;
    block->pinned = evener_device_pin(device, block->memory, block->bytes);
    return EVENER_OK;
}

void evener_pinned_free(evener_pinned *block, const evener_device *device)
{
    if (block->pinned)
        device->backend->unpin(device->handle, block->memory);
    else if (block->memory && !block->own.memory)
        device->backend->free_pinned(device->handle, block->memory);
    evener_shared_close(&block->own);
    *block = (evener_pinned){0};
}
