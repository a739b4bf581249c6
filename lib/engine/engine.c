#include "engine/private.h"

#include <hwloc/glibc-sched.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/options.h"
#include "platform/machine.h"

/* No GPU gains on fewer, so these calls need no model, price or lock. */
static const double least_flops = 3e7;

/* The price of the program's BLAS is a guess, so an offload has to win by this factor and these seconds. */
static const double offload_factor = 1.5, offload_seconds = 2e-4;

/* Offloads that lose time, as when another program has the GPU, run up a debt. Some is forgiven, since the first use of
 * a kernel loads it. Past that, the program's BLAS works until the loss is only this part of its time. */
static const double forgiven_seconds = 0.2, affordable_loss = 0.04;

/* For each second that a product takes. Each term costs a few cache misses, so the preview adds about 0.5%. */
static const double previewed_terms = 2e4;

enum { MOST_STAGERS = 16 };

static evener_status read_settings(evener_engine *engine, const evener_facts *options, evener_error *error)
{
    /* The last three are the distributed call's: one EVENER_OPTIONS serves both drop-ins. */
    static const char *const known[] = {"gpus",       "backend", "mem",     "throttle", "sharers",   "offload",
                                        "arithmetic", "measure", "buffers", "message",  "bandwidth", NULL};
    evener_machine machine;
    int always, unmeasured;
    evener_arithmetic arithmetic;
    int64_t threads = 1, memory;
    evener_status status = evener_machine_open(&machine, false, error);

    if (!status) {
        threads = evener_max(evener_machine_usable(&machine), 1);
        hwloc_cpuset_to_glibc_sched_affinity(machine.topology, machine.allowed, &engine->cpus, sizeof engine->cpus);
        snprintf(engine->processor, sizeof engine->processor, "%s", evener_machine_processor(&machine));
    }
    evener_machine_close(&machine);
    if (status || (status = evener_options_check(options, known, error)) ||
        (status = evener_facts_integer(options, "threads", 1, EVENER_MOST_CORES, &threads, error)) ||
        (status = evener_facts_bytes(options, "mem", &memory, error)) ||
        (status = evener_arithmetic_of(options, &arithmetic, error)) ||
        (status =
             evener_options_choice(options, "offload", (const char *[]){"auto", "always", NULL}, &always, error)) ||
        (status = evener_options_choice(options, "measure", (const char *[]){"yes", "no", NULL}, &unmeasured, error)))
        return status;
    engine->threads = (int)threads;
    engine->always = always;
    engine->measures = !unmeasured;
    return EVENER_OK;
}

/* A negative number stands for the CPU. */
static evener_status open_device(evener_engine *engine, const evener_facts *options, const char *backend, int gpu,
                                 evener_error *error)
{
    evener_device *device = &engine->slots[engine->count].worker.device;
    evener_facts own = {0};
    int64_t sharers = 1;
    evener_status status = evener_facts_set(&own, error, "threads", "0");

    for (const char *const *key = (const char *[]){"mem", "throttle", "arithmetic", NULL}; gpu >= 0 && *key && !status;
         key++)
        if (evener_facts_get(options, *key))
            status = evener_facts_set(&own, error, *key, "%s", evener_facts_get(options, *key));
    if (!status && gpu >= 0)
        status = evener_facts_set(&own, error, "g", "%d", gpu);
    if (!status && !(status = evener_facts_set(&own, error, "backend", "%s", backend)) &&
        !(status = evener_facts_integer(options, "sharers", 1, INT_MAX, &sharers, error)) &&
        !(status = evener_device_open(&own, backend, device, error))) {
        evener_device_share(device, (int)sharers);
        if (engine->always && device->arithmetic)
            device->arithmetic = EVENER_INT8_ALWAYS;
        engine->count++;
    }
    evener_facts_free(&own);
    return status;
}

const char *evener_listed_gpus(const evener_facts *options)
{
    const char *list = evener_facts_get(options, "gpus");

    list = list ? list : evener_facts_get(options, "g");
    return list && strcasecmp(list, "all") == 0 ? NULL : list;
}

static evener_status list_gpus(const char *list, const char *backend, evener_cores *gpus, evener_error *error)
{
    char commas[EVENER_LIST_LENGTH];

    *gpus = (evener_cores){0};
    for (int gpu = list ? 0 : (int)evener_min(evener_gpu_count(backend, NULL), EVENER_MOST_CORES); gpu-- > 0;)
        gpus->has[gpu] = true;
    if (!list || strcasecmp(list, "none") == 0)
        return EVENER_OK;
    snprintf(commas, sizeof commas, "%s", list);
    for (char *colon = commas; (colon = strchr(colon, ':'));)
        *colon = ',';
    return evener_cores_parse("gpus", commas, gpus, error);
}

