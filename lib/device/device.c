#include "device/device.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/options.h"
#include "base/plugin.h"

static const char *const arithmetics[] = {"native", "int8", "int8-always", "auto", NULL};

static bool has_file(const char *prefix, const char *backend, const char *extension, char path[PATH_MAX])
{
    char file[PATH_MAX];
    evener_error ignored;

    return !strchr(backend, '/') && !evener_path(file, &ignored, "%s%s.%s", prefix, backend, extension) &&
           !evener_module_path("backends", file, path, &ignored) && access(path, F_OK) == 0;
}

bool evener_backend_is_gpu(const char *name)
{
    return has_file("", name, "gpu", (char[PATH_MAX]){0});
}

bool evener_backend_is_built(const char *name)
{
    return has_file("backend_", name, "so", (char[PATH_MAX]){0});
}

const char *evener_backend_chosen(const evener_facts *options, const char *fallback)
{
    const char *name = evener_facts_get(options, "backend");

    if (!name)
        name = evener_facts_get(options, "g") ? BACKEND_OF_G : fallback;
    return strcmp(name, "cpu") == 0 ? CPU_BACKEND : name;
}

evener_status evener_arithmetic_of(const evener_facts *options, evener_arithmetic *arithmetic, evener_error *error)
{
    int choice;
    const evener_status status = evener_options_choice(options, "arithmetic", arithmetics, &choice, error);

    *arithmetic =
        status || !evener_facts_get(options, "arithmetic") ? EVENER_DEFAULT_ARITHMETIC : (evener_arithmetic)choice;
    return status;
}

evener_status evener_backend_load(const char *name, const evener_backend **backend, evener_error *error)
{
    char path[PATH_MAX];
    const void *table = NULL;

    if (!has_file("backend_", name, "so", path))
        return evener_fail(error, EVENER_NO_DEVICE,
                           "this build has no back end '%s'; configure makes those it finds of openblas, mkl, blis, "
                           "acml, gsl, cuda, opencl and simulated",
                           name);
    const evener_status status = evener_plugin_load(path, "evener_backend_table", EVENER_BACKEND_ABI, &table, error);
    *backend = table;
    if (!status && ((*backend)->kind == EVENER_GPU) != evener_backend_is_gpu(name))
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s: a file %s.gpu must lie beside it if, and only if, its kind is EVENER_GPU", path, name);
    return status;
}

/* The rest is for the driver and for the kernels that cuBLAS loads on first use. */
static int64_t usable(int64_t free)
{
    return free - evener_min(free / 8, (int64_t)1 << 30);
}

evener_status evener_device_open(const evener_facts *options, const char *fallback, evener_device *device,
                                 evener_error *error)
{
    const char *name = evener_backend_chosen(options, fallback);
    const evener_backend *backend = NULL;
    int64_t gpu = 0, threads = 1, cap = INT64_MAX;
    double gflops = 0;
    evener_arithmetic arithmetic;
    evener_status status;

    *device = (evener_device){0};
    if ((status = evener_facts_integer(options, "g", 0, INT_MAX, &gpu, error)) ||
        (status = evener_facts_integer(options, "threads", 0, INT_MAX, &threads, error)) ||
        (status = evener_facts_bytes(options, "mem", &cap, error)) ||
        (status = evener_facts_real(options, "throttle", &gflops, error)) ||
        (status = evener_arithmetic_of(options, &arithmetic, error)) ||
        (status = evener_backend_load(name, &backend, error)))
        return status;
    if (backend->kind == EVENER_CPU && evener_facts_get(options, "g"))
        return evener_fail(error, EVENER_BAD_INPUT, "g names a GPU, but the back end %s uses the CPU", name);
    if ((status = backend->open((int)gpu, (int)threads, &device->handle, &device->info, error)))
        return status;

    device->backend = backend;
    if (arithmetic && arithmetic != EVENER_INT8_AUTO && device->info.no_int8) {
        status = evener_fail(error, EVENER_BAD_INPUT, "arithmetic=%s cannot be used: %s", arithmetics[arithmetic],
                             device->info.no_int8);
        evener_device_close(device);
        return status;
    }
    device->asked = backend->kind == EVENER_GPU ? arithmetic : EVENER_NATIVE;
    if (!device->info.no_int8)
        device->arithmetic = evener_arithmetic_in_effect(device->asked, evener_facts_get(options, "mem") != NULL);
    snprintf(device->backend_name, sizeof device->backend_name, "%s", name);
    device->info.memory = usable(device->info.memory);
    device->cap = device->info.scratch > 0 ? (int64_t)((double)cap / (1 + device->info.scratch)) : cap;
    device->sharers = 1;
    device->memory = evener_min(device->cap, device->info.memory);
    device->throttle = gflops * 1e9;
    return EVENER_OK;
}

