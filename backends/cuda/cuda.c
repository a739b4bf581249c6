/* NVIDIA GPUs through cuBLAS. Only calls that CUDA 11 has. */
#include "card.h"

#include <stdlib.h>

static int count_devices(void)
{
    int count;

    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

static void close_device(void *device)
{
    card *gpu = device;
    const int callers = enter(gpu);

    for (int lane = 0; lane < STREAMS; lane++) {
        if (gpu->handles[lane])
            cublasDestroy(gpu->handles[lane]);
        if (gpu->streams[lane])
            cudaStreamDestroy(gpu->streams[lane]);
    }
    while (gpu->mark_count)
        cudaEventDestroy(gpu->marks[--gpu->mark_count]);
    while (gpu->clock_count)
        cudaEventDestroy(gpu->clocks[--gpu->clock_count]);
    cudaFree(gpu->workspace);
    cudaFreeHost(gpu->notes);
    leave(gpu, callers);
    free(gpu->marks);
    free(gpu->clocks);
    free(gpu);
}

static evener_status describe(const card *gpu, evener_device_info *info, evener_error *error)
{
    struct cudaDeviceProp properties;
    size_t available, total;
    int major = 0, minor = 0, patch = 0;
    evener_status status;

    if ((status = check(cudaGetDeviceProperties(&properties, gpu->ordinal), "to describe the GPU", error)) ||
        (status = check(cudaMemGetInfo(&available, &total), "to count free memory", error)))
        return status;
    cublasGetProperty(MAJOR_VERSION, &major);
    cublasGetProperty(MINOR_VERSION, &minor);
    cublasGetProperty(PATCH_LEVEL, &patch);
    cudaDeviceGetPCIBusId(info->bus, sizeof info->bus, gpu->ordinal);
    snprintf(info->name, sizeof info->name, "%.127s", properties.name);
    snprintf(info->library, sizeof info->library, "cuBLAS %d.%d.%d", major, minor, patch);
    snprintf(info->kernel, sizeof info->kernel, "sm_%d%d", properties.major, properties.minor);
    for (size_t i = 0; i < sizeof properties.uuid.bytes; i++)
        snprintf(info->id + 2 * i, 3, "%02x", (unsigned char)properties.uuid.bytes[i]);
    info->memory = (int64_t)available;
    info->grain = 128;
    info->no_int8 = cuda_lacks_int8(&properties);
    return EVENER_OK;
}

static evener_status open_lane(card *gpu, int lane, evener_error *error)
{
    evener_status status =
        check(cudaStreamCreateWithFlags(&gpu->streams[lane], cudaStreamNonBlocking), "to make a stream", error);

    if (status || lane == EVENER_UPLOAD || lane == EVENER_DOWNLOAD)
        return status;
    status = check_cublas(cublasCreate(&gpu->handles[lane]), "to start", error);
    return status ? status : check_cublas(cublasSetStream(gpu->handles[lane], gpu->streams[lane]), "to start", error);
}

static evener_status open_device(int ordinal, int threads, void **device, evener_device_info *info, evener_error *error)
{
    int count;
    cudaError_t found = cudaGetDeviceCount(&count);

    if (found != cudaSuccess)
        return evener_fail(error, EVENER_NO_DEVICE, "there is no GPU %d: %s", ordinal, cudaGetErrorString(found));
    if (ordinal >= count)
        return evener_fail(error, EVENER_NO_DEVICE, "there is no GPU %d: CUDA sees %d, numbered from 0", ordinal,
                           count);

    card *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return evener_no_memory(error);
    *gpu = (card){.ordinal = ordinal, .guest = threads == 0};
    const int callers = enter(gpu);
    evener_status status = check(cudaSetDevice(ordinal), "to open the GPU", error);
    for (int lane = 0; lane < STREAMS && !status; lane++)
        status = open_lane(gpu, lane, error);
    if (!status)
        status = describe(gpu, info, error);
    leave(gpu, callers);
    if (status) {
        close_device(gpu);
        return status;
    }
    *device = gpu;
    return EVENER_OK;
}

/* Kernels are loaded on first use, when C may be half written. So a workspace must leave room for them, even if
 * another program has taken memory since the GPU was opened. */
enum { SPARE_BYTES = 64 << 20 };

static evener_status reserve(void *device, int64_t bytes, evener_error *error)
{
    card *gpu = device;
    void *workspace = NULL;
    size_t left, total;
    const int callers = enter(gpu);

    cudaFree(gpu->workspace);
    evener_status status = check(cudaMalloc(&workspace, (size_t)bytes), "to allocate GPU memory", error);
    if (!status && cudaMemGetInfo(&left, &total) == cudaSuccess && left < SPARE_BYTES) {
        cudaFree(workspace);
        status = evener_fail(error, EVENER_NO_ROOM, "the GPU's memory is full");
    }
    gpu->workspace = status ? NULL : workspace;
    leave(gpu, callers);
    return status;
}

static bool pin(void *device, void *memory, int64_t bytes)
{
    evener_error ignored;
    const int callers = enter(device);
    const cudaError_t result = cudaHostRegister(memory, (size_t)bytes, cudaHostRegisterPortable);

    leave(device, callers);
    return check(result, "", &ignored) == EVENER_OK;
}

static void unpin(void *device, void *memory)
{
    const int callers = enter(device);

    cudaHostUnregister(memory);
    leave(device, callers);
}

const evener_backend evener_backend_table = {.abi = EVENER_BACKEND_ABI,
                                             .open = open_device,
                                             .close = close_device,
                                             .count = count_devices,
                                             .reserve = reserve,
                                             .pin = pin,
                                             .unpin = unpin,
                                             .run = cuda_run,
                                             .suits_int8 = int8_preview};
