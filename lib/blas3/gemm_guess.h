/* First guesses at a tuning, from which the tuner searches. m, n and k are positive. */
#ifndef EVENER_BLAS3_GEMM_GUESS_H
#define EVENER_BLAS3_GEMM_GUESS_H

#include "blas3/gemm_workspace.h"
#include "runtime/rates.h"

/* Rounds down, but not to 0. */
static inline int64_t evener_whole_grains(int64_t size, int64_t grain)
{
    return evener_max(size / grain, 1) * grain;
}

/* The bytes of a slot of the staging ring, for columns of at most so many elements. */
int64_t evener_guess_chunk(const evener_shape *shape, int64_t grain, int64_t longest_column);

evener_gemm_tuning evener_gemm_guess_native(const evener_rates *rates, const evener_shape *shape);

/* C takes at most one in `share` of the memory. */
evener_gemm_tuning evener_gemm_guess_int8(const evener_rates *rates, const evener_shape *shape, int64_t share);

#endif
