/* Arranges the areas in columns, then evens out in turn the heights within each column and the columns' widths. Each
 * of those steps is a partitioning in one dimension, which drops a device or column that would only slow the job. */
#include "partition/layout.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "base/number.h"
#include "partition/columns.h"
#include "partition/level.h"

enum { MOST_ARRANGEMENTS = 3, MOST_ROUNDS = 8, ALIGNMENT = 8 };

/* The fraction of the time that is worth neither more search nor edges that are out of alignment. */
#define SLIGHT 1e-3
/* Devices within this factor in speed stay or go together, since models of equal devices differ too. */
#define ALIKE 1.25

typedef struct {
    const evener_layout *layout;
    double *areas; /* what the columns were arranged for */
    evener_columns columns;
    int64_t *widths, *heights; /* for each column, and in the order of the members */
    bool by_cost;              /* whether the steps even out the cost, or else keep to the areas */
    size_t column;             /* whose heights are being shared */
    evener_block *trial, *best, *kept;
    double best_score;
} search;

static double time_of(search *s, bool by_cost, size_t device, int64_t width, int64_t height)
{
    const evener_layout *layout = s->layout;
    int64_t area = width * height;

    if (area == 0)
        return 0;
    if (area > layout->limits[device])
        return EVENER_OVER_LIMIT * (double)area / ((double)layout->limits[device] + 1);
    return by_cost ? layout->cost(layout->context, device, width, height) : (double)area / s->areas[device];
}

/* A column that has lost its width is made ready to get a little back. */
static double time_at_height(void *context, size_t member, int64_t height)
{
    search *s = context;

    return time_of(s, s->by_cost, s->columns.members[s->columns.starts[s->column] + member],
                   evener_max(s->widths[s->column], 1), height);
}

static double time_at_width(void *context, size_t column, int64_t width)
{
    search *s = context;
    double longest = 0;

    for (size_t at = s->columns.starts[column]; at < s->columns.starts[column + 1]; at++)
        longest = fmax(longest, time_of(s, s->by_cost, s->columns.members[at], width, s->heights[at]));
    return longest;
}

/* Keeps the trial if it is the best so far, and returns its score. */
static double keep_if_best(search *s)
{
    double longest = 0;
    int64_t xs = 0, ys = 0;

    for (size_t i = 0; i < s->layout->devices; i++) {
        longest =
            fmax(longest, time_of(s, s->layout->cost != NULL, i, s->trial[i].columns.count, s->trial[i].rows.count));
        xs |= s->trial[i].columns.first;
        ys |= s->trial[i].rows.first;
    }
    double score = longest * (1 + SLIGHT * (s->layout->cost ? (xs % ALIGNMENT > 0) + (ys % ALIGNMENT > 0) : 0));
    if (score < s->best_score) {
        s->best_score = score;
        memcpy(s->best, s->trial, s->layout->devices * sizeof *s->best);
    }
    return score;
}

static void place(search *s)
{
    int64_t x = 0;

    memset(s->trial, 0, s->layout->devices * sizeof *s->trial);
    for (size_t c = 0; c < s->columns.count; x += s->widths[c++]) {
        int64_t y = 0;
        for (size_t at = s->columns.starts[c]; at < s->columns.starts[c + 1]; y += s->heights[at++])
            if (s->widths[c] && s->heights[at])
                s->trial[s->columns.members[at]] = (evener_block){{y, s->heights[at]}, {x, s->widths[c]}};
    }
}

static evener_status even_out(search *s, int64_t height_grain, int64_t width_grain, double *score, evener_error *error)
{
    const size_t *starts = s->columns.starts;
    evener_status status = EVENER_OK;

    for (size_t c = 0; c < s->columns.count && !status; c++) {
        s->column = c;
        status = evener_level_cut(s->layout->height, height_grain, starts[c + 1] - starts[c], time_at_height, s,
                                  &s->heights[starts[c]], error);
    }
    if (status || (status = evener_level_cut(s->layout->width, width_grain, s->columns.count, time_at_width, s,
                                             s->widths, error)))
        return status;
    place(s);
    *score = keep_if_best(s);
    return EVENER_OK;
}

