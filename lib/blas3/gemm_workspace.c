#include "blas3/gemm_workspace.h"

#include <math.h>

/* What doc/int8.md counts for scaling, recombining and alpha, in 2^-53 (|A||B|). */
enum { INT8_ROUNDINGS = 9, ALIGNMENT = 256 };

static evener_gpu_matrix new_buffer(evener_workspace *w, evener_type type, evener_form form, int64_t rows,
                                    int64_t columns)
{
    const evener_gpu_matrix made = {w->buffers++, form, w->bytes, form == EVENER_PLAIN ? rows : columns};

    w->bytes += rows * columns * evener_element_bytes(type);
    return made;
}

static evener_operands new_slot(evener_workspace *w, const evener_shape *s, const evener_strategy *strategy,
                                int64_t depth)
{
    evener_operands slot = {.first_note = w->notes};

    depth = evener_round_up(depth, strategy->grain);
    slot.a = new_buffer(w, s->type, s->trans_a, strategy->tile_m, depth);
    slot.b = new_buffer(w, s->type, s->trans_b, depth, strategy->tile_n);
    w->notes += strategy->tile_m + strategy->tile_n;
    return slot;
}

static int64_t new_room(evener_workspace *w, int64_t bytes)
{
    const int64_t offset = evener_round_up(w->bytes, ALIGNMENT);

    w->bytes = offset + bytes;
    return offset;
}

static int64_t pitch_of(const evener_strategy *strategy, int64_t depth)
{
    return evener_round_up(evener_round_up(depth, strategy->grain), 16);
}

int64_t evener_next_depth(const evener_strategy *strategy, int64_t depth)
{
    return evener_min(strategy->panel, evener_round_up((int64_t)((double)depth * strategy->growth), strategy->grain));
}

int64_t evener_take_terms(const evener_strategy *strategy, int64_t left, int64_t most)
{
    const bool leaves_sliver = strategy->int8_side && left > most && left - most < strategy->first_panel / 2;

    return evener_min(leaves_sliver ? evener_round_up(left / 2, strategy->grain) : left, most);
}

/* At most this many tasks add to an entry of C, each with one rounding. The first tile has the thinnest panels. */
static int64_t most_additions(const evener_workspace *w, const evener_strategy *strategy)
{
    int64_t count = 1 + (w->opening > 0), left = w->panels, depth = strategy->first_panel;

    for (; left > 0 && evener_next_depth(strategy, depth) > depth; depth = evener_next_depth(strategy, depth), count++)
        left -= depth;
    return count + evener_divide_up(evener_max(left, 0), depth);
}

static void add_int8(evener_workspace *w, const evener_shape *s, const evener_strategy *strategy)
{
    const int64_t deepest = evener_max(evener_min(strategy->panel, w->panels), evener_max(w->opening, w->closing)),
                  planes = evener_planes(s->type);

    w->inverses = new_room(w, w->notes * (int64_t)sizeof(double));
    w->residues = new_room(w, planes * (strategy->tile_m + strategy->tile_n) * pitch_of(strategy, deepest));
    w->sums = new_room(w, planes * strategy->int8_side * strategy->int8_side * (int64_t)sizeof(int32_t));
    w->allowance =
        deepest > EVENER_DEEPEST_INT8 ? 0 : sqrt((double)s->k) - (double)(INT8_ROUNDINGS + most_additions(w, strategy));
}

evener_workspace evener_workspace_of(const evener_shape *s, const evener_strategy *strategy)
{
    const bool one_tile = s->m <= strategy->tile_m && s->n <= strategy->tile_n;
    evener_workspace w = {.closing = evener_take_terms(strategy, s->k, strategy->sweep)};

    w.opening = evener_reads_c(s) ? evener_take_terms(strategy, s->k - w.closing, strategy->sweep) : 0;
    w.panels = s->k - w.opening - w.closing;

    w.c = new_buffer(&w, s->type, EVENER_PLAIN, strategy->tile_m, strategy->tile_n);
    for (int i = 0; i < EVENER_PANEL_SLOTS; i++)
        w.panel_slots[i] = new_slot(&w, s, strategy, evener_min(strategy->panel, w.panels));
    /* One sweep can only arrive during another if it has a slot of its own. */
    w.sweep_slot_count = w.opening > 0 || (w.panels == 0 && !one_tile) ? 2 : 1;
    for (int i = 0; i < w.sweep_slot_count; i++)
        w.sweep_slots[i] = new_slot(&w, s, strategy, evener_max(w.opening, w.closing));
    if (strategy->int8_side)
        add_int8(&w, s, strategy);
    return w;
}

evener_int8 evener_int8_place(const evener_workspace *w, const evener_strategy *strategy, const evener_operands *slot,
                              evener_box box, evener_tally *tally)
{
    const int64_t pitch = pitch_of(strategy, box.k.count), row = box.rows.first,
                  column = strategy->tile_m + box.columns.first;

    return (evener_int8){{{box.rows.count, slot->first_note + row, w->residues + row * pitch},
                          {box.columns.count, slot->first_note + column, w->residues + column * pitch}},
                         pitch,
                         (strategy->tile_m + strategy->tile_n) * pitch,
                         w->inverses,
                         w->sums,
                         strategy->int8_side,
                         w->allowance,
                         tally};
}