/* Int8 needs cores for queueing its many kernels: with all 16 staging, n = 8192 ran a fifth slower than with 13. */
static void share_stagers(evener_engine *engine)
{
    for (size_t i = 1; i < engine->count; i++) {
        evener_worker *gpu = &engine->slots[i].worker;
        const int cores = engine->threads / (int)(engine->count - 1);
        gpu->cpus = &engine->cpus;
        gpu->threads =
            (int)evener_min(evener_max(gpu->device.arithmetic ? cores - cores * 3 / 16 : cores, 1), MOST_STAGERS);
    }
}

static evener_status open_devices(evener_engine *engine, const evener_facts *options, evener_error *error)
{
    const char *named = evener_facts_get(options, "backend"), *list = evener_listed_gpus(options);
    const char *plural = evener_facts_get(options, "gpus"), *alias = evener_facts_get(options, "g");
    const bool names_gpu = named && evener_backend_is_gpu(named);
    const char *backend = names_gpu ? named : "cuda";
    evener_cores gpus;
    evener_status status;

    if (plural && alias && strcmp(plural, alias) != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the GPUs are given twice, as gpus=%s and g=%s", plural, alias);
    if ((status = open_device(engine, options, named && !names_gpu ? named : "cpu", -1, error)) ||
        (status = list_gpus(list, backend, &gpus, error)))
        return status;
    for (int gpu = 0; gpu < EVENER_MOST_CORES && engine->count < EVENER_MOST_DEVICES; gpu++) {
        status = gpus.has[gpu] ? open_device(engine, options, backend, gpu, error) : EVENER_OK;
        /* One that was not asked for by number may be full, or another process's alone. */
        if (status && (list || status == EVENER_BAD_INPUT))
            return status;
    }
    share_stagers(engine);
    return EVENER_OK;
}

evener_status evener_engine_open(const char *suboptions, evener_engine **engine, evener_error *error)
{
    evener_facts options = {0};
    evener_engine *made = *engine = calloc(1, sizeof *made);
    evener_status status;

    if (!made)
        return evener_no_memory(error);
    made->process = getpid();
    pthread_mutex_init(&made->lock, NULL);
    if ((status = evener_options_parse(suboptions ? suboptions : "", &options, error)) ||
        (status = read_settings(made, &options, error)) || (status = open_devices(made, &options, error))) {
        evener_engine_close(made);
        *engine = NULL;
    }
    evener_facts_free(&options);
    return status;
}

/* A child of fork has none of the parent's threads, and must not touch its CUDA context or its lock. */
void evener_engine_close(evener_engine *engine)
{
    if (!engine || engine->process != getpid())
        return;
    evener_engine_free_memory(engine);
    for (size_t i = 0; i < engine->count; i++)
        evener_worker_close(&engine->slots[i].worker);
    pthread_mutex_destroy(&engine->lock);
    free(engine);
}

int evener_engine_gpus(const evener_engine *engine)
{
    return engine->process == getpid() ? (int)engine->count - 1 : 0;
}

evener_tally evener_engine_tally(evener_engine *engine)
{
    evener_tally all = {0};

    if (evener_engine_gpus(engine) == 0)
        return all;
    pthread_mutex_lock(&engine->lock);
    all.fallback = engine->ruled_out;
    for (size_t i = 1; i < engine->count; i++)
        evener_tally_add(&all, engine->slots[i].worker.tally);
    pthread_mutex_unlock(&engine->lock);
    return all;
}

static bool may_use_gpus(const evener_engine *engine, const evener_shape *s)
{
    const double flops = s->alpha[0] != 0 || s->alpha[1] != 0 ? evener_flops(s) : 0;

    return flops > (engine->always ? 0 : least_flops) && evener_engine_gpus(engine) > 0;
}

evener_status evener_engine_measure(evener_engine *engine, evener_type type, evener_error *error)
{
    if ((unsigned)type >= EVENER_TYPES)
        return evener_fail(error, EVENER_BAD_INPUT, "the type is %d, which is no evener_type", (int)type);
    if (engine->process != getpid())
        return evener_fail(error, EVENER_NO_DEVICE, "the engine was opened before a fork; open another");
    pthread_mutex_lock(&engine->lock);
    evener_status status = evener_engine_find_models(engine, type, error);
    pthread_mutex_unlock(&engine->lock);
    return status;
}

evener_status evener_engine_price(evener_engine *engine, const evener_shape *shape, double *seconds,
                                  evener_error *error)
{
    evener_status status = evener_engine_measure(engine, shape->type, error);

    if (!status) {
        pthread_mutex_lock(&engine->lock);
        *seconds =
            evener_split_choose(engine, shape, EVENER_ALL_MATRICES, engine->always && engine->count > 1, true).seconds;
        pthread_mutex_unlock(&engine->lock);
    }
    return status;
}

/* On a card with weak FP64, data that falls back belongs on other devices, and on any card it is better off with a
 * native schedule. So a few lines are looked at first. */
static evener_split split_for_data(evener_engine *engine, const evener_product *product, size_t first,
                                   double most_seconds)
{
    const unsigned staged = evener_engine_staged(engine, product);
    const evener_split split = evener_split_choose(engine, &product->shape, staged, first, true);

    if (!split.int8 || split.seconds > most_seconds ||
        split.int8->suits_int8(product, (int64_t)fmax(split.seconds * previewed_terms, 256)))
        return split;
    engine->ruled_out += evener_flops(&product->shape);
    return evener_split_choose(engine, &product->shape, staged, first, false);
}

/* Leaves the split empty if no GPU is worth using, or one cannot be had just now; the second is a failure. */
static evener_status gpu_split(evener_engine *engine, const evener_product *product, size_t first, double most_seconds,
                               evener_split *split, evener_error *error)
{
    evener_status status = evener_engine_find_models(engine, product->shape.type, error);

    if (!status) {
        *split = split_for_data(engine, product, first, most_seconds);
        status = split->count ? EVENER_OK
                              : evener_fail(error, EVENER_NO_ROOM,
                                            "no GPU has the memory for this product, or the host has none to plan it");
    }
    if (status || (split->count == 1 && split->workers[0] == &engine->slots[0].worker) ||
        split->seconds > most_seconds || (status = evener_split_prepare(split, &product->shape, error)))
        split->count = 0;
    return status;
}

/* *begun says whether C may have changed. */
static evener_status multiply(evener_engine *engine, const evener_product *product, bool *begun, evener_error *error)
{
    if (may_use_gpus(engine, &product->shape)) {
        evener_split split = {0};
        pthread_mutex_lock(&engine->lock);
        evener_status status = gpu_split(engine, product, engine->always ? 1 : 0, INFINITY, &split, error);
        if ((*begun = split.count > 0))
            status = evener_split_run(&split, product, error);
        pthread_mutex_unlock(&engine->lock);
        if (*begun || engine->always)
            return status;
    }
    *begun = true;
    return evener_worker_multiply(&engine->slots[0].worker, product, error);
}

evener_status evener_engine_multiply(evener_engine *engine, const evener_product *product, evener_error *error)
{
    return multiply(engine, product, &(bool){false}, error);
}

static double rival_price(evener_engine *engine, const evener_shape *shape, int threads)
{
    evener_error ignored;

    if (evener_engine_find_models(engine, shape->type, &ignored))
        return 0;
    evener_rates cpu = engine->slots[0].rates[shape->type];
    cpu.product *= (double)threads / engine->threads;
    return cpu.product > 0 ? evener_price(&cpu, shape) : 0;
}

double evener_engine_rival_price(evener_engine *engine, const evener_shape *shape, int threads)
{
    pthread_mutex_lock(&engine->lock);
    const double seconds = rival_price(engine, shape, threads);
    pthread_mutex_unlock(&engine->lock);
    return seconds;
}

/* Pricing takes up to half a millisecond, which a call that stays with the program's BLAS would feel. */
static bool is_hopeless(const evener_engine *engine, const evener_shape *s, double most_seconds)
{
    const evener_shape *last = &engine->declined;

    return (s->type == last->type && s->m == last->m && s->n == last->n && s->k == last->k) ||
           1.3 * evener_staging_seconds(engine, s, EVENER_ALL_MATRICES) + offload_seconds > most_seconds;
}

static evener_status offload_if_faster(evener_engine *engine, const evener_product *product, int threads, bool *done,
                                       evener_error *error)
{
    const double own = rival_price(engine, &product->shape, threads), most = own / offload_factor;

    if (is_hopeless(engine, &product->shape, most))
        return EVENER_OK;
    if (engine->debt > forgiven_seconds) {
        engine->debt -= affordable_loss * own;
        return EVENER_OK;
    }

    /* Other data of the same shape may pay. */
    const double ruled_out = engine->ruled_out;
    evener_split split;
    if (gpu_split(engine, product, 1, most - offload_seconds, &split, &(evener_error){0}) == EVENER_OK &&
        split.count == 0 && engine->ruled_out == ruled_out)
        engine->declined = product->shape;
    if (split.count == 0)
        return EVENER_OK;
    const double start = evener_now();
    const evener_status status = evener_split_run(&split, product, error);
    engine->debt = fmax(engine->debt + evener_now() - start - own, 0);
    *done = true;
    return status;
}

evener_status evener_engine_offload(evener_engine *engine, const evener_product *product, int threads, bool *done,
                                    evener_error *error)
{
    evener_status status = EVENER_OK;

    *done = false;
    if (engine->always)
        status = multiply(engine, product, done, error);
    else if (may_use_gpus(engine, &product->shape) && pthread_mutex_trylock(&engine->lock) == 0) {
        status = offload_if_faster(engine, product, threads, done, error);
        pthread_mutex_unlock(&engine->lock);
    }
    return *done ? status : EVENER_OK;
}