static evener_status try_arrangement(search *s, evener_error *error)
{
    static const int64_t grains[][2] = {{ALIGNMENT, 1}, {ALIGNMENT, ALIGNMENT}, {1, ALIGNMENT}};
    evener_status status = evener_columns_arrange(
        s->areas, s->layout->devices, (double)s->layout->height / (double)s->layout->width, &s->columns, error);
    double score = INFINITY, least = INFINITY;

    for (size_t c = 0; c < s->columns.count && !status; c++) {
        double width = 0;
        for (size_t at = s->columns.starts[c]; at < s->columns.starts[c + 1]; at++)
            width += s->areas[s->columns.members[at]];
        s->widths[c] = llround(width * (double)s->layout->width);
    }
    for (int round = 0, stale = 0; round < MOST_ROUNDS && stale < 2 && !status; round++) {
        status = even_out(s, 1, 1, &score, error);
        stale = score < least * (1 - SLIGHT / 4) ? 0 : stale + 1;
        least = fmin(least, score);
    }
    for (size_t i = 0; i < sizeof grains / sizeof *grains && s->by_cost && !status; i++)
        status = even_out(s, grains[i][0], grains[i][1], &score, error);
    return status;
}

static void try_alone(search *s)
{
    int64_t width = s->layout->width, height = s->layout->height;
    size_t fastest = 0;

    for (size_t i = 1; i < s->layout->devices; i++)
        if (time_of(s, true, i, width, height) < time_of(s, true, fastest, width, height))
            fastest = i;
    memset(s->trial, 0, s->layout->devices * sizeof *s->trial);
    s->trial[fastest] = evener_block_of(height, width);
    /* It wins a tie, however that was rounded. */
    if (time_of(s, true, fastest, width, height) <= s->best_score * (1 + 1e-12))
        memcpy(s->best, s->trial, s->layout->devices * sizeof *s->best);
}

/* Takes the areas from the best layout, less those of its slowest devices. Returns how many that leaves out, or 0 if
 * all are alike. */
static size_t omit_slowest(search *s)
{
    const evener_layout *layout = s->layout;
    size_t omitted = 0;
    double longest = 0, total = 0;

    for (size_t i = 0; i < layout->devices; i++)
        if (s->best[i].columns.count)
            longest = fmax(longest, layout->cost(layout->context, i, layout->width, layout->height));
    for (size_t i = 0; i < layout->devices; i++) {
        bool slow = s->best[i].columns.count &&
                    ALIKE * layout->cost(layout->context, i, layout->width, layout->height) >= longest;
        omitted += slow;
        s->areas[i] = slow ? 0 : (double)evener_block_area(s->best[i]);
        total += s->areas[i];
    }
    for (size_t i = 0; i < layout->devices && total > 0; i++)
        s->areas[i] /= total;
    return total > 0 ? omitted : 0;
}

static evener_status idle_slowest(search *s, size_t *idled, evener_error *error)
{
    const evener_layout *layout = s->layout;
    double allowed = fmin(s->best_score / (1 - layout->least_fraction), s->best_score + layout->least_seconds);
    size_t bytes = layout->devices * sizeof *s->best;

    for (size_t omitted; (omitted = omit_slowest(s)); *idled += omitted) {
        memcpy(s->kept, s->best, bytes);
        s->best_score = INFINITY;
        evener_status status = try_arrangement(s, error);
        if (status || s->best_score >= allowed) {
            memcpy(s->best, s->kept, bytes);
            return status;
        }
    }
    return EVENER_OK;
}

static evener_status refine(search *s, size_t *idled, evener_error *error)
{
    const evener_layout *layout = s->layout;
    double total = 0;

    for (size_t i = 0; i < layout->devices; i++)
        total += layout->shares[i];
    for (size_t i = 0; i < layout->devices; i++)
        s->areas[i] = layout->shares[i] / total;
    evener_status status = try_arrangement(s, error);
    if (status || !layout->cost)
        return status;

    double before = INFINITY;
    s->by_cost = true;
    for (int tried = 0; tried < MOST_ARRANGEMENTS && !status && s->best_score < before * (1 - SLIGHT); tried++) {
        before = s->best_score;
        status = try_arrangement(s, error);
        for (size_t i = 0; i < layout->devices; i++)
            s->areas[i] = (double)evener_block_area(s->best[i]) / (double)(layout->width * layout->height);
    }
    try_alone(s);
    return status || layout->least_fraction == 0 ? status : idle_slowest(s, idled, error);
}

evener_status evener_lay_out(const evener_layout *layout, evener_block rectangles[], size_t *idled, evener_error *error)
{
    size_t count = layout->devices;
    evener_pool pool = {0};
    search s = {.layout = layout,
                .areas = evener_take(&pool, count, double),
                .columns = evener_columns_take(&pool, count),
                .widths = evener_take(&pool, count, int64_t),
                .heights = evener_take(&pool, count, int64_t),
                .trial = evener_take(&pool, count, evener_block),
                .kept = evener_take(&pool, count, evener_block),
                .best = rectangles,
                .best_score = INFINITY};
    evener_status status = evener_pool_check(&pool, error);

    *idled = 0;
    if (!status)
        status = refine(&s, idled, error);
    evener_pool_free(&pool);
    return status;
}
