#include "blas3/gemm_tuning.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "blas3/gemm_guess.h"
#include "runtime/cost.h"

enum { SAMPLED_PANELS = 48, SAMPLED_CHUNKS = 256, SMALLEST_SHARE = 16 };

/* What all the other sizes are taken to save at most, once the sweep is chosen. */
static const double most_from_details = 0.15;

typedef struct {
    evener_gemm_tuning tuning;
    double seconds;
} candidate;

typedef struct {
    const evener_rates *rates;
    const evener_shape *whole;
    evener_product sample; /* at most two tiles, and the start of k: the rest cost the same */
    double tiles;          /* in the whole product, counting those at the edges by their area */
    int64_t least_chunk;
    evener_graph scratch;
    candidate best;
} search;

static void consider(search *s, evener_gemm_tuning tuning)
{
    const evener_gemm_workspace space = evener_gemm_workspace_of(s->whole, &tuning);

    if ((double)space.bytes > s->rates->memory || (tuning.int8_side && space.allowance < 1))
        return;
    /* Fewer, larger operations are quicker to simulate, and cost within a few percent of the real ones. */
    evener_gemm_tuning coarse = tuning;
    coarse.early_panels = 0;
    coarse.chunk = evener_max(tuning.chunk, s->least_chunk);
    evener_gemm_emit(&s->sample, &coarse, NULL, NULL, &s->scratch);
    double seconds = evener_predict_graph(s->rates, &s->scratch);

    evener_product one = s->sample;
    one.shape.m = evener_min(one.shape.m, tuning.tile_m);
    one.shape.n = evener_min(one.shape.n, tuning.tile_n);
    const double sampled = evener_flops(&s->sample.shape) / evener_flops(&one.shape);
    if (s->tiles > sampled && isfinite(seconds)) {
        evener_gemm_emit(&one, &coarse, NULL, NULL, &s->scratch);
        seconds += (seconds - evener_predict_graph(s->rates, &s->scratch)) / (sampled - 1) * (s->tiles - sampled);
    }
    if (seconds < s->best.seconds)
        s->best = (candidate){tuning, seconds};
}

/* Tries one size of the best tuning so far at these eighths of its value; the list ends in 0. */
static void vary(search *s, size_t field, const int eighths[], int64_t most)
{
    evener_gemm_tuning next = s->best.tuning;
    int64_t *size = (int64_t *)((char *)&next + field);

    for (const int64_t start = evener_min(*size, most); *eighths; eighths++) {
        const int64_t last = *size;
        *size = evener_min(evener_whole_grains(start * *eighths / 8, next.grain), most);
        if (*size != start && *size != last)
            consider(s, next);
    }
}

/* Gives up early, with an infinite time, if it is unlikely to get below `goal`. */
static candidate refine(const evener_rates *rates, const evener_shape *shape, evener_gemm_tuning first, double goal)
{
    const evener_rates for_tuning = evener_rates_for_tuning(rates);
    search s = {.rates = &for_tuning, .whole = shape, .sample.shape = *shape, .best = {first, INFINITY}};
    const bool tall = shape->m > first.tile_m;

    s.sample.shape.m = evener_min(shape->m, 2 * first.tile_m);
    s.sample.shape.n = evener_min(shape->n, (tall ? 1 : 2) * first.tile_n);
    s.sample.shape.k = evener_min(shape->k, 2 * first.sweep + SAMPLED_PANELS * first.panel);
    s.tiles = fmax((double)shape->m / (double)first.tile_m, 1) * fmax((double)shape->n / (double)first.tile_n, 1);

    /* A triangle of several tiles is taken to cost its share of the square, and a little more on the diagonal. */
    double share = 1;
    if (evener_writes_triangle(shape) && s.tiles > 1) {
        s.sample.shape.routine = EVENER_GEMM;
        share = evener_triangle_entries(shape) / ((double)shape->m * (double)shape->n) + 0.25 / sqrt(s.tiles);
    }
    s.least_chunk = (int64_t)evener_shape_bytes(&s.sample.shape) / SAMPLED_CHUNKS;

    consider(&s, first);
    vary(&s, offsetof(evener_gemm_tuning, sweep), (int[]){6, 4, 3, 2, 1, 0}, first.sweep);
    share *= (double)shape->k / (double)s.sample.shape.k;
    if (s.best.seconds * share > goal * (1 + most_from_details)) {
        evener_graph_free(&s.scratch);
        return (candidate){first, INFINITY};
    }
    if (s.best.tuning.sweep < shape->k)
        vary(&s, offsetof(evener_gemm_tuning, first_panel), (int[]){4, 16, 32, 0}, first.panel);
    vary(&s, offsetof(evener_gemm_tuning, block_rows), (int[]){11, 16, 32, 0}, first.tile_m);
    vary(&s, offsetof(evener_gemm_tuning, block_columns), (int[]){4, 16, 0}, first.tile_n);
    vary(&s, offsetof(evener_gemm_tuning, sweep), first.int8_side ? (int[]){6, 7, 9, 11, 16, 0} : (int[]){6, 11, 16, 0},
         first.sweep);
    if (evener_writes_triangle(&s.sample.shape))
        vary(&s, offsetof(evener_gemm_tuning, triangle_columns), (int[]){4, 16, 0}, first.tile_n);
    if (for_tuning.stage != rates->stage && isfinite(s.best.seconds)) {
        s.rates = rates;
        s.best.seconds = INFINITY;
        consider(&s, s.best.tuning);
    }
    evener_graph_free(&s.scratch);
    s.best.seconds *= share;
    return s.best;
}

