/* NVIDIA GPUs through cuBLAS: a stream for each lane, and events for the dependencies. Only calls that CUDA 11 has. */
#include "card.h"

#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <sched.h>
#include <stdlib.h>

/* The current device belongs to the calling thread, which may be a user's with CUDA work of its own. */
static int enter(const card *gpu)
{
    int callers = gpu->ordinal;

    cudaGetDevice(&callers);
    cudaSetDevice(gpu->ordinal);
    return callers;
}

/* Our own programs do not go back, since that would make a context on a GPU that they do not use. */
static void leave(const card *gpu, int callers)
{
    if (gpu->guest && callers != gpu->ordinal)
        cudaSetDevice(callers);
}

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

static cudaError_t copy(const card *gpu, const evener_copy *c, evener_lane lane)
{
    /* CUDA refuses a pitch past INT_MAX, so such columns go one by one. */
    const int64_t batch = c->host_pitch > INT_MAX ? 1 : c->columns;
    const size_t length = (size_t)c->length, pitch = (size_t)c->device_pitch;
    const size_t host_pitch = batch == 1 ? length : (size_t)c->host_pitch;
    cudaError_t result = cudaSuccess;

    for (int64_t j = 0; j < c->columns && result == cudaSuccess; j += batch) {
        char *host = c->host + j * c->host_pitch, *own = gpu->workspace + c->offset + j * c->device_pitch;
        result = lane == EVENER_UPLOAD ? cudaMemcpy2DAsync(own, pitch, host, host_pitch, length, (size_t)batch,
                                                           cudaMemcpyHostToDevice, gpu->streams[lane])
                                       : cudaMemcpy2DAsync(host, host_pitch, own, pitch, length, (size_t)batch,
                                                           cudaMemcpyDeviceToHost, gpu->streams[lane]);
    }
    return result;
}

static cublasStatus_t multiply_natively(const card *gpu, const evener_operation *operation)
{
    static const cublasOperation_t forms[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    const evener_shape *s = &operation->product.shape;
    const cudaDataType type = types[s->type];
    _Alignas(16) const evener_scalar alpha = evener_scalar_of(s->type, s->alpha);
    _Alignas(16) const evener_scalar beta = evener_scalar_of(s->type, s->beta);

    return cublasGemmEx(gpu->handles[operation->lane], forms[s->form_a], forms[s->form_b], (int)s->m, (int)s->n,
                        (int)s->k, &alpha, gpu->workspace + operation->product.a, type, (int)s->lda,
                        gpu->workspace + operation->product.b, type, (int)s->ldb, &beta,
                        gpu->workspace + operation->product.c, type, (int)s->ldc,
                        evener_is_single(s->type) ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT);
}

static evener_status multiply(const card *gpu, const evener_operation *operation, evener_error *error)
{
    bool done = false;
    const evener_status status = cuda_perform_int8(gpu, operation, &done, error);

    return status || done ? status : check_cublas(multiply_natively(gpu, operation), "to multiply", error);
}

static evener_status grow_events(cudaEvent_t **events, size_t *count, size_t wanted, unsigned flags,
                                 evener_error *error)
{
    if (wanted <= *count)
        return EVENER_OK;
    cudaEvent_t *more = realloc(*events, wanted * sizeof(cudaEvent_t));
    if (!more)
        return evener_no_memory(error);
    *events = more;

    evener_status status = EVENER_OK;
    while (*count < wanted &&
           !(status = check(cudaEventCreateWithFlags(&more[*count], flags), "to make an event", error)))
        ++*count;
    return status;
}

/* `ends` has an event for each operation; `start` is NULL, or an event to record as this one starts. */
static evener_status enqueue(const card *gpu, const evener_operation *operation, const cudaEvent_t ends[], size_t index,
                             cudaEvent_t start, evener_error *error)
{
    static const char *const names[STREAMS] = {"upload", "multiply", "multiply", "download"};
    cudaStream_t stream = gpu->streams[operation->lane];
    evener_status status = EVENER_OK;

    nvtxRangePushA(names[operation->lane]);
    for (int lane = 0; lane < STREAMS && !status; lane++)
        if (operation->after[lane])
            status = check(cudaStreamWaitEvent(stream, ends[operation->after[lane] - 1], 0), "to order work", error);
    if (!status && start)
        status = check(cudaEventRecord(start, stream), "to time work", error);
    if (!status)
        status = gpu->handles[operation->lane] ? multiply(gpu, operation, error)
                                               : check(copy(gpu, &operation->copy, operation->lane), "to copy", error);
    if (!status)
        status = check(cudaEventRecord(ends[index], stream), "to order work", error);
    nvtxRangePop();
    return status;
}

static double seconds_between(cudaEvent_t from, cudaEvent_t to)
{
    float milliseconds = 0;

    cudaEventElapsedTime(&milliseconds, from, to);
    return 1e-3 * milliseconds;
}

/* Whether the card has finished what the host must see first: all that a move waits for, and an int8 product's surveys.
 * A failed card has, and synchronising will tell. */
static bool can_take(const evener_operation *operation, const cudaEvent_t ends[])
{
    const bool decides = operation->lane == EVENER_MULTIPLY && operation->product.kind == EVENER_INT8_PRODUCT;

    for (int lane = 0; lane < STREAMS; lane++)
        if ((evener_on_host((int)operation->lane) || (decides && lane == EVENER_MULTIPLY_TOO)) &&
            operation->after[lane] && cudaEventQuery(ends[operation->after[lane] - 1]) == cudaErrorNotReady)
            return false;
    return true;
}

/* The lane of the earliest operation that can be taken now, or -1. The card's come first, as they only join a queue. */
static int next_lane(const evener_cursor *cursor, const cudaEvent_t ends[])
{
    int best = -1;

    for (int lane = 0; lane < EVENER_LANES && !(lane == STREAMS && best >= 0); lane++)
        if (evener_cursor_ready(cursor, lane) && (best < 0 || cursor->next[lane] < cursor->next[best]) &&
            can_take(&cursor->operations[cursor->next[lane]], ends))
            best = lane;
    return best;
}

static evener_status take_all(const card *gpu, evener_cursor cursor, const cudaEvent_t ends[],
                              const cudaEvent_t starts[], evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t taken = 0; taken < cursor.count && !status; taken++) {
        int lane;
        while ((lane = next_lane(&cursor, ends)) < 0)
            sched_yield();

        const size_t i = cursor.next[lane];
        const evener_operation *operation = &cursor.operations[i];
        if (evener_on_host(lane))
            operation->move.perform(&operation->move);
        else
            status = enqueue(gpu, operation, ends, i, starts ? starts[i] : NULL, error);
        evener_cursor_seek(&cursor, lane, i + 1);
    }
    return status;
}

