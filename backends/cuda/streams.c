/* Enqueueing operations and events on a card. */
#include "card.h"

#include <limits.h>
#include <nvtx3/nvToolsExt.h>

static char *address_of(const card *gpu, const evener_view *view)
{
    return view->buffer.place == EVENER_ON_DEVICE ? gpu->workspace + evener_view_offset(view)
                                                  : evener_view_address(view);
}

/* CUDA refuses a pitch past INT_MAX, so such columns go one by one. */
static cudaError_t copy(const card *gpu, const evener_operation *operation)
{
    const evener_view *from = &operation->views[0], *to = &operation->views[1];
    const int64_t from_pitch = evener_view_pitch(from), to_pitch = evener_view_pitch(to);
    const int64_t length = evener_view_length(from), columns = from->stored.columns.count;
    const int64_t batch = from_pitch > INT_MAX || to_pitch > INT_MAX ? 1 : columns;
    const enum cudaMemcpyKind way =
        to->buffer.place == EVENER_ON_DEVICE ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    cudaError_t result = cudaSuccess;

    for (int64_t j = 0; j < columns && result == cudaSuccess; j += batch)
        result = cudaMemcpy2DAsync(address_of(gpu, to) + j * to_pitch, (size_t)(batch == 1 ? length : to_pitch),
                                   address_of(gpu, from) + j * from_pitch, (size_t)(batch == 1 ? length : from_pitch),
                                   (size_t)length, (size_t)batch, way, gpu->streams[operation->stream]);
    return result;
}

/* Variables of the environment can make cuBLAS use TF32 or emulation, except with the pedantic types. In single those
 * cost nothing. In double they cost an H200 a quarter of its speed, so they are used only against that variable. */
static cublasComputeType_t precision_for(const card *gpu, evener_type type)
{
    if (evener_is_single(type))
        return CUBLAS_COMPUTE_32F_PEDANTIC;
    return gpu->may_emulate ? CUBLAS_COMPUTE_64F_PEDANTIC : CUBLAS_COMPUTE_64F;
}

static cublasStatus_t multiply_natively(const card *gpu, const evener_operation *operation)
{
    static const cublasOperation_t forms[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    const evener_shape s = evener_operation_shape(operation);
    const evener_view *views = operation->views;
    const cudaDataType type = types[s.type];
    _Alignas(16) const evener_scalar alpha = evener_scalar_of(s.type, s.alpha);
    _Alignas(16) const evener_scalar beta = evener_scalar_of(s.type, s.beta);

    return cublasGemmEx(gpu->handles[operation->stream], forms[s.trans_a], forms[s.trans_b], (int)s.m, (int)s.n,
                        (int)s.k, &alpha, address_of(gpu, &views[0]), type, (int)s.lda, address_of(gpu, &views[1]),
                        type, (int)s.ldb, &beta, address_of(gpu, &views[2]), type, (int)s.ldc,
                        precision_for(gpu, s.type), CUBLAS_GEMM_DEFAULT);
}

/* On an H200, cuBLAS loses a quarter of its speed if a size is odd, even with aligned columns. So the rows, columns or
 * k past the last whole grain become a thin product of their own. */
static cublasStatus_t multiply_in_grains(const card *gpu, const evener_operation *operation)
{
    enum { ALIGNED = 16, LEAST = 4 * CUDA_GRAIN };
    const evener_shape s = evener_operation_shape(operation);
    evener_range ranges[] = {{0, s.m}, {0, s.n}, {0, s.k}}, *cut = NULL;
    cublasStatus_t result = CUBLAS_STATUS_SUCCESS;

    for (int i = 0; i < 3 && s.m >= LEAST && s.n >= LEAST && s.k >= LEAST; i++)
        cut = ranges[i].count % ALIGNED ? &ranges[i] : cut;
    if (!cut)
        return multiply_natively(gpu, operation);

    const int64_t size = cut->count, whole = size / CUDA_GRAIN * CUDA_GRAIN;
    for (int i = 0; i < 2 && result == CUBLAS_STATUS_SUCCESS; i++) {
        evener_operation part = *operation;
        *cut = i == 0 ? (evener_range){0, whole} : (evener_range){whole, size - whole};
        part.views[0] = evener_view_part(&operation->views[0], ranges[0], ranges[2]);
        part.views[1] = evener_view_part(&operation->views[1], ranges[2], ranges[1]);
        part.views[2] = evener_view_part(&operation->views[2], ranges[0], ranges[1]);
        if (ranges[2].first > 0)
            part.beta[0] = 1, part.beta[1] = 0;
        result = multiply_in_grains(gpu, &part);
    }
    return result;
}

static evener_status multiply(const card *gpu, const evener_operation *operation, evener_error *error)
{
    bool done = false;
    const evener_status status = cuda_perform_int8(gpu, operation, &done, error);

    return status || done ? status : check_cublas(multiply_in_grains(gpu, operation), "to multiply", error);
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

static card *card_of(void *device)
{
    return &((cuda_device *)device)->card;
}

evener_status cuda_begin(void *device, const evener_operation operations[], size_t count, size_t events, bool timed,
                         evener_error *error)
{
    card *gpu = card_of(device);
    const evener_status status =
        timed ? grow_events(&gpu->clocks, &gpu->clock_count, events, cudaEventDefault, error)
              : grow_events(&gpu->marks, &gpu->mark_count, events, cudaEventDisableTiming, error);

    gpu->events = timed ? gpu->clocks : gpu->marks;
    cuda_note_emulation(gpu);
    return status ? status : cuda_prepare_int8(gpu, operations, count, error);
}

evener_status cuda_enqueue(void *device, const evener_operation *operation, evener_error *error)
{
    static const char *const names[EVENER_DEVICE_STREAMS] = {"upload", "multiply", "multiply", "download"};

    nvtxRangePushA(names[operation->stream]);
    const evener_status status = operation->opcode == EVENER_COPY
                                     ? check(copy(card_of(device), operation), "to copy", error)
                                     : multiply(card_of(device), operation, error);
    nvtxRangePop();
    return status;
}

evener_status cuda_record(void *device, evener_stream stream, size_t event, evener_error *error)
{
    const card *gpu = card_of(device);

    return check(cudaEventRecord(gpu->events[event], gpu->streams[stream]), "to order work", error);
}

evener_status cuda_wait(void *device, evener_stream stream, size_t event, evener_error *error)
{
    const card *gpu = card_of(device);

    return check(cudaStreamWaitEvent(gpu->streams[stream], gpu->events[event], 0), "to order work", error);
}

evener_status cuda_query(void *device, size_t event, bool *happened, evener_error *error)
{
    const cudaError_t result = cudaEventQuery(card_of(device)->events[event]);

    *happened = result == cudaSuccess;
    return result == cudaErrorNotReady ? EVENER_OK : check(result, "during a product", error);
}

evener_status cuda_finish(void *device, evener_error *error)
{
    cudaError_t first = cudaSuccess;

    for (int stream = 0; stream < EVENER_DEVICE_STREAMS; stream++) {
        const cudaError_t result = cudaStreamSynchronize(card_of(device)->streams[stream]);
        first = first == cudaSuccess ? result : first;
    }
    return check(first, "during a product", error);
}

double cuda_elapsed(void *device, size_t from, size_t to)
{
    float milliseconds = 0;

    cudaEventElapsedTime(&milliseconds, card_of(device)->events[from], card_of(device)->events[to]);
    return 1e-3 * milliseconds;
}
