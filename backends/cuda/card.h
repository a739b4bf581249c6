/* What the files of the CUDA back end share. */
#ifndef EVENER_CUDA_CARD_H
#define EVENER_CUDA_CARD_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "../int8/int8.h"
#include "context.h"

enum { CUDA_GRAIN = 128 };

/* All that lives in a card's context. */
typedef struct {
    cudaStream_t streams[EVENER_DEVICE_STREAMS];
    cublasHandle_t handles[EVENER_DEVICE_STREAMS]; /* for the streams that multiply */
    cudaEvent_t *marks, *clocks; /* events that only order are cheaper than those that tell the time */
    size_t mark_count, clock_count;
    const cudaEvent_t *events; /* the ones or the others, for the run in hand */
    char *workspace;
    struct cuda_solver *solver; /* NULL until it is needed */
    int8_notes *notes;          /* in host memory that kernels reach */
    int64_t notes_bytes;
    int hopper_processors; /* its multiprocessors, if it is of compute capability 9.0 */
    bool may_emulate;      /* cuBLAS has been asked to emulate double precision */
} card;

/* There is no telling when cuBLAS reads the variable, so it counts from the first time that it is seen. */
static inline void cuda_note_emulation(card *gpu)
{
    const char *asked = getenv("CUBLAS_EMULATE_DOUBLE_PRECISION");

    gpu->may_emulate |= asked && strcmp(asked, "0") != 0;
}

typedef struct {
    int ordinal;
    bool guest; /* in a user's process */
    cuda_context context;
    int64_t reserved;
    card card;
} cuda_device;

static inline char *address_of(const card *gpu, const evener_view *view)
{
    return view->buffer.place == EVENER_ON_DEVICE ? gpu->workspace + evener_view_offset(view)
                                                  : evener_view_address(view);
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
    if (result == CUBLAS_STATUS_ALLOC_FAILED)
        return evener_fail(error, EVENER_NO_ROOM, "cuBLAS failed %s: the GPU's memory is full", doing);
    return evener_fail(error, EVENER_NO_DEVICE, "cuBLAS failed %s, with status %d", doing, (int)result);
}

/* The back end's entries of these names. */
evener_status cuda_begin(void *device, const evener_operation operations[], size_t count, size_t events, bool timed,
                         evener_error *error);
evener_status cuda_enqueue(void *device, const evener_operation *operation, evener_error *error);
evener_status cuda_record(void *device, evener_stream stream, size_t event, evener_error *error);
evener_status cuda_wait(void *device, evener_stream stream, size_t event, evener_error *error);
evener_status cuda_query(void *device, size_t event, bool *happened, evener_error *error);
evener_status cuda_finish(void *device, evener_error *error);
double cuda_elapsed(void *device, size_t from, size_t to);
evener_status cuda_prepare_lapack(void *device, const evener_operation *operation, int64_t *scratch,
                                  evener_error *error);

/* Enqueues one of LAPACK's operations. */
evener_status cuda_lapack(const card *gpu, const evener_operation *operation, evener_error *error);
/* Enqueued before and after cuSOLVER's LU of a panel. They take the first so many bytes of its scratch. */
int64_t cuda_nan_scratch(const evener_operation *lu);
evener_status cuda_find_nan(const card *gpu, const evener_operation *lu, evener_error *error);
evener_status cuda_restore_nan(const card *gpu, const evener_operation *lu, evener_error *error);
/* Gives EVENER_COMPUTE_TOO priority for a run in which it factorises, and takes that away for any other. */
evener_status cuda_set_priority(card *gpu, const evener_operation operations[], size_t count, evener_error *error);
/* The first is for a context that still exists. */
void cuda_close_solver(card *gpu);
void cuda_forget_solver(card *gpu);

/* Enqueues a product in native arithmetic. */
cublasStatus_t cuda_multiply(const card *gpu, const evener_operation *operation);

/* NULL, or why this card or build has no int8 arithmetic. */
const char *cuda_lacks_int8(const struct cudaDeviceProp *properties);
/* Makes room for the notes of these operations. */
evener_status cuda_prepare_int8(card *gpu, const evener_operation operations[], size_t count, evener_error *error);
/* Enqueues an operation in its stream as int8_perform does, whose result is *done. */
evener_status cuda_perform_int8(const card *gpu, const evener_operation *operation, bool *done, evener_error *error);

#endif
