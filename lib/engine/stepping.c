#include "engine/stepping.h"

#include <math.h>
#include <stdlib.h>

#include "blas3/gemm.h"
#include "blas3/gemm_guess.h"
#include "engine/private.h"
#include "runtime/cost.h"

/* Stepping is native, since the steps' roundings would count against int8's bound. So it gives way where int8 is
 * forced, or where a step by itself in int8, with C staged both ways, beats the GPU's native rate. */
static bool gives_way(const evener_engine *engine, const evener_worker *gpu, evener_shape step, int64_t depth)
{
    evener_rates rates = gpu->rates;
    evener_tuning tuning;

    rates.arithmetic = gpu->device.arithmetic;
    step.k = depth;
    step.beta[0] = 1;

    const double most = rates.arithmetic == EVENER_INT8_ALWAYS ? INFINITY : evener_flops(&step) / rates.product;
    return rates.arithmetic && evener_staging_seconds(engine, &step, rates.staged) < most &&
           !evener_tune(&rates, &step, &tuning, &(evener_error){0}) && tuning.int8 && tuning.seconds < most;
}

/* NULL if there is none. */
static evener_worker *choose_gpu(evener_engine *engine, const evener_shape *whole, int64_t deepest)
{
    evener_engine_refresh_gpus(engine);
    evener_engine_find_models(engine, whole->type, &(evener_error){0});

    const evener_split split = evener_split_choose(engine, whole, EVENER_ALL_MATRICES, 0, engine->always, false);
    evener_worker *gpu = split.count == 1 ? split.workers[0] : NULL;
    return gpu && evener_device_is_gpu(&gpu->device) && !gives_way(engine, gpu, *whole, deepest) ? gpu : NULL;
}

/* Puts the next step into the GPU's graph. */
static void emit(evener_stepping *s, const evener_product *step)
{
    evener_gemm_workspace *space = &s->space;
    evener_worker *gpu = s->gpu;
    const int64_t k = step->shape.k;

    space->c_stays = (s->left -= k) > 0;
    space->opening = !space->c_waits && evener_reads_c(&step->shape) ? evener_min(s->tuning.sweep, k) : 0;
    space->closing = space->c_stays ? 0 : evener_min(s->closing, k);
    space->panels = k - space->opening - space->closing;
    evener_graph_clear(&gpu->graph);
    evener_gemm_append(step, &s->tuning, space,
                       &(evener_staging_ring){gpu->staging.ring.memory, .chunk = s->tuning.chunk}, &gpu->tally,
                       &gpu->graph);
    space->c_waits = true;
}

/* A step after the first, from pinned memory. */
static double predict_step(evener_stepping s, evener_shape step, int64_t depth, bool last)
{
    step.k = depth;
    step.beta[0] = 1;
    s.left = last ? depth : 2 * depth;
    s.space.c_waits = true;
    s.tuning.staged = evener_device_pins(&s.gpu->device) ? 0 : s.tuning.staged;
    emit(&s, &(evener_product){.shape = step});
    return evener_predict_graph(&s.gpu->rates, &s.gpu->graph);
}

/* A step between the first and the last has only panels, so their slots must be whole even where a single call would
 * sweep all of k. The closing sweep may be thinner than in a single call, since only panels of its own step can hide
 * its first uploads. Gives the last step's seconds, which are infinite if C is not one tile. */
static double lay_out(evener_stepping *s, const evener_gemm_tuning *for_whole, evener_shape whole, int64_t deepest)
{
    evener_gemm_tuning *tuning = &s->tuning;
    const int64_t depth = evener_divide_up(whole.k, evener_max(evener_divide_up(whole.k, deepest), 2));
    double least = INFINITY;

    *tuning = *for_whole;
    if (tuning->tile_m < whole.m || tuning->tile_n < whole.n)
        return INFINITY;
    tuning->sweep = evener_min(tuning->sweep, evener_round_up(deepest, tuning->grain));
    whole.k = 2 * tuning->sweep + tuning->panel;
    while ((double)(s->space = evener_gemm_workspace_of(&whole, tuning)).bytes > s->gpu->rates.memory &&
           tuning->sweep > tuning->grain)
        tuning->sweep = evener_whole_grains(tuning->sweep / 2, tuning->grain);

    evener_stepping trial = *s;
    for (int quarters = 4; quarters > 1; quarters--) {
        trial.closing =
            evener_min(tuning->sweep, evener_round_up(evener_divide_up(depth * quarters, 4), tuning->grain));
        const double seconds = predict_step(trial, whole, depth, true);
        s->closing = seconds < least ? trial.closing : s->closing;
        least = fmin(least, seconds);
    }
    return least;
}

