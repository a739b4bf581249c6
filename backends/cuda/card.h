/* What the files of the CUDA back end share. */
#ifndef EVENER_CUDA_CARD_H
#define EVENER_CUDA_CARD_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "../int8/int8.h"

enum { STREAMS = EVENER_GATHER }; /* the lanes that run on the card */

typedef struct {
    int ordinal;
    bool guest; /* in a user's process */
    cudaStream_t streams[STREAMS];
    cublasHandle_t handles[STREAMS]; /* for the lanes that multiply */
    cudaEvent_t *marks, *clocks;     /* events that only order are cheaper than those that tell the time */
    size_t mark_count, clock_count;
    char *workspace;
    int8_note *notes; /* in host memory that kernels write */
    int64_t note_count;
} card;

/* The current device belongs to the calling thread, which may be a user's with CUDA work of its own. */
static inline int enter(const card *gpu)
{
    int callers = gpu->ordinal;

    cudaGetDevice(&callers);
    cudaSetDevice(gpu->ordinal);
    return callers;
}

/* Our own programs do not go back, since that would make a context on a GPU that they do not use. */
static inline void leave(const card *gpu, int callers)
{
    if (gpu->guest && callers != gpu->ordinal)
        cudaSetDevice(callers);
}

static inline evener_status check(cudaError_t result, const char *doing, evener_error *error)
{
    if (result == cudaSuccess)
        return EVENER_OK;
    cudaGetLastError();
    return evener_fail(error, result == cudaErrorMemoryAllocation ? EVENER_NO_ROOM : EVENER_NO_DEVICE,
                       "CUDA failed %s: %s", doing, cudaGetErrorString(result));
}

static inline evener_status check_cublas(cublasStatus_t result, const char *doing, evener_error *error)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return EVENER_OK;
    return evener_fail(error, EVENER_NO_DEVICE, "cuBLAS failed %s, with status %d%s", doing, (int)result,
                       result == CUBLAS_STATUS_ALLOC_FAILED ? ": the GPU's memory is full" : "");
}

/* The back end's `run`. */
evener_status cuda_run(void *device, const evener_operation operations[], size_t count, evener_span spans[],
                       evener_error *error);

/* NULL, or why this card or build has no int8 arithmetic. */
const char *cuda_lacks_int8(const struct cudaDeviceProp *properties);
/* Makes room for the notes of these operations. */
evener_status cuda_prepare_int8(card *gpu, const evener_operation operations[], size_t count, evener_error *error);
/* Queues a task in its lane as int8_perform does, whose result is *done. */
evener_status cuda_perform_int8(const card *gpu, const evener_operation *operation, bool *done, evener_error *error);

#endif
