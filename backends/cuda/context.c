#include "context.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* The driver is opened at run time, so that the module links on a host that has none. */
static struct {
    CUresult (*start)(unsigned flags);
    CUresult (*error_string)(CUresult result, const char **text);
    CUresult (*device)(CUdevice *device, int ordinal);
    CUresult (*attribute)(int *value, CUdevice_attribute attribute, CUdevice device);
    CUresult (*create)(CUcontext *context, unsigned flags, CUdevice device);
    CUresult (*destroy)(CUcontext context);
    CUresult (*retain)(CUcontext *context, CUdevice device);
    CUresult (*release)(CUdevice device);
    CUresult (*push)(CUcontext context);
    CUresult (*pop)(CUcontext *context);
    CUresult (*exchange_capture_mode)(CUstreamCaptureMode *mode);
    CUresult (*allocate)(CUdeviceptr *memory, size_t bytes);
    CUresult (*free)(CUdeviceptr memory);
    CUresult (*pointer_attributes)(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr pointer);
    CUresult (*pointer_attribute)(void *value, CUpointer_attribute attribute, CUdeviceptr pointer);
    CUresult (*is_capturing)(CUstream stream, CUstreamCaptureStatus *status);
    CUresult (*synchronize)(CUstream stream);
    void *encode_tensor_map; /* since CUDA 12 */
    bool found;
    pid_t process;
} driver;

/* A forked child shares its parent's queues to the card. At its exit(), NVIDIA's libraries that were loaded after the
 * driver started would unload their kernels through those, and the parent's next launch would fail. cuInit fails in
 * such a child, and after it they leave the parent alone. */
static void part_from_parent(void)
{
    if (driver.found && getpid() != driver.process)
        driver.start(0);
}

void cuda_guard_against_children(void)
{
    atexit(part_from_parent);
}

static void find_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);

#define FIND(field, name) (*(void **)&driver.field = dlsym(library, name))
    driver.found =
        library && FIND(start, "cuInit") && FIND(error_string, "cuGetErrorString") && FIND(device, "cuDeviceGet") &&
        FIND(attribute, "cuDeviceGetAttribute") && FIND(create, "cuCtxCreate_v2") && FIND(destroy, "cuCtxDestroy_v2") &&
        FIND(retain, "cuDevicePrimaryCtxRetain") && FIND(release, "cuDevicePrimaryCtxRelease_v2") &&
        FIND(push, "cuCtxPushCurrent_v2") && FIND(pop, "cuCtxPopCurrent_v2") &&
        FIND(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode") && FIND(allocate, "cuMemAlloc_v2") &&
        FIND(free, "cuMemFree_v2") && FIND(pointer_attributes, "cuPointerGetAttributes") &&
        FIND(pointer_attribute, "cuPointerGetAttribute") && FIND(is_capturing, "cuStreamIsCapturing") &&
        FIND(synchronize, "cuStreamSynchronize");
    if (driver.found)
        FIND(encode_tensor_map, "cuTensorMapEncodeTiled");
    driver.process = getpid();
    cuda_guard_against_children();
}

void *cuda_tensor_map_encoder(void)
{
    return driver.encode_tensor_map;
}

static evener_status check_driver(CUresult result, evener_error *error)
{
    const char *text = NULL;

    if (result == CUDA_SUCCESS)
        return EVENER_OK;
    driver.error_string(result, &text);
    return evener_fail(error, result == CUDA_ERROR_OUT_OF_MEMORY ? EVENER_NO_ROOM : EVENER_NO_DEVICE,
                       "CUDA failed to open the GPU: %s", text ? text : "unknown error");
}

/* No two allocations of a process ever have the same; 0 if there is none at this address. */
static unsigned long long allocation_id(CUdeviceptr memory)
{
    unsigned long long id = 0;

    driver.pointer_attributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_BUFFER_ID}, &(void *){&id}, memory);
    return id;
}

static CUresult share_primary(cuda_context *context)
{
    CUresult result = driver.retain(&context->handle, context->device);

    context->primary = true;
    if (result || (result = driver.push(context->handle)))
        return result;
    if (!(result = driver.allocate(&context->witness, 1)))
        context->witness_id = allocation_id(context->witness);
    driver.pop(&(CUcontext){NULL});
    return result;
}

