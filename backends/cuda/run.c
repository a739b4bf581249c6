/* Runs a list of operations on a card: a stream for each lane, and events for the dependencies. */
#include "card.h"

#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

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
    const evener_shape *s = &operation->product.shape;
    const cudaDataType type = types[s->type];
    _Alignas(16) const evener_scalar alpha = evener_scalar_of(s->type, s->alpha);
    _Alignas(16) const evener_scalar beta = evener_scalar_of(s->type, s->beta);

    return cublasGemmEx(gpu->handles[operation->lane], forms[s->trans_a], forms[s->trans_b], (int)s->m, (int)s->n,
                        (int)s->k, &alpha, gpu->workspace + operation->product.a, type, (int)s->lda,
                        gpu->workspace + operation->product.b, type, (int)s->ldb, &beta,
                        gpu->workspace + operation->product.c, type, (int)s->ldc, precision_for(gpu, s->type),
                        CUBLAS_GEMM_DEFAULT);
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

/* What the threads that take operations share. Each lane has one owner, who publishes its place in the list. */
typedef struct {
    const cuda_context *context;
    const card *gpu;
    evener_cursor start;
    const cudaEvent_t *ends, *starts;
    atomic_size_t next[EVENER_LANES];
    atomic_bool failed;
} progress;

typedef struct {
    progress *all;
    unsigned lanes; /* a bit for each that it owns */
    evener_status status;
    evener_error error;
} taker;

static void report(taker *me, evener_status status)
{
    if (status) {
        me->status = status;
        atomic_store(&me->all->failed, true);
    }
}

/* Whether the card has finished what the host must see first: all that a move waits for, and an int8 product's surveys.
 * A query that fails says nothing of the card's work. */
static bool can_take(taker *me, const evener_operation *operation)
{
    const bool decides = operation->lane == EVENER_MULTIPLY && operation->product.kind == EVENER_INT8_PRODUCT;
    cudaError_t result = cudaSuccess;

    for (int lane = 0; lane < STREAMS && result == cudaSuccess; lane++)
        if ((evener_on_host((int)operation->lane) || (decides && lane == EVENER_MULTIPLY_TOO)) &&
            operation->after[lane])
            result = cudaEventQuery(me->all->ends[operation->after[lane] - 1]);
    if (result != cudaErrorNotReady)
        report(me, check(result, "during a product", &me->error));
    return result == cudaSuccess;
}

/* The lane of the earliest operation that can be taken now, or -1. The card's come first, as they only join a queue. */
static int next_lane(taker *me, const evener_cursor *cursor)
{
    int best = -1;

    for (int lane = 0; lane < EVENER_LANES && !(lane == STREAMS && best >= 0); lane++)
        if ((me->lanes >> lane & 1) && evener_cursor_ready(cursor, lane) &&
            (best < 0 || cursor->next[lane] < cursor->next[best]) &&
            can_take(me, &cursor->operations[cursor->next[lane]]))
            best = lane;
    return best;
}

/* False once these lanes have nothing left, or any thread has failed. */
static bool catch_up(evener_cursor *cursor, progress *all, unsigned lanes)
{
    bool left = false;

    for (int lane = 0; lane < EVENER_LANES; lane++) {
        cursor->next[lane] = atomic_load(&all->next[lane]);
        left |= (lanes >> lane & 1) && cursor->next[lane] < cursor->count;
    }
    return left && !atomic_load(&all->failed);
}

static void *take_lanes(void *context)
{
    taker *me = context;
    progress *all = me->all;
    cuda_visit visit;

    report(me, cuda_context_enter(all->context, &visit, &me->error));
    for (evener_cursor cursor = all->start; catch_up(&cursor, all, me->lanes);) {
        const int lane = next_lane(me, &cursor);
        if (lane < 0) {
            sched_yield();
            continue;
        }

        const size_t i = cursor.next[lane];
        const evener_operation *operation = &cursor.operations[i];
        if (evener_on_host(lane))
            operation->move.perform(&operation->move);
        else
            report(me, enqueue(all->gpu, operation, all->ends, i, all->starts ? all->starts[i] : NULL, &me->error));
        evener_cursor_seek(&cursor, lane, i + 1);
        atomic_store(&all->next[lane], cursor.next[lane]);
    }
    cuda_context_leave(visit);
    return NULL;
}

/* Judging and queueing an int8 product takes longer than the link needs to empty the staging ring. So if there are
 * moves, those products get a thread of their own. */
static bool start_apart(const evener_cursor *start, pthread_t *thread, taker *products)
{
    const size_t product = start->next[EVENER_MULTIPLY], gather = start->next[EVENER_GATHER];
    const size_t moved = gather < start->count ? gather : start->next[EVENER_SCATTER];

    if (product == start->count || moved == start->count ||
        start->operations[product].product.kind != EVENER_INT8_PRODUCT)
        return false;
    const evener_move *move = &start->operations[moved].move;
    return move->spawn(move->mover, thread, take_lanes, products);
}

static evener_status take_all(const cuda_device *device, evener_cursor *cursor, const cudaEvent_t ends[],
                              const cudaEvent_t starts[], evener_error *error)
{
    progress all = {&device->context, &device->card, *cursor, ends, .starts = starts};
    taker products = {&all, .lanes = 1U << EVENER_MULTIPLY};
    pthread_t thread;

    for (int lane = 0; lane < EVENER_LANES; lane++)
        atomic_init(&all.next[lane], cursor->next[lane]);
    const bool apart = start_apart(cursor, &thread, &products);
    taker rest = {&all, .lanes = apart ? ~products.lanes : ~0U};
    take_lanes(&rest);
    if (apart)
        pthread_join(thread, NULL);
    catch_up(cursor, &all, 0);

    const taker *last = products.status ? &products : &rest;
    if (last->status)
        *error = last->error;
    return last->status;
}

static evener_status run(cuda_device *device, evener_cursor *cursor, evener_span spans[], evener_error *error)
{
    card *gpu = &device->card;
    const evener_operation *operations = cursor->operations;
    const size_t count = cursor->count;
    evener_status status = spans ? grow_events(&gpu->clocks, &gpu->clock_count, 2 * count + 1, cudaEventDefault, error)
                                 : grow_events(&gpu->marks, &gpu->mark_count, count, cudaEventDisableTiming, error);
    const cudaEvent_t *ends = spans ? gpu->clocks : gpu->marks, *starts = spans && !status ? ends + count : NULL;

    cuda_note_emulation(gpu);
    nvtxRangePushA("evener schedule");
    if (!status)
        status = cuda_prepare_int8(gpu, operations, count, error);
    if (!status && starts)
        status = check(cudaEventRecord(starts[count], gpu->streams[EVENER_UPLOAD]), "to time work", error);
    if (!status)
        status = take_all(device, cursor, ends, starts, error);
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
    return status;
}

evener_status cuda_run(void *device, evener_cursor *cursor, evener_span spans[], evener_error *error)
{
    cuda_device *gpu = device;
    cuda_visit visit;
    evener_status status = cuda_enter(gpu, &visit, error);

    if (!status)
        status = run(gpu, cursor, spans, error);
    cuda_context_leave(visit);
    return status;
}