void evener_device_close(evener_device *device)
{
    if (device->backend)
        device->backend->close(device->handle);
    *device = (evener_device){0};
}

evener_status evener_device_describe(const evener_device *device, evener_facts *facts, evener_error *error)
{
    const evener_device_info *info = &device->info;
    const char *const known[][2] = {{"device", info->name},
                                    {"device-id", info->id},
                                    {"backend", device->backend_name},
                                    {"library", info->library},
                                    {"kernel", info->kernel},
                                    {"gemm-from", info->file},
                                    {"arithmetic", device->asked ? arithmetics[device->asked] : ""}};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < sizeof known / sizeof *known && !status; i++)
        if (*known[i][1])
            status = evener_facts_set(facts, error, known[i][0], "%s", known[i][1]);
    return status;
}

evener_status evener_device_check_type(const evener_device_info *info, evener_type type, evener_error *error)
{
    if (info->no_doubles && !evener_is_single(type))
        return evener_fail(error, EVENER_NO_DEVICE,
                           "%s has no double precision, so it can do types s and c, but not %c", info->name,
                           evener_type_letter(type));
    return EVENER_OK;
}

evener_status evener_device_compile(const evener_device *device, evener_type type, evener_error *error)
{
    const evener_status status = evener_device_check_type(&device->info, type, error);

    return status || !device->backend->compile ? status : device->backend->compile(device->handle, type, error);
}

bool evener_device_pin(const evener_device *device, void *memory, int64_t bytes)
{
    return evener_device_pins(device) && device->backend->pin(device->handle, memory, bytes, false);
}

void evener_device_share(evener_device *device, int sharers)
{
    device->sharers = sharers;
    device->memory = evener_min(device->memory, device->info.memory / sharers);
}

/* What the other sharers hold is not free, so the equal parts are of the most that ever was. */
evener_status evener_device_recount(evener_device *device, evener_error *error)
{
    int64_t free;
    const evener_status status = device->backend->available(device->handle, &free, error);

    if (status)
        return status;
    device->info.memory = evener_max(device->info.memory, usable(free));
    device->memory = evener_min(evener_min(device->cap, usable(free)), device->info.memory / device->sharers);
    return EVENER_OK;
}

void evener_device_release(evener_device *device)
{
    if (device->reserved > 0)
        device->backend->reserve(device->handle, 0, &(evener_error){0});
    device->reserved = 0;
}

evener_status evener_device_reserve(evener_device *device, int64_t bytes, evener_error *error)
{
    if (bytes <= device->reserved)
        return EVENER_OK;
    if (bytes > device->memory)
        return evener_fail(error, EVENER_NO_ROOM, "%s of GPU memory are needed, and %s may be used",
                           evener_bytes_label((double)bytes).text, evener_bytes_label((double)device->memory).text);

    evener_status status = device->backend->reserve(device->handle, bytes, error);
    device->reserved = status ? 0 : bytes;
    return status;
}

void evener_device_throttle(const evener_device *device, double start, double flops)
{
    if (device->throttle > 0)
        evener_sleep(start + flops / device->throttle - evener_now());
}
