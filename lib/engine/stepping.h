/* A gemm whose k comes in steps, each with an A and a B of its own. C stays in one GPU's workspace from the first step
 * to the last, so it crosses the link no more often than in a single call. Meanwhile the calling thread has the engine
 * to itself, and may call nothing else of it. */
#ifndef EVENER_ENGINE_STEPPING_H
#define EVENER_ENGINE_STEPPING_H

#include "worker/worker.h"

/* Starts zeroed. */
typedef struct {
    evener_engine *engine; /* NULL before it begins and once it has ended */
    evener_worker *gpu;
    evener_gemm_tuning tuning;
    evener_gemm_workspace space;
    int64_t closing; /* the depth of that sweep */
    int64_t left;    /* of k */
    bool reads_c;    /* the whole product does */
} evener_stepping;

/* For the whole product, in two or more steps, none deeper than `deepest`. False unless one GPU alone is the fastest
 * way for it, has room for all of C, and would not do better with a call in int8 for each step. */
bool evener_stepping_begin(evener_engine *engine, const evener_shape *whole, int64_t deepest,
                           evener_stepping *stepping);

/* The seconds of a gemm with beta = 0 from pinned memory in such steps, or in a call for each where they cannot begin,
 * if no other process uses the GPUs. Infinite if there is no model. */
double evener_stepping_predict(evener_engine *engine, const evener_shape *whole, int64_t deepest);

/* Gets a block of C that still has its old entries, if the product reads them. */
typedef void evener_block_taker(void *context, evener_block block);

/* Every step has the same C, and all but the first have beta = 1. It ends with the last, or if the GPU fails. Then the
 * sum so far is lost: this gives false, after giving `undone` the blocks that must be multiplied anew, over all of k.
 */
bool evener_stepping_take(evener_stepping *stepping, const evener_product *step, evener_block_taker *undone,
                          void *context);

#endif
