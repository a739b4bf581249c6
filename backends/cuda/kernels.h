/* The int8 arithmetic's CUDA kernels, as int8_kernels describes them. Each call joins the stream. */
#ifndef EVENER_CUDA_KERNELS_H
#define EVENER_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "../int8/profile.h"
#include "../int8/scan.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether they were built for the current card. */
cudaError_t int8_find_kernels(void);

cudaError_t int8_launch_scan(cudaStream_t stream, const int8_vectors *vectors, int8_summary summaries[]);
cudaError_t int8_launch_convert(cudaStream_t stream, const int8_vectors *vectors, const int8_encoding *code,
                                const int8_planes *planes);
cudaError_t int8_launch_combine(cudaStream_t stream, const int8_block *block, const int8_decoding *code);
cudaError_t int8_launch_profile(cudaStream_t stream, const int8_vectors *vectors, int8_summary summaries[]);
cudaError_t int8_launch_weigh(cudaStream_t stream, const int8_vectors *vectors, float weights[]);
cudaError_t int8_launch_survey(cudaStream_t stream, const int8_survey *block);
cudaError_t int8_launch_repair(cudaStream_t stream, const int8_block *block);
cudaError_t int8_launch_copy(cudaStream_t stream, uint32_t to[], const uint32_t from[], int64_t count);

#ifdef __cplusplus
}
#endif

#endif
