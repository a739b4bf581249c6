/* First guesses at a strategy, from which the price searches. m, n and k are positive. */
#ifndef EVENER_GEMM_OUTLINE_H
#define EVENER_GEMM_OUTLINE_H

#include "gemm/rates.h"
#include "gemm/workspace.h"

/* Rounds down, but not to 0. */
static inline int64_t evener_whole_grains(int64_t size, int64_t grain)
{
    return evener_max(size / grain, 1) * grain;
}

evener_strategy evener_outline_native(const evener_rates *rates, const evener_shape *shape);

/* C takes at most one in `share` of the memory. */
evener_strategy evener_outline_int8(const evener_rates *rates, const evener_shape *shape, int64_t share);

#endif
