#include "blas3/gemm_guess.h"

#include <math.h>

/* In grains. With cuBLAS's, tiles of 32768 hide every copy, and neither native panels past 4096 nor sweeps past 16384
 * gain. In int8, a panel of 1024 runs about as fast as a native one, and each doubling halves the cost of recombining.
 */
enum {
    LARGEST_TILE = 256,
    FIRST_PANEL = 4,
    DEEPEST_PANEL = 32,
    DEEPEST_SWEEP = 128,
    FIRST_INT8_PANEL = 8,
    DEEPEST_INT8_PANEL = 128,
    DEEPEST_INT8_SWEEP = 192,
    LARGEST_INT8_BLOCK = 32,
    LARGEST_CHUNK = 1024 /* bytes over the grain squared */
};

enum { SUMS_SHARE = 12 }; /* the int32 sums take at most one in this many of the memory */

/* The side of the fewest equal tiles that are no larger than `most`. */
static int64_t tile_side(int64_t size, int64_t most, int64_t grain)
{
    most = evener_whole_grains(evener_min(most, LARGEST_TILE * grain), grain);
    return evener_round_up(evener_divide_up(size, evener_divide_up(size, most)), grain);
}

/* How deep all the slots together may be. */
static int64_t depth_left(const evener_gemm_tuning *s, int64_t elements)
{
    return (elements - s->tile_m * s->tile_n) / (s->tile_m + s->tile_n);
}

/* Tiles as square as may be, in one in `share` of the elements. */
static evener_gemm_tuning with_tiles(const evener_rates *rates, const evener_shape *shape, int64_t elements,
                                     int64_t share)
{
    const int64_t area = elements / share, side = (int64_t)sqrt((double)area);
    int64_t grain = (int64_t)rates->grain;

    while (grain > 8 && 4 * grain > side)
        grain /= 2;
    evener_gemm_tuning s = {.grain = grain};

    s.tile_m = tile_side(shape->m, evener_max(side, area / evener_round_up(shape->n, grain)), grain);
    s.tile_n = tile_side(shape->n, area / s.tile_m, grain);
    while (depth_left(&s, elements) < 5 * grain && s.tile_m + s.tile_n > 2 * grain) {
        int64_t *longer = s.tile_m > s.tile_n ? &s.tile_m : &s.tile_n;
        *longer = evener_whole_grains(*longer * 3 / 4, grain);
    }
    return s;
}

/* Small chunks let a small product overlap its staging; large ones cost less each. */
int64_t evener_guess_chunk(const evener_shape *shape, int64_t grain, int64_t longest_column)
{
    const double best = fmin(fmax(evener_shape_bytes(shape) / 16, (double)(128 * grain * grain)),
                             (double)(LARGEST_CHUNK * grain * grain));

    return evener_round_up(evener_max((int64_t)best, longest_column * evener_element_bytes(shape->type)), 4096);
}

/* What follows from the tiles and depths, for products at this many flop/s. */
static void add_copies(evener_gemm_tuning *s, const evener_rates *rates, const evener_shape *shape, double speed)
{
    const int64_t size = evener_element_bytes(shape->type), grain = s->grain;

    /* With fewer, a copy's columns are under 32 KiB, and lose up to 40% of the link. */
    s->block_rows = evener_max(evener_round_up(s->tile_m / 4, grain), 256 / size * grain);
    s->block_columns = evener_max(evener_round_up(s->tile_n / 8, grain), 4 * grain);

    s->triangle_columns = evener_max(evener_round_up(s->tile_n / 16, grain), 4 * grain);

    s->pinning = rates->pinnable;
    s->borrowed = rates->borrowed;
    s->staged = rates->staged & ~s->pinning;
    s->chunk =
        evener_guess_chunk(shape, grain, evener_max(evener_max(s->tile_m, s->tile_n), evener_max(s->sweep, s->panel)));

    /* A panel may be as much deeper than the last as the link is faster than the products. */
    const evener_shape term = evener_plain_shape(shape->type, s->tile_m, s->tile_n, 1);
    const double lead = evener_flops(&term) / speed * rates->upload / (double)(size * (s->tile_m + s->tile_n));
    s->growth = fmin(fmax(lead, 1), 4);
    s->early_panels = s->tile_n >= 64 * grain ? EVENER_PANEL_SLOTS : 0;
}

evener_gemm_tuning evener_gemm_guess_native(const evener_rates *rates, const evener_shape *shape)
{
    const int64_t elements = (int64_t)rates->memory / evener_element_bytes(shape->type);
    evener_gemm_tuning s = with_tiles(rates, shape, elements, 2);
    const int64_t depth = depth_left(&s, elements), grain = s.grain;

    s.panel = evener_whole_grains(evener_min(depth / 7, DEEPEST_PANEL * grain), grain);
    s.sweep = evener_min(depth - EVENER_PANEL_SLOTS * s.panel, evener_round_up(shape->k, grain));
    s.sweep = evener_whole_grains(evener_min(s.sweep, DEEPEST_SWEEP * grain), grain);
    s.first_panel = evener_min(FIRST_PANEL * grain, s.panel);
    add_copies(&s, rates, shape, rates->product);
    return s;
}

/* The residues count as further slots. A grain and a profile for each row and column cover the small buffers. */
static int64_t int8_depth(const evener_gemm_tuning *s, const evener_shape *shape, int64_t elements)
{
    const int64_t size = evener_element_bytes(shape->type), vectors = s->tile_m + s->tile_n;
    const int64_t slots = EVENER_PANEL_SLOTS - s->lean + 1 + evener_reads_c(shape);
    const int64_t left = (depth_left(s, elements) - s->grain) * size - EVENER_INT8_PROFILE_BYTES;

    return left * vectors / ((slots * size + evener_planes(shape->type)) * vectors + 2);
}

evener_gemm_tuning evener_gemm_guess_int8(const evener_rates *rates, const evener_shape *shape, int64_t share)
{
    const int64_t size = evener_element_bytes(shape->type), planes = evener_planes(shape->type);
    const int64_t memory = (int64_t)rates->memory, sums = memory / SUMS_SHARE, elements = (memory - sums) / size;
    evener_gemm_tuning s = with_tiles(rates, shape, elements, share);
    const int64_t grain = s.grain;

    /* Where memory is short, deeper panels gain more than the last slot does. */
    s.lean = int8_depth(&s, shape, elements) < DEEPEST_INT8_PANEL * grain;
    const int64_t depth = int8_depth(&s, shape, elements);
    s.panel = evener_whole_grains(evener_min(depth, DEEPEST_INT8_PANEL * grain), grain);
    s.sweep = evener_min(evener_min(depth, DEEPEST_INT8_SWEEP * grain), evener_round_up(shape->k, grain));
    s.sweep = evener_whole_grains(s.sweep, grain);
    s.first_panel = evener_min(FIRST_INT8_PANEL * grain, s.panel);

    const int64_t side = (int64_t)sqrt((double)sums / (double)planes / sizeof(int32_t));
    s.int8_side = tile_side(evener_max(s.tile_m, s.tile_n), evener_min(side, LARGEST_INT8_BLOCK * grain), grain);
    s.int8_gain = rates->int8_product / rates->product;
    add_copies(&s, rates, shape, rates->int8_product);
    s.growth = fmax(s.growth, 1.5); /* thin panels cost more than waiting for the link does */
    return s;
}