static CUresult create_own(cuda_context *context)
{
    const CUresult result = driver.create(&context->handle, CU_CTX_MAP_HOST, context->device);

    return result ? result : driver.pop(&(CUcontext){NULL});
}

evener_status cuda_context_open(cuda_context *context, int ordinal, bool guest, evener_error *error)
{
    CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int compute_mode = CU_COMPUTEMODE_DEFAULT;

    pthread_once(&once, find_driver);
    if (!driver.found)
        return evener_fail(error, EVENER_NO_DEVICE, "NVIDIA's driver, libcuda.so.1, is missing or too old");

    driver.exchange_capture_mode(&capture_mode);
    CUresult result = driver.device(&context->device, ordinal);
    if (!result && !(result = driver.attribute(&compute_mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, context->device)))
        result = guest && compute_mode == CU_COMPUTEMODE_DEFAULT ? create_own(context) : share_primary(context);
    driver.exchange_capture_mode(&capture_mode);
    return check_driver(result, error);
}

void cuda_context_close(cuda_context *context)
{
    CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    if (!context->handle)
        return;
    driver.exchange_capture_mode(&capture_mode);
    if (context->witness && !cuda_context_was_reset(context) && !driver.push(context->handle)) {
        driver.free(context->witness);
        driver.pop(&(CUcontext){NULL});
    }
    if (context->primary)
        driver.release(context->device);
    else
        driver.destroy(context->handle);
    driver.exchange_capture_mode(&capture_mode);
    context->handle = NULL;
    context->witness = context->witness_id = 0;
    context->primary = false;
}

bool cuda_context_was_reset(const cuda_context *context)
{
    return context->primary && allocation_id(context->witness) != context->witness_id;
}

evener_status cuda_context_enter(const cuda_context *context, cuda_visit *visit, evener_error *error)
{
    const CUresult result = context->handle ? driver.push(context->handle) : CUDA_ERROR_INVALID_CONTEXT;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    if (!result)
        driver.exchange_capture_mode(&mode);
    *visit = result ? 0 : 1 + (int)mode;
    return check_driver(result, error);
}

void cuda_context_leave(cuda_visit visit)
{
    if (!visit)
        return;
    driver.exchange_capture_mode(&(CUstreamCaptureMode){(CUstreamCaptureMode)(visit - 1)});
    driver.pop(&(CUcontext){NULL});
}

int cuda_locate(const void *memory)
{
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, managed = 0;
    int ordinal = 0;

    if (driver.found)
        driver.pointer_attributes(3, attributes, (void *[]){&type, &managed, &ordinal}, (CUdeviceptr)memory);
    return type != CU_MEMORYTYPE_DEVICE || managed ? -1 : ordinal;
}

/* Waiting for a stream that is being captured would spoil the capture. */
static CUresult synchronize_in(CUcontext context, CUstream stream)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = driver.push(context);

    if (result)
        return result;
    if (!(result = driver.is_capturing(stream, &capture)))
        result = capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : driver.synchronize(stream);
    driver.pop(&(CUcontext){NULL});
    return result;
}

/* The default streams are those of the memory's context. Memory from a pool has none, and gets the primary one's. */
evener_status cuda_context_await(const cuda_context *context, CUstream stream, const void *memory, evener_error *error)
{
    CUcontext owner = NULL;
    const char *text = NULL;
    CUresult result =
        driver.pointer_attribute(&(CUdeviceptr){0}, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (CUdeviceptr)memory);

    driver.pointer_attributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_CONTEXT}, &(void *){&owner},
                              (CUdeviceptr)memory);
    if (!result && owner) {
        result = synchronize_in(owner, stream);
    } else if (!result && !(result = driver.retain(&owner, context->device))) {
        result = synchronize_in(owner, stream);
        driver.release(context->device);
    }
    if (!result)
        return EVENER_OK;
    driver.error_string(result, &text);
    return evener_fail(error, EVENER_BAD_INPUT, "CUDA cannot use the program's memory or stream: %s",
                       text ? text : "unknown error");
}
