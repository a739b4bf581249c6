/* NVIDIA GPUs through cuBLAS. Only calls that CUDA 11.1 has. */
#include "card.h"

#include <stdlib.h>

/* The runtime keeps a thread's last error for the program to find, and ours are not its. */
static void ignore(cudaError_t result)
{
    check(result, "", &(evener_error){0});
}

static int count_devices(evener_error *why)
{
    int count = 0, driver = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);

    if (result == cudaSuccess)
        return count;
    if (result == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0)
        evener_describe(why, "NVIDIA's driver is too old: it supports CUDA %d.%d, and Evener was built with %d.%d",
                        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    else
        check(result, "to list the GPUs", why);
    return 0;
}

static void close_card(card *gpu)
{
    cuda_close_solver(gpu);
    for (int stream = 0; stream < EVENER_DEVICE_STREAMS; stream++) {
        if (gpu->handles[stream])
            cublasDestroy(gpu->handles[stream]);
        if (gpu->streams[stream])
            cudaStreamDestroy(gpu->streams[stream]);
    }
    while (gpu->mark_count)
        cudaEventDestroy(gpu->marks[--gpu->mark_count]);
    while (gpu->clock_count)
        cudaEventDestroy(gpu->clocks[--gpu->clock_count]);
    ignore(cudaFree(gpu->workspace));
    ignore(cudaFreeHost(gpu->notes));
}

/* What a reset has taken away is only forgotten. */
static void close_context(cuda_device *device)
{
    cuda_visit visit;

    if (device->context.handle && !cuda_context_was_reset(&device->context) &&
        !cuda_context_enter(&device->context, &visit, &(evener_error){0})) {
        close_card(&device->card);
        cuda_context_leave(visit);
    }
    cuda_context_close(&device->context);
    cuda_forget_solver(&device->card);
    free(device->card.marks);
    free(device->card.clocks);
    device->card = (card){0};
}

static void close_device(void *device)
{
    close_context(device);
    free(device);
}

static evener_status describe(const cuda_device *gpu, evener_device_info *info, evener_error *error)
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
    info->all_routines = info->lapack = true;
    snprintf(info->library, sizeof info->library, "cuBLAS %d.%d.%d", major, minor, patch);
    snprintf(info->kernel, sizeof info->kernel, "sm_%d%d", properties.major, properties.minor);
    for (size_t i = 0; i < sizeof properties.uuid.bytes; i++)
        snprintf(info->id + 2 * i, 3, "%02x", (unsigned char)properties.uuid.bytes[i]);
    info->memory = (int64_t)available;
    info->grain = CUDA_GRAIN;
    info->no_int8 = cuda_lacks_int8(&properties);
    return EVENER_OK;
}

static evener_status open_stream(card *gpu, int stream, evener_error *error)
{
    evener_status status =
        check(cudaStreamCreateWithFlags(&gpu->streams[stream], cudaStreamNonBlocking), "to make a stream", error);

    if (status || stream == EVENER_UPLOAD || stream == EVENER_DOWNLOAD)
        return status;
    status = check_cublas(cublasCreate(&gpu->handles[stream]), "to start", error);
    return status ? status
                  : check_cublas(cublasSetStream(gpu->handles[stream], gpu->streams[stream]), "to start", error);
}

/* Kernels are loaded on first use, so a workspace must leave room for them. */
enum { SPARE_BYTES = 64 << 20 };

static evener_status replace_workspace(card *gpu, int64_t bytes, evener_error *error)
{
    void *workspace = NULL;
    size_t left, total;

    ignore(cudaFree(gpu->workspace));
    evener_status status =
        bytes > 0 ? check(cudaMalloc(&workspace, (size_t)bytes), "to allocate GPU memory", error) : EVENER_OK;
    if (!status && bytes > 0 && cudaMemGetInfo(&left, &total) == cudaSuccess && left < SPARE_BYTES) {
        cudaFree(workspace);
        status = evener_fail(error, EVENER_NO_ROOM, "the GPU's memory is full");
    }
    gpu->workspace = status ? NULL : workspace;
    return status;
}

static int attribute(const cuda_device *device, enum cudaDeviceAttr which)
{
    int value = 0;

    ignore(cudaDeviceGetAttribute(&value, which, device->ordinal));
    return value;
}

/* Leaves no context after a failure. */
static evener_status open_context(cuda_device *device, evener_error *error)
{
    cuda_visit visit = 0;
    evener_status status = cuda_context_open(&device->context, device->ordinal, device->guest, error);

    if (!status)
        status = cuda_context_enter(&device->context, &visit, error);
    cuda_note_emulation(&device->card);
    if (attribute(device, cudaDevAttrComputeCapabilityMajor) == 9)
        device->card.hopper_processors = attribute(device, cudaDevAttrMultiProcessorCount);
    for (int stream = 0; stream < EVENER_DEVICE_STREAMS && !status; stream++)
        status = open_stream(&device->card, stream, error);
    if (!status)
        status = replace_workspace(&device->card, device->reserved, error);
    cuda_context_leave(visit);
    if (status)
        close_context(device);
    return status;
}

