/* What became of the calls, and why no GPU did some. */
#include "engine/private.h"

#include <unistd.h>

enum { BATCHES = EVENER_ACCOUNTS / EVENER_TYPES - 1 };

const char *evener_engine_what_gpus_lack(const evener_engine *engine, const evener_shape *shape)
{
    const char *lack = engine->full_gpus > 0 ? "the GPUs have no room: their memory is full" : "the GPUs have failed";

    for (const evener_member *gpu = engine->members + 1; gpu < engine->members + engine->count; gpu++) {
        if (!evener_member_is_open(gpu))
            continue;
        const evener_device_info *info = &gpu->worker.device.info;
        if (evener_reads_triangle(shape) && !info->all_routines && !engine->always)
            lack = "the GPUs' back end lacks this routine";
        else if (gpu->rates[shape->type].product > 0)
            return NULL;
        else
            lack = evener_device_check_type(info, shape->type, &(evener_error){0})
                       ? "the GPUs cannot compute in this type"
                       : "the GPUs have no model";
    }
    return lack;
}

const char *evener_engine_why_no_gpus(const evener_engine *engine, const evener_shape *s)
{
    if (engine->open_gpus + engine->full_gpus == 0)
        return engine->count > 1 ? "the GPUs have failed" : "there is no GPU";
    if (engine->process != getpid())
        return "the process was forked";
    return evener_flops(s) == 0 || (s->alpha[0] == 0 && s->alpha[1] == 0) ? "there is nothing to multiply"
                                                                          : EVENER_NO_GAIN;
}

void evener_engine_count(evener_engine *engine, const evener_shape *s, double seconds, const char *reason, double saved)
{
    evener_counts *counts =
        &engine->counts[EVENER_TYPES * (s->count ? BATCHES : 2 * s->routine + s->hermitian) + s->type];
    const int64_t time = (int64_t)(1e9 * seconds);

    counts->calls++;
    counts->time += time;
    if (!reason) {
        counts->offloaded++;
        counts->saved += (int64_t)(1e9 * saved);
    } else if (time >= counts->longest) {
        counts->longest = time;
        counts->reason = reason;
    }
}

bool evener_engine_account(const evener_engine *engine, size_t index, evener_account *account)
{
    if (index >= EVENER_ACCOUNTS)
        return false;
    const evener_counts *counts = &engine->counts[index];
    const size_t family = index / EVENER_TYPES;
    const evener_shape shape = {
        .routine = (evener_level3)(family % BATCHES / 2), .hermitian = family % 2, .count = family == BATCHES};

    *account = (evener_account){"",
                                counts->calls,
                                counts->offloaded,
                                1e-9 * (double)counts->time,
                                1e-9 * (double)counts->saved,
                                counts->reason};
    snprintf(account->routine, sizeof account->routine, "%c%s", evener_type_letter((evener_type)(index % EVENER_TYPES)),
             evener_routine_name(&shape));
    return true;
}
