/* The int8 kernels on a card: cuBLAS for the products, and our own for the rest. */
#include "card.h"
#include "hopper.h"
#include "kernels.h"

/* After a failure nothing more is queued. */
typedef struct {
    const card *gpu;
    cudaStream_t stream;
    cublasHandle_t handle;
    evener_status status;
    evener_error *error;
} queue;

static void scan(void *context, const int8_vectors *vectors, int8_summary summaries[])
{
    queue *q = context;

    q->status = check(int8_launch_scan(q->stream, vectors, summaries), "to scan a panel", q->error);
}

static void convert(void *context, const int8_vectors *vectors, const int8_encoding *code, const int8_planes *planes)
{
    queue *q = context;

    if (!q->status)
        q->status = check(int8_launch_convert(q->stream, vectors, code, planes), "to convert a panel", q->error);
}

/* A plane at a time: on an H200, cuBLAS's batched call ran 8 to 19% slower. */
static void multiply(void *context, const int8_planes *a, const int8_planes *b, int64_t rows, int64_t columns,
                     int32_t sums[])
{
    queue *q = context;
    const int32_t one = 1, zero = 0;
    const int depth = (int)a->pitch;

    if (!q->status)
        q->status = check_cublas(cublasGemmEx(q->handle, CUBLAS_OP_T, CUBLAS_OP_N, (int)rows, (int)columns, depth, &one,
                                              a->data, CUDA_R_8I, depth, b->data, CUDA_R_8I, depth, &zero, sums,
                                              CUDA_R_32I, (int)rows, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT),
                                 "to multiply in int8", q->error);
}

#ifdef HAVE_HOPPER
/* The kernel stores 8 rows at a time. */
static bool multiply_and_reduce(void *context, const int8_products *products, const int8_decoding *code)
{
    queue *q = context;

    if (!q->gpu->hopper_processors || !cuda_tensor_map_encoder() || products->sizes[0] % 8)
        return false;
    if (!q->status)
        q->status = check(int8_launch_products(q->stream, q->gpu->hopper_processors, products, code),
                          "to multiply in int8", q->error);
    return true;
}
#else
#define multiply_and_reduce NULL
#endif

static void combine(void *context, const int8_block *block, const int8_decoding *code)
{
    queue *q = context;

    if (!q->status)
        q->status = check(int8_launch_combine(q->stream, block, code), "to recombine a product", q->error);
}

static void profile(void *context, const int8_vectors *vectors, int8_summary summaries[])
{
    queue *q = context;

    if (!q->status)
        q->status = check(int8_launch_profile(q->stream, vectors, summaries), "to survey a panel", q->error);
}

static void weigh(void *context, const int8_vectors *vectors, float weights[])
{
    queue *q = context;

    if (!q->status)
        q->status = check(int8_launch_weigh(q->stream, vectors, weights), "to balance a panel", q->error);
}

static void survey(void *context, const int8_survey *block)
{
    queue *q = context;

    if (!q->status)
        q->status = check(int8_launch_survey(q->stream, block), "to survey a product", q->error);
}

static void repair(void *context, const int8_block *block)
{
    queue *q = context;

    if (!q->status)
        q->status = check(int8_launch_repair(q->stream, block), "to repair a product", q->error);
}

static void copy(void *context, uint32_t to[], const uint32_t from[], int64_t count)
{
    queue *q = context;

    if (!q->status)
        q->status = check(int8_launch_copy(q->stream, to, from, count), "to survey a product", q->error);
}

static void wait_for_stream(void *context)
{
    queue *q = context;

    if (!q->status)
        q->status = check(cudaStreamSynchronize(q->stream), "during a product", q->error);
}

static void multiply_natively(void *context, const evener_operation *gemm)
{
    queue *q = context;

    if (!q->status)
        q->status = check_cublas(cuda_multiply(q->gpu, gemm), "to multiply", q->error);
}

const char *cuda_lacks_int8(const struct cudaDeviceProp *properties)
{
    if (10 * properties->major + properties->minor < 61)
        return "the GPU has no int8 units";
    if (check(int8_find_kernels(), "", &(evener_error){0}) == EVENER_NO_DEVICE)
        return "its kernels need building with NVCCFLAGS for this GPU";
    return NULL;
}

/* With unified addressing, which every 64-bit system has, kernels reach this memory at the host's address. */
evener_status cuda_prepare_int8(card *gpu, const evener_operation operations[], size_t count, evener_error *error)
{
    const int64_t needed = int8_notes_needed(operations, count);
    void *notes = NULL;

    if (needed <= gpu->notes_bytes)
        return EVENER_OK;
    cudaFreeHost(gpu->notes);
    const evener_status status =
        check(cudaHostAlloc(&notes, (size_t)needed, cudaHostAllocMapped), "to allocate pinned memory", error);
    gpu->notes = status ? NULL : memset(notes, 0, (size_t)needed);
    gpu->notes_bytes = status ? 0 : needed;
    return status;
}

evener_status cuda_perform_int8(const card *gpu, const evener_operation *operation, bool *done, evener_error *error)
{
    static const int8_kernels kernels = {scan,   convert, multiply, multiply_and_reduce, combine, profile, weigh,
                                         survey, repair,  copy,     wait_for_stream};
    queue q = {gpu, gpu->streams[operation->stream], gpu->handles[operation->stream], EVENER_OK, error};

    *done = int8_perform(&(int8_device){&kernels, multiply_natively, &q, gpu->workspace, gpu->notes}, operation);
    return q.status;
}