static evener_status run(void *device, const evener_operation operations[], size_t count, evener_span spans[],
                         evener_error *error)
{
    card *gpu = device;
    const int callers = enter(gpu);
    evener_status status = spans ? grow_events(&gpu->clocks, &gpu->clock_count, 2 * count + 1, cudaEventDefault, error)
                                 : grow_events(&gpu->marks, &gpu->mark_count, count, cudaEventDisableTiming, error);
    const cudaEvent_t *ends = spans ? gpu->clocks : gpu->marks, *starts = spans && !status ? ends + count : NULL;

    nvtxRangePushA("evener schedule");
    if (!status)
        status = cuda_prepare_int8(gpu, operations, count, error);
    if (!status && starts)
        status = check(cudaEventRecord(starts[count], gpu->streams[EVENER_UPLOAD]), "to time work", error);
    if (!status)
        status = take_all(gpu, evener_cursor_start(operations, count), ends, starts, error);
    /* Even after a failure: no copy may touch the caller's memory once this returns. */
    for (int lane = 0; lane < STREAMS; lane++) {
        cudaError_t result = cudaStreamSynchronize(gpu->streams[lane]);
        if (!status)
            status = check(result, "during a product", error);
    }
    nvtxRangePop();
    for (size_t i = 0; starts && !status && i < count; i++)
        if (!evener_on_host((int)operations[i].lane))
            spans[i] =
                (evener_span){seconds_between(starts[count], starts[i]), seconds_between(starts[count], ends[i])};
    leave(gpu, callers);
    return status;
}

const evener_backend evener_backend_table = {.abi = EVENER_BACKEND_ABI,
                                             .open = open_device,
                                             .close = close_device,
                                             .count = count_devices,
                                             .reserve = reserve,
                                             .pin = pin,
                                             .unpin = unpin,
                                             .run = run,
                                             .suits_int8 = int8_preview};
