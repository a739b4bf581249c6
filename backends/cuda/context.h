/* The CUDA context that a card works in, and the way into it from any thread. */
#ifndef EVENER_CUDA_CONTEXT_H
#define EVENER_CUDA_CONTEXT_H

#include <cuda.h>

#include <evener/backend.h>

typedef struct {
    CUdevice device;
    CUcontext handle;
    bool primary;
    CUdeviceptr witness; /* an allocation that a reset of the primary context would take away */
    unsigned long long witness_id;
} cuda_context;

/* A guest gets a context of its own, which the program's resets, synchronisations and faults do not reach. But a GPU in
 * exclusive mode allows only one, so there it shares the primary context, as Evener's own programs always do. The
 * context starts zeroed or closed. */
evener_status cuda_context_open(cuda_context *context, int ordinal, bool guest, evener_error *error);
/* Takes one that is zeroed, or failed to open. */
void cuda_context_close(cuda_context *context);

/* The program has reset the primary context, and all that was made in it is gone. Close this one and open another. */
bool cuda_context_was_reset(const cuda_context *context);

/* 1 + the capture mode that a thread had before it entered; 0 if it has not. */
typedef int cuda_visit;

/* Makes the context current, and keeps this thread's calls from spoiling a graph that the program is capturing. */
evener_status cuda_context_enter(const cuda_context *context, cuda_visit *visit, evener_error *error);
/* Gives the thread its own context and capture mode back, if it had entered. */
void cuda_context_leave(cuda_visit visit);

/* cuTensorMapEncodeTiled, once a context has been opened; NULL if the driver lacks it. */
void *cuda_tensor_map_encoder(void);

/* Keeps the exit() of a forked child from harming this process's use of the libraries that are loaded by now. */
void cuda_guard_against_children(void);

/* The GPU that holds this memory; -1 if it is managed or the host's. It knows nothing before cuda_context_open. */
int cuda_locate(const void *memory);
/* From inside the context: checks that it reaches this memory of the program's, and waits for the program's stream. */
evener_status cuda_context_await(const cuda_context *context, CUstream stream, const void *memory, evener_error *error);

#endif