/* Smaller tiles of C leave room for deeper panels, and so for fewer passes of recombining. */
static candidate best_in_int8(const evener_rates *rates, const evener_shape *shape, double goal)
{
    candidate best = {.seconds = INFINITY};
    evener_gemm_tuning last = {0};

    for (int64_t share = 2; share <= SMALLEST_SHARE; share *= 2) {
        const evener_gemm_tuning first = evener_gemm_guess_int8(rates, shape, share);
        if (first.tile_m == last.tile_m && first.tile_n == last.tile_n)
            continue;
        const candidate next = refine(rates, shape, last = first, goal);
        best = next.seconds < best.seconds ? next : best;
    }
    return best;
}

/* Neither the arithmetic nor either direction of the link can take less. */
static double least_in_int8(const evener_rates *rates, const evener_shape *shape)
{
    double bytes[3];

    for (evener_matrix matrix = EVENER_A; matrix <= EVENER_RESULT; matrix++)
        bytes[matrix] = rates->borrowed >> matrix & 1 ? 0 : evener_matrix_bytes(shape, matrix);
    return fmax(evener_rates_int8_seconds(rates, shape),
                fmax((bytes[EVENER_A] + bytes[EVENER_B]) / rates->upload, bytes[EVENER_RESULT] / rates->download));
}

evener_status evener_gemm_tune(const evener_rates *rates, const evener_shape *shape, evener_gemm_tuning *tuning,
                               double *seconds, evener_error *error)
{
    const evener_gemm_tuning native = evener_gemm_guess_native(rates, shape);
    candidate best = refine(rates, shape, native, INFINITY);
    const double most = evener_int8_must_beat(rates, shape->type, best.seconds);

    if (most > 0 && least_in_int8(rates, shape) < most) {
        const evener_rates own = evener_rates_for_int8(rates);
        const candidate int8 = best_in_int8(&own, shape, most);
        best = int8.seconds < most ? int8 : best;
    }
    if (!isfinite(best.seconds) && (double)evener_gemm_workspace_of(shape, &native).bytes <= rates->memory)
        return evener_no_memory(error);
    if (!isfinite(best.seconds))
        return evener_too_little_memory(rates, shape, error);
    *tuning = best.tuning;
    *seconds = best.seconds;
    return EVENER_OK;
}

static evener_status tune(const evener_rates *rates, const evener_shape *shape, evener_tuning *tuning,
                          evener_error *error)
{
    const evener_status status = evener_gemm_tune(rates, shape, &tuning->gemm, &tuning->seconds, error);

    if (status)
        return status;
    tuning->bytes = evener_gemm_workspace_of(shape, &tuning->gemm).bytes;
    tuning->chunk = tuning->gemm.staged | tuning->gemm.pinning ? tuning->gemm.chunk : 0;
    tuning->int8 = tuning->gemm.int8_side > 0;
    return EVENER_OK;
}

static void emit(const evener_product *product, const evener_tuning *tuning, char *ring, evener_tally *tally,
                 evener_graph *graph)
{
    evener_gemm_emit(product, &tuning->gemm, ring, tally, graph);
}

const evener_blas3_algorithm evener_gemm_algorithm = {tune, emit};
