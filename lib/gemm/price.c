#include "gemm/price.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"

/* In grains. With cuBLAS's, tiles of 32768 hide every copy, and neither panels past 4096 nor sweeps past 16384 gain. */
enum {
    LARGEST_TILE = 256,
    DEEPEST_PANEL = 32,
    DEEPEST_SWEEP = 128,
    LARGEST_CHUNK = 1024 /* bytes over the grain squared */
};

/* What each column of a copy costs besides its bytes. An H200 took 0.07 to 0.19 us in real schedules, but a fifth of
 * that for a copy timed alone, so it is not among the measured rates. */
static const double column_seconds = 1.4e-7;

enum { SAMPLED_PANELS = 48 };

typedef struct {
    const evener_rates *rates;
    evener_product sample; /* at most two tiles, and the first of their terms: the rest cost the same */
    double tiles;          /* in the whole product, counting those at the edges by their area */
    evener_schedule scratch;
    evener_strategy best;
    double seconds;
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
            idle[unit] += evener_rates_seconds(rates, &operation->product.shape);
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
    if ((double)evener_plan_workspace(&s->sample.shape, &strategy) > s->rates->memory)
        return;
    evener_plan(&s->sample, &strategy, NULL, NULL, &s->scratch);
    double seconds = play(s->rates, &s->scratch);

    evener_product one = s->sample;
    one.shape.m = evener_min(one.shape.m, strategy.tile_m);
    one.shape.n = evener_min(one.shape.n, strategy.tile_n);
    const double sampled = evener_flops(&s->sample.shape) / evener_flops(&one.shape);
    if (s->tiles > sampled && isfinite(seconds)) {
        evener_plan(&one, &strategy, NULL, NULL, &s->scratch);
        seconds += (seconds - play(s->rates, &s->scratch)) / (sampled - 1) * (s->tiles - sampled);
    }
    if (seconds < s->seconds) {
        s->best = strategy;
        s->seconds = seconds;
    }
}

static int64_t round_down(int64_t size, int64_t grain)
{
    return evener_max(size / grain, 1) * grain;
}

/* Tries one size of the best strategy so far at these eighths of its value; the list ends in 0. */
static void vary(search *s, size_t field, const int eighths[], int64_t most)
{
    evener_strategy next = s->best;
    int64_t *size = (int64_t *)((char *)&next + field);

    for (const int64_t start = *size; *eighths; eighths++) {
        *size = evener_min(round_down(start * *eighths / 8, next.grain), most);
        if (*size != start)
            consider(s, next);
    }
}

/* The side of the fewest equal tiles that are no larger than `most`. */
static int64_t tile_side(int64_t size, int64_t most, int64_t grain)
{
    most = round_down(evener_min(most, LARGEST_TILE * grain), grain);
    return evener_round_up(evener_divide_up(size, evener_divide_up(size, most)), grain);
}