double evener_stepping_predict(evener_engine *engine, const evener_shape *whole, int64_t deepest)
{
    const int64_t steps = evener_divide_up(whole->k, deepest);
    evener_shape step = *whole;
    double seconds;

    step.k = evener_divide_up(whole->k, steps);
    evener_engine_lock(engine);
    evener_stepping s = {.gpu = steps > 1 ? choose_gpu(engine, whole, deepest) : NULL};
    if (s.gpu && isfinite(evener_worker_predict(s.gpu, whole)) &&
        isfinite(seconds = lay_out(&s, &s.gpu->predicted.tuning.gemm, *whole, step.k))) {
        seconds += (double)(steps - 1) * predict_step(s, step, step.k, false);
    } else {
        step.beta[0] = steps > 1 ? 1 : step.beta[0];
        seconds = (double)steps * evener_split_choose(engine, &step, evener_reads_c(&step) ? 1U << EVENER_RESULT : 0, 0,
                                                      engine->always, true)
                                      .seconds;
    }
    evener_engine_unlock(engine);
    return seconds;
}

static void end(evener_stepping *s)
{
    evener_engine_stay_busy(s->engine);
    evener_engine_unlock(s->engine);
    s->engine = NULL;
}

/* A GPU that fails here fails again in the caller's next call, which deals with it. */
bool evener_stepping_begin(evener_engine *engine, const evener_shape *whole, int64_t deepest, evener_stepping *s)
{
    evener_error ignored;

    if (!evener_engine_may_use_gpus(engine, whole) || !evener_rounds_to_nearest())
        return false;
    evener_engine_lock(engine);
    *s = (evener_stepping){engine, choose_gpu(engine, whole, deepest), .left = whole->k,
                           .reads_c = evener_reads_c(whole)};
    if (!s->gpu || evener_worker_prepare(s->gpu, whole, &ignored) ||
        !isfinite(lay_out(s, &s->gpu->prepared.tuning.gemm, *whole, deepest)) ||
        evener_device_reserve(&s->gpu->device, s->space.bytes, &ignored))
        end(s);
    return s->engine != NULL;
}

typedef struct {
    const evener_product *step;
    evener_block_taker *undone;
    void *context;
} failure;

static void give_block(void *context, const evener_product *part)
{
    const failure *f = context;
    const evener_shape *s = &part->shape;
    const int64_t corner = ((char *)part->c - (char *)f->step->c) / evener_element_bytes(s->type);

    f->undone(f->context, (evener_block){{corner % s->ldc, s->m}, {corner / s->ldc, s->n}});
}

/* A C that is read is staged, so the host knows which blocks the last step has delivered. */
static void give_undone(const evener_stepping *s, failure *f, const evener_progress *progress)
{
    evener_leftovers list = {PTHREAD_MUTEX_INITIALIZER, .overflow = give_block, f};

    if (s->space.c_stays || !s->reads_c || s->gpu->graph.overflowed)
        evener_leftovers_add(&list, f->step);
    else
        evener_leftovers_add_undelivered(&list, f->step, &s->gpu->graph, progress);
    for (size_t i = 0; i < list.count; i++)
        give_block(f, &list.parts[i]);
    free(list.parts);
    pthread_mutex_destroy(&list.lock);
}

bool evener_stepping_take(evener_stepping *s, const evener_product *step, evener_block_taker *undone, void *context)
{
    evener_worker *gpu = s->gpu;
    evener_progress progress = {0};
    evener_error why;

    if (evener_device_pins(&gpu->device))
        s->tuning.staged = evener_engine_staged(s->engine, step) | (s->reads_c ? 1U << EVENER_RESULT : 0);
    emit(s, step);

    const evener_status status =
        gpu->graph.overflowed ? evener_no_memory(&why) : evener_worker_run(gpu, &progress, &why);
    if (status) {
        give_undone(s, &(failure){step, undone, context}, &progress);
        evener_engine_set_aside(s->engine, gpu, status, &why);
    }
    if (status || !s->space.c_stays)
        end(s);
    return !status;
}
