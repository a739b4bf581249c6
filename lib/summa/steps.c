#include "summa/steps.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/number.h"
#include "summa/panel.h"

/* Depths along k. A node's first panel is thinner, since nothing hides its transfer. */
enum { THINNEST_PANEL = 64, FIRST_CPU_PANEL = 192, FIRST_GPU_PANEL = 8192 };

/* Of a node's buffer limit, what is left for its messages' buffers and for padding. */
static const double reserved_bytes = 96e6, reserved_part = 0.05;

void evener_steps_pieces(const evener_region *user, evener_range k, const evener_region *owner,
                         evener_piece_visitor *visit, void *context)
{
    for (evener_matrix matrix = EVENER_A; matrix <= EVENER_B; matrix++) {
        const evener_index_set *set = matrix == EVENER_A ? &user->rows : &user->columns;
        for (size_t i = 0; i < set->count; i++)
            for (size_t j = 0; j < owner->count; j++) {
                const evener_block wanted =
                    matrix == EVENER_A ? (evener_block){set->ranges[i], k} : (evener_block){k, set->ranges[i]};
                const evener_block piece = evener_block_common(wanted, owner->blocks[j]);
                if (evener_block_area(piece) > 0)
                    visit(context, matrix, piece);
            }
    }
}

static void count_elements(void *total, evener_matrix matrix, evener_block piece)
{
    (void)matrix;
    *(int64_t *)total += evener_block_area(piece);
}

int64_t evener_steps_elements(const evener_region *user, evener_range k, const evener_region *owner)
{
    int64_t total = 0;

    evener_steps_pieces(user, k, owner, count_elements, &total);
    return total;
}

typedef struct {
    bool local, in_rows, in_columns;
} kind;

static kind kind_of(const evener_region *region, int64_t index)
{
    const int64_t owned = evener_steps_elements(region, (evener_range){index, 1}, region);

    return (kind){owned == region->rows.size + region->columns.size,
                  evener_index_set_position(&region->rows, index) >= 0,
                  evener_index_set_position(&region->columns, index) >= 0};
}

/* The range of k from `first` on that is of one kind. The kind can only change at a block's edge. */
static evener_range run_from(const evener_region *region, int64_t first, int64_t last)
{
    const kind own = kind_of(region, first);
    int64_t end = last;

    for (size_t i = 0; i < region->count; i++) {
        const evener_block *b = &region->blocks[i];
        const int64_t edges[] = {b->rows.first, evener_range_end(b->rows), b->columns.first,
                                 evener_range_end(b->columns)};
        for (int j = 0; j < 4; j++) {
            if (edges[j] <= first || edges[j] >= end)
                continue;
            const kind next = kind_of(region, edges[j]);
            if (next.local != own.local || next.in_rows != own.in_rows || next.in_columns != own.in_columns)
                end = edges[j];
        }
    }
    return (evener_range){first, end - first};
}

typedef struct {
    const evener_region *region;
    evener_stretches *stretches;
    double slot; /* the elements that one step's buffers may have */
    bool has_gpu;
    int64_t done;
    bool failed;
} maker;

static void add(maker *m, evener_range k, int64_t repeats)
{
    evener_steps *first = &m->stretches->first;

    m->failed = m->failed || !evener_grow(first->k, first->count) || !evener_grow(m->stretches->repeats, first->count);
    if (m->failed)
        return;
    m->stretches->repeats[first->count] = (size_t)repeats;
    first->k[first->count++] = k;
    m->stretches->step_count += (size_t)repeats;
    m->done += repeats * k.count;
}

/* A panel has as long to arrive as the steps before it take, so it may be as deep as they are together. */
static void add_panels(maker *m, evener_range rest)
{
    const kind own = kind_of(m->region, rest.first);
    const int64_t width = (own.in_columns ? 0 : m->region->rows.size) + (own.in_rows ? 0 : m->region->columns.size);
    const int64_t affordable = evener_deepest_panel(m->has_gpu, m->slot / (double)evener_max(width, 1));
    const int64_t deepest = evener_max(affordable / THINNEST_PANEL, 1) * THINNEST_PANEL;
    const int64_t first = m->has_gpu ? FIRST_GPU_PANEL : FIRST_CPU_PANEL;

    while (rest.count > 0) {
        const int64_t depth = evener_panel_depth(rest.count, evener_min(evener_max(m->done, first), deepest));
        /* The deepest repeats until the last two, which share what is left. */
        const int64_t repeats = depth == deepest && m->done > 0 ? evener_max(rest.count / depth - 1, 1) : 1;
        add(m, (evener_range){rest.first, depth}, repeats);
        rest = (evener_range){rest.first + repeats * depth, rest.count - repeats * depth};
    }
}

static void add_runs(maker *m, int64_t first, int64_t last, bool local)
{
    while (first < last) {
        const evener_range run = run_from(m->region, first, last);
        const bool is_local = kind_of(m->region, first).local;
        if (local && is_local)
            add(m, run, 1);
        else if (!local && !is_local)
            add_panels(m, run);
        first += run.count;
    }
}

evener_status evener_stretches_make(const evener_region *region, int64_t side, evener_type type, bool has_gpu,
                                    evener_stretches *stretches, evener_error *error)
{
    const double ring =
        (1 - reserved_part) * fmax(evener_region_buffer_limit(region, type), 1.5 * reserved_bytes) - reserved_bytes;
    maker m = {region, stretches, ring / EVENER_NODE_RING / (double)evener_element_bytes(type), .has_gpu = has_gpu};

    *stretches = (evener_stretches){0};
    if (region->count == 0)
        return EVENER_OK;
    add_runs(&m, 0, side, true);
    add_runs(&m, region->columns.ranges[0].first, side, false);
    add_runs(&m, 0, region->columns.ranges[0].first, false);
    return m.failed ? evener_no_memory(error) : EVENER_OK;
}

void evener_stretches_free(evener_stretches *stretches)
{
    evener_steps_free(&stretches->first);
    free(stretches->repeats);
    *stretches = (evener_stretches){0};
}

evener_status evener_steps_make(const evener_region *region, int64_t side, evener_type type, bool has_gpu,
                                evener_steps *steps, evener_error *error)
{
    evener_stretches stretches;
    evener_status status = evener_stretches_make(region, side, type, has_gpu, &stretches, error);

    *steps = (evener_steps){0};
    if (!status && !(steps->k = calloc(stretches.step_count + 1, sizeof *steps->k)))
        status = evener_no_memory(error);
    for (size_t i = 0; i < stretches.first.count && steps->k; i++)
        for (size_t j = 0; j < stretches.repeats[i]; j++)
            steps->k[steps->count++] = evener_stretch_step(&stretches, i, j);
    evener_stretches_free(&stretches);
    return status;
}

void evener_steps_free(evener_steps *steps)
{
    free(steps->k);
    *steps = (evener_steps){0};
}
