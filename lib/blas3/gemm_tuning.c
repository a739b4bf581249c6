#include "blas3/gemm_tuning.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "blas3/gemm_guess.h"

/* What each column of a copy costs besides its bytes. An H200 took 0.07 to 0.19 us in real schedules, but a fifth of
 * that for a copy timed alone, so it is not among the measured rates. */
static const double column_seconds = 1.4e-7;

/* The part of the time that int8 must promise to save. Where the link is nearly the limit, the price flatters it: on an
 * H200, squares that promised 10 to 12% ran at 0.88 to 1.03 of native speed. */
static const double least_int8_gain = 0.15;

enum { SAMPLED_PANELS = 48, SAMPLED_CHUNKS = 256, SMALLEST_SHARE = 16 };

typedef struct {
    evener_strategy strategy;
    double seconds;
} offer;

typedef struct {
    const evener_rates *rates;
    const evener_shape *whole;
    evener_product sample; /* at most two tiles, and the first of their terms: the rest cost the same */
    double tiles;          /* in the whole product, counting those at the edges by their area */
    int64_t least_chunk;
    evener_schedule scratch;
    offer best;
} search;

/* Plays the schedule through. The lanes that multiply take turns on one processor. Moves share the host's
 * threads in whatever order they become ready, so only their sum is held against the whole. */
static double play(const evener_rates *rates, const evener_schedule *schedule)
{
    double *ends = schedule->overflowed ? NULL : calloc(schedule->count + 1, sizeof *ends);
    double idle[EVENER_LANES] = {0}, moving = 0;

    if (!ends)
        return INFINITY;
    for (size_t i = 0; i < schedule->count; i++) {
        const evener_operation *operation = &schedule->operations[i];
        const evener_lane unit = operation->lane == EVENER_MULTIPLY_TOO ? EVENER_MULTIPLY : operation->lane;

        for (int lane = 0; lane < EVENER_LANES; lane++)
            idle[unit] = fmax(idle[unit], ends[operation->after[lane]]);
        const double moved =
            evener_on_host((int)unit) ? (double)(operation->move.length * operation->move.columns) / rates->stage : 0;
        moving += moved;
        if (moved > 0)
            idle[unit] += moved;
        else if (unit == EVENER_MULTIPLY)
            idle[unit] += evener_rates_task_seconds(rates, &operation->product);
        else
            idle[unit] +=
                rates->latency + (double)operation->copy.columns *
                                     (column_seconds + (double)operation->copy.length /
                                                           (unit == EVENER_UPLOAD ? rates->upload : rates->download));
        ends[i + 1] = idle[unit];
    }
    free(ends);
    return fmax(fmax(idle[EVENER_DOWNLOAD], idle[EVENER_SCATTER]), moving);
}

static void consider(search *s, evener_strategy strategy)
{
    const evener_workspace space = evener_workspace_of(s->whole, &strategy);

    if ((double)space.bytes > s->rates->memory || (strategy.int8_side && space.allowance < 1))
        return;
    /* Fewer, larger operations are quicker to price, and cost within a few percent of the real ones. */
    evener_strategy coarse = strategy;
    coarse.early_panels = 0;
    coarse.chunk = evener_max(strategy.chunk, s->least_chunk);
    evener_plan(&s->sample, &coarse, (evener_host_side){0}, &s->scratch);
    double seconds = play(s->rates, &s->scratch);

    evener_product one = s->sample;
    one.shape.m = evener_min(one.shape.m, strategy.tile_m);
    one.shape.n = evener_min(one.shape.n, strategy.tile_n);
    const double sampled = evener_flops(&s->sample.shape) / evener_flops(&one.shape);
    if (s->tiles > sampled && isfinite(seconds)) {
        evener_plan(&one, &coarse, (evener_host_side){0}, &s->scratch);
        seconds += (seconds - play(s->rates, &s->scratch)) / (sampled - 1) * (s->tiles - sampled);
    }
    if (seconds < s->best.seconds)
        s->best = (offer){strategy, seconds};
}

/* Tries one size of the best strategy so far at these eighths of its value; the list ends in 0. */
static void vary(search *s, size_t field, const int eighths[], int64_t most)
{
    evener_strategy next = s->best.strategy;
    int64_t *size = (int64_t *)((char *)&next + field);

    for (const int64_t start = evener_min(*size, most); *eighths; eighths++) {
        const int64_t last = *size;
        *size = evener_min(evener_whole_grains(start * *eighths / 8, next.grain), most);
        if (*size != start && *size != last)
            consider(s, next);
    }
}

