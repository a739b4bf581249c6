/* The int8 arithmetic's CUDA kernels, as int8_kernels describes them. Each call joins the stream. */
#ifndef EVENER_CUDA_KERNELS_H
#define EVENER_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "../int8/entry.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t int8_launch_scan(cudaStream_t stream, const int8_vectors *vectors, int8_summary summaries[]);
cudaError_t int8_launch_convert(cudaStream_t stream, const int8_vectors *vectors, const int8_encoding *code,
                                const int8_planes *planes);
cudaError_t int8_launch_combine(cudaStream_t stream, const int8_block *block, const int8_decoding *code);

#ifdef __cplusplus
}
#endif

#endif
