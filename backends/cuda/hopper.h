/* The kernel that only cards of compute capability 9.0 can run. */
#ifndef EVENER_CUDA_HOPPER_H
#define EVENER_CUDA_HOPPER_H

#include <cuda_runtime_api.h>

#include "../int8/entry.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As int8_kernels.multiply_and_reduce, on a card with so many multiprocessors. It joins the stream. */
cudaError_t int8_launch_products(cudaStream_t stream, int processors, const int8_products *products,
                                 const int8_decoding *code);

#ifdef __cplusplus
}
#endif

#endif
