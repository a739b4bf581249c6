/* The devices' rates: from any model in the user's cache that describes the same device, else measured and put there.
 */
#include "engine/private.h"

#include <glob.h>
#include <math.h>
#include <string.h>

#include <evener/model.h>

#include "base/file.h"
#include "base/hash.h"
#include "gemm/calibrate.h"

static const double warming = 0.3; /* seconds */

/* With less free or under a lower cap, a GPU is measured on products too small to describe it for later programs. */
static const int64_t least_free = (int64_t)512 << 20, least_cap = (int64_t)64 << 20;

/* For a GPU that must be used without a model. They only steer its schedule. */
static const evener_rates nominal = {.product = 1e13,
                                     .half_side = 64,
                                     .half_depth = 64,
                                     .latency = 5e-6,
                                     .upload = 2e10,
                                     .download = 2e10,
                                     .int8_product = 2e13,
                                     .int8_half_side = 512,
                                     .int8_half_depth = 1024};

/* The facts that a model must share with the device. */
static evener_status identify(const evener_engine *engine, const evener_device *device, evener_type type,
                              evener_facts *identity, evener_error *error)
{
    const evener_device_info *info = &device->info;
    const char *const facts[][2] = {{"routine", "mxm"},
                                    {"device", evener_device_is_gpu(device) ? info->name : engine->processor},
                                    {"backend", device->backend_name},
                                    {"library", info->library},
                                    {"kernel", info->kernel},
                                    {"type", (char[]){evener_type_letter(type), '\0'}}};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < sizeof facts / sizeof *facts && !status; i++)
        if (*facts[i][1])
            status = evener_facts_set(identity, error, facts[i][0], "%s", facts[i][1]);
    return status;
}

static bool describes(const evener_model *model, const evener_facts *identity)
{
    const char *options = evener_facts_get(&model->facts, "suboptions");

    for (size_t i = 0; i < identity->count; i++) {
        const char *value = evener_facts_get(&model->facts, identity->items[i].key);
        if (!value || strcmp(value, identity->items[i].value) != 0)
            return false;
    }
    return !options || !strstr(options, "throttle=");
}

/* The fastest model was the least disturbed, or had the most threads. A CPU's rate is scaled to the engine's threads.
 */
static evener_rates look_up(const evener_engine *engine, const char *cache, const evener_device *device,
                            evener_type type, const evener_facts *identity)
{
    evener_rates best = {0}, rates;
    int64_t best_threads = 1;
    evener_error ignored;
    char literal[2 * PATH_MAX] = "", pattern[PATH_MAX];
    glob_t found;

    for (char *end = literal; *cache; *end++ = *cache++)
        if (strchr("\\*?[{}", *cache))
            *end++ = '\\';
    if (evener_path(pattern, &ignored, "%s/{devices,*/models-*[0-9]}/*.model", literal) ||
        glob(pattern, GLOB_BRACE, NULL, &found))
        return best;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        evener_model model = {0};
        int64_t threads = 1;
        if (!evener_model_read(found.gl_pathv[i], &model, &ignored) && describes(&model, identity) &&
            !evener_rates_load(&model.facts, &rates, &ignored) && evener_rates_suffice(&rates, device, type) &&
            rates.product > best.product &&
            !evener_facts_integer(&model.facts, "threads", 1, INT_MAX, &threads, &ignored)) {
            best = rates;
            best_threads = threads;
        }
        evener_model_free(&model);
    }
    globfree(&found);
    if (!evener_rates_of_gpu(&best))
        best.product *= (double)engine->threads / (double)best_threads;
    return best;
}

static evener_status keep(const evener_engine *engine, const evener_facts *identity, const evener_worker *worker,
                          evener_type type, evener_error *error)
{
    enum { K = 1024 };
    const evener_shape unit = evener_plain_shape(type, K, K, K);
    const evener_point point = {.d = 1, .time = evener_price(&worker->rates, &unit)};
    const int threads = worker->device.info.threads > 0 ? worker->device.info.threads : engine->threads;
    evener_model model = {0};
    evener_status status;
    char cache[PATH_MAX], path[PATH_MAX];
    unsigned long long name = 0;

    if (evener_device_is_gpu(&worker->device) &&
        (worker->device.info.memory < least_free || worker->device.memory < least_cap))
        return evener_fail(error, EVENER_NO_ROOM, "the GPU was measured in only %s of memory",
                           evener_bytes_label((double)worker->device.memory).text);
    for (size_t i = 0; i < identity->count; i++)
        name = evener_hash_text(name, identity->items[i].value);
    if (!(status = evener_facts_merge(&model.facts, identity, error)) &&
        !(status = evener_facts_set(&model.facts, error, "threads", "%d", threads)) &&
        !(status = evener_facts_set(&model.facts, error, "k", "%d", K)) &&
        !(status = evener_facts_set(&model.facts, error, "note",
                                    "the rates are measured, and the one point is their price")) &&
        !(status = evener_rates_store(&worker->rates, &model.facts, error)) &&
        !(status = evener_model_add(&model, point, error)) && !(status = evener_cache_folder(cache, error)) &&
        !(status = evener_path(path, error, "%s/devices", cache)) && !(status = evener_make_folders(path, error)) &&
        !(status = evener_path(path, error, "%s/devices/%016llx.model", cache, name)))
        status = evener_model_write(path, &model, error);
    evener_model_free(&model);
    return status;
}

static evener_status find_model(evener_engine *engine, evener_slot *slot, evener_type type, evener_error *error)
{
    /* A copy of the CPU's worker, which other threads may be using. */
    evener_worker cpu = {.device = slot->worker.device};
    const bool gpu = evener_device_is_gpu(&cpu.device);
    evener_worker *worker = gpu ? &slot->worker : &cpu;
    const double throttle = worker->device.throttle;
    evener_rates *rates = &slot->rates[type];
    evener_facts identity = {0};
    evener_error trouble;
    char cache[PATH_MAX];
    const bool cached = evener_cache_folder(cache, &trouble) == EVENER_OK;
    evener_status status = identify(engine, &worker->device, type, &identity, error);

    if (!status && cached)
        *rates = look_up(engine, cache, &worker->device, type, &identity);
    if (!status && rates->product == 0 && engine->measures && !(engine->always && gpu)) {
        worker->device.throttle = 0;
        status = evener_calibrate(worker, type, warming, error);
        worker->device.throttle = throttle;
        *rates = status ? (evener_rates){0} : worker->rates;
        if (!status && keep(engine, &identity, worker, type, &trouble))
            engine->unkept = trouble;
    }
    evener_facts_free(&identity);

    if (gpu && rates->product == 0 && engine->always)
        *rates = nominal;
    if (gpu) {
        rates->product = throttle > 0 ? fmin(rates->product, throttle) : rates->product;
        rates->int8_product = throttle > 0 ? fmin(rates->int8_product, throttle) : rates->int8_product;
        rates->arithmetic = worker->device.arithmetic;
        rates->memory = (double)worker->device.memory;
        rates->grain = (double)worker->device.info.grain;
    }
    return status;
}

evener_status evener_engine_find_models(evener_engine *engine, evener_type type, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < engine->count && !engine->has_models[type] && !status; i++)
        status = find_model(engine, &engine->slots[i], type, error);
    engine->has_models[type] = !status;
    return status;
}

const char *evener_engine_unkept(const evener_engine *engine)
{
    return *engine->unkept.message ? engine->unkept.message : NULL;
}