static offer refine(const evener_rates *rates, const evener_shape *shape, evener_strategy first)
{
    search s = {.rates = rates, .whole = shape, .sample.shape = *shape, .best = {first, INFINITY}};
    const bool tall = shape->m > first.tile_m;

    s.sample.shape.m = evener_min(shape->m, 2 * first.tile_m);
    s.sample.shape.n = evener_min(shape->n, (tall ? 1 : 2) * first.tile_n);
    s.sample.shape.k = evener_min(shape->k, 2 * first.sweep + SAMPLED_PANELS * first.panel);
    s.tiles = fmax((double)shape->m / (double)first.tile_m, 1) * fmax((double)shape->n / (double)first.tile_n, 1);

    s.least_chunk = (int64_t)evener_shape_bytes(&s.sample.shape) / SAMPLED_CHUNKS;

    consider(&s, first);
    vary(&s, offsetof(evener_strategy, sweep), (int[]){6, 4, 3, 2, 1, 0}, first.sweep);
    if (s.best.strategy.sweep < shape->k)
        vary(&s, offsetof(evener_strategy, first_panel), (int[]){4, 16, 32, 0}, first.panel);
    vary(&s, offsetof(evener_strategy, block_rows), (int[]){11, 16, 32, 0}, first.tile_m);
    vary(&s, offsetof(evener_strategy, block_columns), (int[]){4, 16, 0}, first.tile_n);
    vary(&s, offsetof(evener_strategy, sweep), first.int8_side ? (int[]){6, 7, 9, 11, 16, 0} : (int[]){6, 11, 16, 0},
         first.sweep);
    evener_schedule_free(&s.scratch);
    s.best.seconds *= (double)shape->k / (double)s.sample.shape.k;
    return s.best;
}

/* Smaller tiles of C leave room for deeper panels, and so for fewer passes of recombining. */
static offer best_in_int8(const evener_rates *rates, const evener_shape *shape)
{
    offer best = {.seconds = INFINITY};
    evener_strategy last = {0};

    for (int64_t share = 2; share <= SMALLEST_SHARE; share *= 2) {
        const evener_strategy first = evener_outline_int8(rates, shape, share);
        if (first.tile_m == last.tile_m && first.tile_n == last.tile_n)
            continue;
        const offer next = refine(rates, shape, last = first);
        best = next.seconds < best.seconds ? next : best;
    }
    return best;
}

evener_status evener_choose_strategy(const evener_rates *rates, const evener_shape *shape, evener_strategy *strategy,
                                     double *seconds, evener_error *error)
{
    const evener_strategy native = evener_outline_native(rates, shape);
    offer best = refine(rates, shape, native);
    const double most = rates->arithmetic == EVENER_INT8_ALWAYS ? INFINITY : best.seconds * (1 - least_int8_gain);

    if (rates->arithmetic && !evener_is_single(shape->type) &&
        evener_flops(shape) * (1 + rates->int8_half_depth / (double)shape->k) < most * rates->int8_product) {
        const offer int8 = best_in_int8(rates, shape);
        best = int8.seconds < most ? int8 : best;
    }
    if (!isfinite(best.seconds) && (double)evener_workspace_of(shape, &native).bytes <= rates->memory)
        return evener_no_memory(error);
    if (!isfinite(best.seconds))
        return evener_fail(error, EVENER_NO_ROOM,
                           "%s of GPU memory is too little for a %" PRId64 " x %" PRId64 " x %" PRId64
                           " product; raise mem, or free the GPU",
                           evener_bytes_label(rates->memory).text, shape->m, shape->n, shape->k);
    *strategy = best.strategy;
    *seconds = best.seconds;
    return EVENER_OK;
}

double evener_predict_gemm(const evener_rates *rates, const evener_shape *shape)
{
    evener_strategy strategy;
    evener_error ignored;
    double seconds = INFINITY;

    if (shape->m == 0 || shape->n == 0 || shape->k == 0)
        return 0;
    if (!evener_rates_of_gpu(rates))
        return evener_rates_seconds(rates, shape);
    evener_choose_strategy(rates, shape, &strategy, &seconds, &ignored);
    return seconds;
}
