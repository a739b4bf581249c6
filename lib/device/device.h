/* A device, opened through its back end. */
#ifndef EVENER_DEVICE_DEVICE_H
#define EVENER_DEVICE_DEVICE_H

#include <evener/backend.h>
#include <evener/facts.h>

typedef enum {
    EVENER_NATIVE,
    EVENER_INT8_WHERE_FASTER,
    EVENER_INT8_ALWAYS,
    EVENER_INT8_AUTO /* where faster, in half of the memory */
} evener_arithmetic;

#define EVENER_DEFAULT_ARITHMETIC EVENER_INT8_AUTO

/* What the suboption comes to on a GPU that has int8. `mem` takes the place of auto's own limit. */
static inline evener_arithmetic evener_arithmetic_in_effect(evener_arithmetic asked, bool has_mem)
{
    return asked == EVENER_INT8_AUTO && has_mem ? EVENER_INT8_WHERE_FASTER : asked;
}

typedef struct {
    const evener_backend *backend;
    void *handle;
    char backend_name[32];
    evener_device_info info;
    int64_t memory; /* the bytes of a GPU that this process may use */
    int64_t cap;    /* the largest workspace that the suboption mem allows */
    int sharers;
    int64_t reserved;                    /* the size of its workspace now */
    double throttle;                     /* flop/s that it is slowed to on purpose; 0 for full speed */
    evener_arithmetic asked, arithmetic; /* the suboption, and what is in effect; a CPU's are native */
} evener_device;

/* Whether a back end of this name declares that it drives GPUs. It need not be built, and is not loaded. */
bool evener_backend_is_gpu(const char *name);
bool evener_backend_is_built(const char *name);
evener_status evener_backend_load(const char *name, const evener_backend **backend, evener_error *error);

/* The back end that suboptions choose: `backend`, where cpu stands for this build's BLAS; else if there is a g,
 * cuda, or opencl where that is the default; else `fallback`. */
const char *evener_backend_chosen(const evener_facts *options, const char *fallback);

/* The suboption arithmetic, or its default. */
evener_status evener_arithmetic_of(const evener_facts *options, evener_arithmetic *arithmetic, evener_error *error);

/* Reads the suboptions backend, g, threads, mem, throttle and arithmetic. Bind the process first. With threads=0 the
 * process's environment and BLAS threads stay as they are. */
evener_status evener_device_open(const evener_facts *options, const char *fallback, evener_device *device,
                                 evener_error *error);
void evener_device_close(evener_device *device);

static inline bool evener_device_is_gpu(const evener_device *device)
{
    return device->backend->kind == EVENER_GPU;
}

/* Sets what a model says of the device: backend, library, kernel, gemm-from and, for a GPU, device, device-id and any
 * arithmetic but native. */
evener_status evener_device_describe(const evener_device *device, evener_facts *facts, evener_error *error);

/* Fails with EVENER_NO_DEVICE for a type that the device lacks. */
evener_status evener_device_check_type(const evener_device_info *info, evener_type type, evener_error *error);
/* The same, and compiles its kernels for the type. Call it before any product that is timed. */
evener_status evener_device_compile(const evener_device *device, evener_type type, evener_error *error);

/* Whether it can pin memory that it did not allocate. A CPU cannot. */
static inline bool evener_device_pins(const evener_device *device)
{
    return device->backend->pin != NULL;
}

/* Whether the memory is now pinned. */
bool evener_device_pin(const evener_device *device, void *memory, int64_t bytes);

/* Keeps to an equal part of a GPU's free memory. Call it once all the sharers have opened the GPU. */
void evener_device_share(evener_device *device, int sharers);

/* Sets `memory` from what the GPU has free now. */
evener_status evener_device_recount(evener_device *device, evener_error *error);

/* Makes a GPU's workspace at least this large. Its contents are lost if it has to grow. */
evener_status evener_device_reserve(evener_device *device, int64_t bytes, evener_error *error);

/* Gives a GPU's workspace back. */
void evener_device_release(evener_device *device);

/* On a throttled device, waits until `flops` begun at `start` would have ended. */
void evener_device_throttle(const evener_device *device, double start, double flops);

#endif