/* C takes up to half of the memory, in tiles as square as may be. The rest bounds the depth of the slots. */
static evener_strategy outline(const evener_rates *rates, const evener_shape *shape)
{
    const int64_t size = evener_element_bytes(shape->type), elements = (int64_t)rates->memory / size;
    const int64_t side = (int64_t)sqrt((double)elements / 2);
    int64_t grain = (int64_t)rates->grain;

    while (grain > 8 && 4 * grain > side)
        grain /= 2;
    evener_strategy s = {.grain = grain};

    s.tile_m = tile_side(shape->m, evener_max(side, elements / 2 / evener_round_up(shape->n, grain)), grain);
    s.tile_n = tile_side(shape->n, elements / 2 / s.tile_m, grain);
    while ((elements - s.tile_m * s.tile_n) / (s.tile_m + s.tile_n) < 5 * grain && s.tile_m + s.tile_n > 2 * grain) {
        int64_t *longer = s.tile_m > s.tile_n ? &s.tile_m : &s.tile_n;
        *longer = round_down(*longer * 3 / 4, grain);
    }

    const int64_t depth = (elements - s.tile_m * s.tile_n) / (s.tile_m + s.tile_n);
    s.panel = round_down(evener_min(depth / 7, DEEPEST_PANEL * grain), grain);
    s.sweep = evener_min(depth - EVENER_PANEL_SLOTS * s.panel, evener_round_up(shape->k, grain));
    s.sweep = round_down(evener_min(s.sweep, DEEPEST_SWEEP * grain), grain);
    s.first_panel = evener_min(4 * grain, s.panel);
    /* With fewer, a copy's columns are under 32 KiB, and lose up to 40% of the link. */
    s.block_rows = evener_max(evener_round_up(s.tile_m / 4, grain), 256 / size * grain);
    s.block_columns = evener_max(evener_round_up(s.tile_n / 8, grain), 4 * grain);

    /* Small chunks let a small product overlap its staging; large ones cost less each. */
    const double bytes =
        (double)size * ((double)shape->k * (double)(shape->m + shape->n) + (double)shape->m * (double)shape->n);
    const int64_t longest = size * evener_max(evener_max(s.tile_m, s.tile_n), evener_max(s.sweep, s.panel));
    s.staged = rates->staged;
    s.chunk = evener_max(
        (int64_t)fmin(fmax(bytes / 32, (double)(128 * grain * grain)), (double)(LARGEST_CHUNK * grain * grain)),
        longest);
    s.chunk = evener_round_up(s.chunk, 4096);

    /* A panel may be as much deeper than the last as the link is faster than the products. */
    const evener_shape term = evener_plain_shape(shape->type, s.tile_m, s.tile_n, 1);
    const double lead = evener_flops(&term) / rates->product *
                        (s.staged ? fmin(rates->upload, rates->stage) : rates->upload) /
                        (double)(size * (s.tile_m + s.tile_n));
    s.growth = fmin(fmax(lead, 1), 4);
    return s;
}

evener_status evener_choose_strategy(const evener_rates *rates, const evener_shape *shape, evener_strategy *strategy,
                                     double *seconds, evener_error *error)
{
    const evener_strategy first = outline(rates, shape);
    search s = {.rates = rates, .sample.shape = *shape, .best = first, .seconds = INFINITY};
    const bool tall = shape->m > first.tile_m;

    s.sample.shape.m = evener_min(shape->m, 2 * first.tile_m);
    s.sample.shape.n = evener_min(shape->n, (tall ? 1 : 2) * first.tile_n);
    s.sample.shape.k = evener_min(shape->k, 2 * first.sweep + SAMPLED_PANELS * first.panel);
    s.tiles = fmax((double)shape->m / (double)first.tile_m, 1) * fmax((double)shape->n / (double)first.tile_n, 1);

    consider(&s, first);
    vary(&s, offsetof(evener_strategy, sweep), (int[]){6, 4, 3, 2, 1, 0}, first.sweep);
    vary(&s, offsetof(evener_strategy, first_panel), (int[]){4, 16, 32, 0}, first.panel);
    vary(&s, offsetof(evener_strategy, block_rows), (int[]){11, 16, 32, 0}, INT64_MAX);
    vary(&s, offsetof(evener_strategy, block_columns), (int[]){4, 16, 0}, INT64_MAX);
    vary(&s, offsetof(evener_strategy, sweep), (int[]){6, 11, 16, 0}, first.sweep);
    evener_schedule_free(&s.scratch);

    if (!isfinite(s.seconds) && (double)evener_plan_workspace(&s.sample.shape, &first) <= rates->memory)
        return evener_no_memory(error);
    if (!isfinite(s.seconds))
        return evener_fail(error, EVENER_NO_ROOM,
                           "%s of GPU memory is too little for a %" PRId64 " x %" PRId64 " x %" PRId64
                           " product; raise mem, or free the GPU",
                           evener_bytes_label(rates->memory).text, shape->m, shape->n, shape->k);
    *strategy = s.best;
    *seconds = s.seconds * (double)shape->k / (double)s.sample.shape.k;
    return EVENER_OK;
}

double evener_price(const evener_rates *rates, const evener_shape *shape)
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