/* cuda_context_enter, after making the card anew if the program has reset it. Leave even after a failure. */
static evener_status enter(void *handle, cuda_visit *visit, evener_error *error)
{
    cuda_device *device = handle;

    *visit = 0;
    if (device->context.handle && cuda_context_was_reset(&device->context))
        close_context(device);

    const evener_status status = device->context.handle ? EVENER_OK : open_context(device, error);
    return status ? status : cuda_context_enter(&device->context, visit, error);
}

static evener_status open_device(int ordinal, int threads, void **device, evener_device_info *info, evener_error *error)
{
    evener_error why = {""};
    const int count = count_devices(&why);
    cuda_visit visit;

    if (*why.message)
        return evener_fail(error, EVENER_NO_DEVICE, "there is no GPU %d: %s", ordinal, why.message);
    if (ordinal >= count)
        return evener_fail(error, EVENER_NO_DEVICE, "there is no GPU %d: CUDA sees %d, numbered from 0", ordinal,
                           count);

    cuda_device *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return evener_no_memory(error);
    *gpu = (cuda_device){.ordinal = ordinal, .guest = threads == 0};
    evener_status status = enter(gpu, &visit, error);
    if (!status)
        status = describe(gpu, info, error);
    cuda_context_leave(visit);
    if (status)
        close_device(gpu);
    else
        *device = gpu;
    return status;
}

static evener_status available(void *device, int64_t *bytes, evener_error *error)
{
    cuda_device *gpu = device;
    cuda_visit visit;
    size_t left = 0, total;
    evener_status status = enter(gpu, &visit, error);

    if (!status)
        status = check(cudaMemGetInfo(&left, &total), "to count free memory", error);
    cuda_context_leave(visit);
    *bytes = (int64_t)left + gpu->reserved;
    return status;
}

/* To give memory back is no reason to open a context that the program has reset. */
static evener_status reserve(void *device, int64_t bytes, evener_error *error)
{
    cuda_device *gpu = device;
    cuda_visit visit;

    gpu->reserved = 0;
    if (bytes == 0 && (!gpu->context.handle || cuda_context_was_reset(&gpu->context)))
        return EVENER_OK;
    evener_status status = enter(gpu, &visit, error);
    if (!status && !(status = replace_workspace(&gpu->card, bytes, error)))
        gpu->reserved = bytes;
    cuda_context_leave(visit);
    return status;
}

static evener_status await_program(void *device, void *stream, const void *memory, evener_error *error)
{
    cuda_device *gpu = device;
    cuda_visit visit;
    evener_status status = enter(gpu, &visit, error);

    if (!status)
        status = cuda_context_await(&gpu->context, stream, memory, error);
    cuda_context_leave(visit);
    return status;
}

static bool pin(void *device, void *memory, int64_t bytes, bool read_only)
{
    const unsigned flags = cudaHostRegisterPortable | (read_only ? cudaHostRegisterReadOnly : 0U);
    cuda_device *gpu = device;
    cuda_visit visit;
    evener_error ignored;
    const bool pinned =
        !enter(gpu, &visit, &ignored) && !check(cudaHostRegister(memory, (size_t)bytes, flags), "", &ignored);

    cuda_context_leave(visit);
    return pinned;
}

static void unpin(void *device, void *memory)
{
    cuda_device *gpu = device;
    cuda_visit visit = 0;

    if (!cuda_context_was_reset(&gpu->context) && !cuda_context_enter(&gpu->context, &visit, &(evener_error){0}))
        ignore(cudaHostUnregister(memory));
    cuda_context_leave(visit);
}

const evener_backend evener_backend_table = {.abi = EVENER_BACKEND_ABI,
                                             .kind = EVENER_GPU,
                                             .open = open_device,
                                             .close = close_device,
                                             .count = count_devices,
                                             .available = available,
                                             .reserve = reserve,
                                             .prepare_lapack = cuda_prepare_lapack,
                                             .locate = cuda_locate,
                                             .await_program = await_program,
                                             .pin = pin,
                                             .unpin = unpin,
                                             .enter = enter,
                                             .leave = cuda_context_leave,
                                             .begin = cuda_begin,
                                             .enqueue = cuda_enqueue,
                                             .record = cuda_record,
                                             .wait = cuda_wait,
                                             .query = cuda_query,
                                             .finish = cuda_finish,
                                             .elapsed = cuda_elapsed,
                                             .suits_int8 = int8_preview};
