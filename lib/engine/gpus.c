/* An engine's GPUs over its life: opened, waited for while they are full, and retired when they fail. */
#include "engine/private.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "engine/grant.h"

enum { MOST_STAGERS = 16 };

/* Seconds. Counting free memory takes a call to the driver, and trying a full GPU a good part of a second. */
static const double recount_after = 0.25, first_pause = 1, longest_pause = 64;

/* Int8 needs cores for queueing its many kernels: with all 16 staging, n = 8192 ran a fifth slower than with 13. */
static void share_stagers(evener_engine *engine)
{
    const int cores = engine->threads / engine->open_gpus;

    for (evener_slot *slot = engine->slots + 1; slot < engine->slots + engine->count; slot++) {
        evener_worker *gpu = &slot->worker;
        if (!evener_slot_is_open(slot))
            continue;
        gpu->staging.cpus = &engine->cpus;
        gpu->staging.threads =
            (int)evener_min(evener_max(gpu->device.arithmetic ? cores - cores * 3 / 16 : cores, 1), MOST_STAGERS);
    }
}

static evener_status open_gpu(evener_engine *engine, evener_slot *slot, evener_error *error)
{
    evener_device *device = &slot->worker.device;
    evener_status status;

    slot->counted_at = slot->tried_at = evener_now();
    if ((status = evener_gpu_choose(slot->address, &engine->gpu_options, error)) ||
        (status = evener_device_open(&engine->gpu_options, "cuda", device, error)))
        return status;
    evener_device_share(device, engine->sharers);
    if (engine->always && device->arithmetic)
        device->arithmetic = EVENER_INT8_ALWAYS;
    if (device->backend->host_can_reach)
        engine->gpu_backend = device->backend;
    engine->open_gpus++;
    share_stagers(engine);
    if (!engine->pinner && evener_device_pins(device))
        evener_engine_pin_with(engine, device);
    memset(engine->has_models, 0, sizeof engine->has_models);
    return EVENER_OK;
}

static evener_status copy_options(evener_engine *engine, const evener_facts *options, evener_error *error)
{
    evener_facts *own = &engine->gpu_options;
    evener_status status = evener_facts_set(own, error, "threads", "0");

    for (const char *const *key = (const char *[]){"mem", "throttle", "arithmetic", NULL}; *key && !status; key++)
        if (evener_facts_get(options, *key))
            status = evener_facts_set(own, error, *key, "%s", evener_facts_get(options, *key));
    return status;
}

/* One that was not asked for by number may be full, or another process's alone. */
static evener_status add_gpu(evener_engine *engine, const evener_gpu_grant *grant, int gpu, evener_error *error)
{
    evener_slot *slot = &engine->slots[engine->count++];

    slot->gpu = gpu;
    slot->address = evener_gpu_numbered(&grant->found, gpu);
    engine->uses_cuda |= strcmp(slot->address.backend, "cuda") == 0;
    const evener_status status = open_gpu(engine, slot, error);
    if (!status || grant->listed || status == EVENER_BAD_INPUT)
        return status;
    if (status == EVENER_NO_ROOM) {
        slot->pause = first_pause;
        engine->full_gpus++;
    } else {
        engine->count--;
    }
    evener_describe(error, "GPU %d is not used%s: %s", gpu, status == EVENER_NO_ROOM ? " for now" : "", error->message);
    evener_engine_tell(engine, error);
    return EVENER_OK;
}

evener_status evener_engine_open_gpus(evener_engine *engine, const evener_facts *options, evener_range place,
                                      evener_error *error)
{
    const char *named = evener_facts_get(options, "backend");
    const char *backend = named && evener_backend_is_gpu(named) ? named : NULL;
    evener_gpu_grant grant;
    evener_status status;

    if ((status = evener_grant_gpus(options, backend, place, &grant, error)) ||
        (status = copy_options(engine, options, error)))
        return status;
    engine->sharers = (int)grant.sharers;
    if (*grant.why.message) {
        evener_describe(&grant.why, "%s: %s", grant.found.count ? "not every GPU is used" : "no GPU is used",
                        grant.why.message);
        evener_engine_tell(engine, &grant.why);
    }
    for (int gpu = 0; gpu < EVENER_MOST_CORES && engine->count < EVENER_MOST_DEVICES && !status; gpu++)
        if (grant.gpus.has[gpu])
            status = add_gpu(engine, &grant, gpu, error);
    return status;
}

static void retire(evener_engine *engine, evener_slot *slot, const evener_error *why)
{
    evener_error notice;

    if (engine->pinner == &slot->worker.device)
        evener_engine_pin_with(engine, NULL);
    evener_tally_add(&engine->tally, slot->worker.tally);
    evener_worker_close(&slot->worker);
    engine->open_gpus--;
    for (size_t i = 1; i < engine->count && !engine->pinner; i++)
        if (evener_slot_is_open(&engine->slots[i]) && evener_device_pins(&engine->slots[i].worker.device))
            evener_engine_pin_with(engine, &engine->slots[i].worker.device);
    evener_describe(&notice, "GPU %d has failed and is no longer used: %s", slot->gpu, why->message);
    evener_engine_tell(engine, &notice);
}

void evener_engine_set_aside(evener_engine *engine, evener_worker *gpu, evener_status status, const evener_error *why)
{
    evener_slot *slot = engine->slots + 1;

    while (&slot->worker != gpu)
        slot++;
    slot->set_aside = true;
    if (status != EVENER_NO_ROOM)
        retire(engine, slot, why);
}

static void try_again(evener_engine *engine, evener_slot *slot)
{
    const evener_status status = open_gpu(engine, slot, &(evener_error){0});

    slot->pause = status == EVENER_NO_ROOM ? fmin(2 * slot->pause, longest_pause) : 0;
    engine->full_gpus -= status != EVENER_NO_ROOM;
}

static void recount(evener_engine *engine, evener_slot *slot)
{
    evener_device *device = &slot->worker.device;
    const int64_t before = device->memory;
    evener_error why;
    const evener_status status = evener_device_recount(device, &why);

    slot->counted_at = evener_now();
    if (status) {
        evener_engine_set_aside(engine, &slot->worker, status, &why);
    } else if (device->memory != before) {
        for (int type = 0; type < EVENER_TYPES; type++)
            slot->rates[type].memory = (double)evener_max(device->memory, 1);
        engine->declined_seconds = 0;
    }
}

void evener_engine_refresh_gpus(evener_engine *engine)
{
    const double now = evener_now();

    for (evener_slot *slot = engine->slots + 1; slot < engine->slots + engine->count; slot++) {
        slot->set_aside = false;
        if (slot->pause > 0 && now > slot->tried_at + slot->pause)
            try_again(engine, slot);
        else if (evener_slot_is_open(slot) && now > slot->counted_at + recount_after)
            recount(engine, slot);
    }
}
