/* An engine's GPUs over its life: opened, waited for while they are full, and retired when they fail. */
#include "engine/private.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/thread.h"
#include "engine/grant.h"

enum { MOST_STAGERS = 16 };

/* Seconds. Counting free memory takes a call to the driver, and trying a full GPU a good part of a second. */
static const double recount_after = 0.25, first_pause = 1, longest_pause = 64;

static void share_stagers(evener_engine *engine)
{
    const int cores = engine->threads / engine->open_gpus;

    for (evener_member *member = engine->members + 1; member < engine->members + engine->count; member++) {
        evener_worker *gpu = &member->worker;
        if (!evener_member_is_open(member))
            continue;
        gpu->staging.cpus = &engine->cpus;
        gpu->staging.threads = (int)evener_min(evener_max(cores, 1), MOST_STAGERS);
    }
}

static evener_status open_gpu(evener_engine *engine, evener_member *member, evener_error *error)
{
    evener_device *gpu = &member->worker.device;
    evener_status status;

    member->counted_at = member->tried_at = evener_now();
    if ((status = evener_gpu_choose(member->address, &engine->gpu_options, error)) ||
        (status = evener_device_open(&engine->gpu_options, "cuda", gpu, error)))
        return status;
    evener_device_share(gpu, engine->sharers);
    if (engine->always && gpu->asked == EVENER_INT8_WHERE_FASTER)
        gpu->arithmetic = EVENER_INT8_ALWAYS;
    engine->open_gpus++;
    share_stagers(engine);
    if (!engine->pinner && evener_device_pins(gpu))
        evener_engine_pin_with(engine, gpu);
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
    evener_member *member = &engine->members[engine->count++];

    member->gpu = gpu;
    member->address = evener_gpu_numbered(&grant->found, gpu);
    engine->uses_cuda |= strcmp(member->address.backend, "cuda") == 0;
    engine->uses_opencl |= strcmp(member->address.backend, "opencl") == 0;
    const evener_status status = open_gpu(engine, member, error);
    const evener_backend *backend;
    if (!evener_backend_load(member->address.backend, &backend, &(evener_error){0}) && backend->locate)
        engine->gpu_backend = backend;
    if (!status || grant->listed || (status == EVENER_BAD_INPUT && evener_gpu_is_of_first_kind(&grant->found, gpu)))
        return status;
    if (status == EVENER_NO_ROOM) {
        member->pause = first_pause;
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
    char *const backend = engine->named_backend;
    evener_gpu_grant grant;
    evener_status status;

    if (named && evener_backend_is_gpu(named))
        snprintf(backend, sizeof engine->named_backend, "%s", named);
    if ((status = evener_grant_gpus(options, *backend ? backend : NULL, place, &grant, error)) ||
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

uint64_t evener_engine_shared_gpus(const evener_engine *engine)
{
    uint64_t hash = 0;

    for (size_t i = 1; i < engine->count && engine->sharers > 1; i++)
        if (evener_member_is_open(&engine->members[i]))
            hash = evener_hash_text(hash, engine->members[i].worker.device.info.id) | 1;
    return hash;
}

static void retire(evener_engine *engine, evener_member *member, const evener_error *why)
{
    evener_error notice;

    if (engine->pinner == &member->worker.device)
        evener_engine_pin_with(engine, NULL);
    evener_tally_add(&engine->tally, member->worker.tally);
    evener_worker_close(&member->worker);
    engine->open_gpus--;
    for (size_t i = 1; i < engine->count && !engine->pinner; i++)
        if (evener_member_is_open(&engine->members[i]) && evener_device_pins(&engine->members[i].worker.device))
            evener_engine_pin_with(engine, &engine->members[i].worker.device);
    evener_describe(&notice, "GPU %d has failed and is no longer used: %s", member->gpu, why->message);
    evener_engine_tell(engine, &notice);
}

void evener_engine_set_aside(evener_engine *engine, evener_worker *gpu, evener_status status, const evener_error *why)
{
    evener_member *member = engine->members + 1;

    while (&member->worker != gpu)
        member++;
    member->set_aside = true;
    if (status != EVENER_NO_ROOM)
        retire(engine, member, why);
}

static void try_again(evener_engine *engine, evener_member *member)
{
    sigset_t signals;

    evener_block_signals(&signals);
    const evener_status status = open_gpu(engine, member, &(evener_error){0});
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    member->pause = status == EVENER_NO_ROOM ? fmin(2 * member->pause, longest_pause) : 0;
    engine->full_gpus -= status != EVENER_NO_ROOM;
}

static void recount(evener_engine *engine, evener_member *member)
{
    evener_device *gpu = &member->worker.device;
    const int64_t before = gpu->memory;
    evener_error why;
    const evener_status status = evener_device_recount(gpu, &why);

    member->counted_at = evener_now();
    if (status) {
        evener_engine_set_aside(engine, &member->worker, status, &why);
    } else if (gpu->memory != before) {
        for (int type = 0; type < EVENER_TYPES; type++)
            member->rates[type].memory = (double)evener_max(gpu->memory, 1);
        engine->declined_seconds = 0;
    }
}

void evener_engine_refresh_gpus(evener_engine *engine)
{
    const double now = evener_now();

    for (evener_member *member = engine->members + 1; member < engine->members + engine->count; member++) {
        member->set_aside = false;
        if (member->pause > 0 && now > member->tried_at + member->pause)
            try_again(engine, member);
        else if (evener_member_is_open(member) && now > member->counted_at + recount_after)
            recount(engine, member);
    }
}
