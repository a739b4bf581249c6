/* The matrix, cut into the ranks' rectangles. Those too small for a label are shown again, enlarged. */
#include <inttypes.h>
#include <math.h>

#include "device/device.h"
#include "plot/plot.h"

enum { SIDE = 500, GAP = 44, LENS = 76, LABEL_WIDTH = 22, LABEL_HEIGHT = 10, MOST_COLOURED_NODES = 5 };

/* A part of the matrix, and where it is drawn. */
typedef struct {
    svg_axis x, y;
} view;

static view view_of(evener_block part, double left, double width)
{
    return (view){{.low = (double)part.columns.first,
                   .high = (double)evener_range_end(part.columns),
                   .start = left,
                   .end = left + width},
                  {.low = (double)part.rows.first,
                   .high = (double)evener_range_end(part.rows),
                   .start = SVG_TOP,
                   .end = SVG_TOP + SIDE}};
}

typedef struct {
    double x, y, w, h;
} box;

/* Clipped to the view. */
static box place(const view *in, evener_block part)
{
    double x = svg_place(&in->x, (double)part.columns.first), y = svg_place(&in->y, (double)part.rows.first);

    return (box){x, y, svg_place(&in->x, (double)evener_range_end(part.columns)) - x,
                 svg_place(&in->y, (double)evener_range_end(part.rows)) - y};
}

static bool takes_label(box at)
{
    return at.w >= LABEL_WIDTH && at.h >= LABEL_HEIGHT;
}

/* A few nodes each get their own colours. */
static plot_group group_of(const evener_rank_part *part, size_t nodes)
{
    const char *backend = evener_facts_get(&part->device, "backend");
    const char *kind = !backend ? (nodes > 1 ? "Ranks" : part->host) : evener_backend_is_gpu(backend) ? "GPU" : "CPU";

    return plot_group_of(&part->device, nodes > 1 && nodes <= MOST_COLOURED_NODES ? plot_node_name(part).text : kind);
}

static double area(const evener_rank_part *part)
{
    return (double)evener_blocks_area(part->rectangles, part->count);
}

static void draw_rectangle(FILE *out, box at, const char *colour, size_t rank, const evener_rank_part *part,
                           evener_block cut)
{
    double x = at.x + at.w / 2, y = at.y + at.h / 2;
    const evener_label tip =
        evener_format("rank %zu on %s: %" PRId64 " x %" PRId64, rank, part->host, cut.columns.count, cut.rows.count);

    svg_box(out, at.x, at.y, at.w, at.h, colour, fmin(at.w, at.h) > 3 ? "edged" : rank % 2 ? "pale" : "", tip.text);
    if (at.w >= 120 && at.h >= 50) {
        svg_text(out, x, y - 11, "inverse middle title", 20, "rank %zu", rank);
        svg_text(out, x, y + 12, "inverse middle", 30, "%" PRId64 " \u00d7 %" PRId64, cut.columns.count,
                 cut.rows.count);
    } else if (takes_label(at)) {
        svg_text(out, x, y, at.h < 18 ? "inverse middle small" : "inverse middle bold", 8, "%zu", rank);
    }
}

static void draw_view(FILE *out, const evener_distribution *distribution, size_t nodes, const plot_legend *legend,
                      const view *in)
{
    for (size_t rank = 0; rank < distribution->count; rank++) {
        const evener_rank_part *part = &distribution->parts[rank];
        const char *colour = svg_colour(plot_legend_find(legend, group_of(part, nodes)));
        for (size_t i = 0; i < part->count; i++) {
            box at = place(in, part->rectangles[i]);
            if (at.w > 0 && at.h > 0)
                draw_rectangle(out, at, colour, rank, part, part->rectangles[i]);
        }
    }
}

/* The bounds of the rectangles that are too narrow for a label; without a width if there are none. */
static evener_block narrow_bounds(const evener_distribution *distribution, const view *whole)
{
    int64_t left = distribution->side, top = left, right = 0, bottom = 0;

    for (const evener_rank_part *part = distribution->parts; part < distribution->parts + distribution->count; part++)
        for (const evener_block *cut = part->rectangles; cut < part->rectangles + part->count; cut++)
            if (place(whole, *cut).w < LABEL_WIDTH) {
                left = evener_min(left, cut->columns.first);
                top = evener_min(top, cut->rows.first);
                right = evener_max(right, evener_range_end(cut->columns));
                bottom = evener_max(bottom, evener_range_end(cut->rows));
            }
    return (evener_block){{top, bottom - top}, {left, evener_max(0, right - left)}};
}

static evener_status draw(FILE *out, const evener_distribution *distribution, const char *title, evener_error *error)
{
    int64_t side = distribution->side;
    view whole = view_of(evener_block_of(side, side), SVG_MARGIN, SIDE);
    evener_block narrow = narrow_bounds(distribution, &whole);
    double right = SVG_MARGIN + SIDE;
    plot_legend legend = {0};
    size_t nodes;
    evener_status status = plot_nodes(NULL, distribution, NULL, NULL, &nodes, error);

    if (status)
        return status;
    for (size_t i = 0; i < distribution->count; i++)
        plot_legend_add(&legend, group_of(&distribution->parts[i], nodes), area(&distribution->parts[i]));
    for (const evener_rank_part *part = distribution->parts; part < distribution->parts + distribution->count; part++)
        plot_legend_count(&legend, plot_legend_find(&legend, group_of(part, nodes)), area(part), part->time);

    const evener_label subtitle =
        evener_format("%" PRId64 " \u00d7 %" PRId64 " elements on %zu rank%s%s, with the predicted times", side, side,
                      distribution->count, distribution->count == 1 ? "" : "s",
                      nodes > 1 ? evener_format(" in %zu nodes", nodes).text : "");
    svg_begin(out, SVG_TOP + fmax(SIDE, plot_legend_height(&legend)) + SVG_MARGIN, title, subtitle.text);
    draw_view(out, distribution, nodes, &legend, &whole);
    if (nodes > 1)
        status = plot_nodes(out, distribution, &whole.x, &whole.y, &nodes, error);

    box from = place(&whole, narrow);
    if (narrow.columns.count && from.w < LENS) {
        view lens = view_of(narrow, right + GAP, LENS);
        fprintf(out, "<path class='c7 band' d='M%.1f %.1fL%.1f %dv%dL%.1f %.1fz'/>\n", from.x + from.w, from.y,
                lens.x.start, SVG_TOP, SIDE, from.x + from.w, from.y + from.h);
        draw_view(out, distribution, nodes, &legend, &lens);
        svg_text(out, lens.x.start + LENS / 2.0, SVG_TOP + SIDE + 12, "faint middle small", 30,
                 "%" PRId64 " wide, enlarged", narrow.columns.count);
        right = lens.x.end;
    }
    plot_legend_draw(out, &legend, right + SVG_MARGIN, (double)side * (double)side);
    svg_end(out);
    return status;
}

evener_status plot_layout(const plot_request *request, FILE *out, evener_error *error)
{
    const char *path = request->count          ? request->files[0]
                       : request->distribution ? request->distribution
                                               : EVENER_DISTRIBUTION_FILE;
    evener_distribution distribution = {0};
    evener_status status = evener_distribution_read(path, &distribution, error);

    if (!status && !distribution.side)
        status = evener_fail(error, EVENER_BAD_INPUT, "%s has shares but no layout; run partitioner with -o N=", path);
    if (!status)
        status = draw(out, &distribution, request->title ? request->title : "Who computes which part of C", error);
    evener_distribution_free(&distribution);
    return status;
}
