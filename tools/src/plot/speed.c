/* Speed against size, with the points' confidence intervals and the shares that were chosen. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "partition/distribution.h"
#include "planner/cluster.h"
#include "platform/hosts.h"
#include "plot/plot.h"

enum { LEFT = 84, RIGHT = 640, HEIGHT = 400, SEGMENTS = 16 };
#define WIDE_RANGE 30 /* an axis that spans this factor is logarithmic */

typedef struct {
    evener_cluster cluster;
    evener_distribution shares; /* without parts if none was given */
    size_t *kind_of;            /* for each part */
    double unit_flops;          /* 0 unless every model gives the same */
    svg_axis x, y;
    plot_legend legend;
} chart;

static plot_group group_of(const evener_kind *kind)
{
    return plot_group_of(&kind->model.facts, evener_kind_name(kind));
}

static double speed(const chart *in, double d, double time)
{
    return time > 0 ? fmin(d / time * (in->unit_flops > 0 ? in->unit_flops / 1e9 : 1), 1e300) : 1e300;
}

static void widen(svg_axis *axis, double value)
{
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

static void settle(svg_axis *axis, bool logarithmic)
{
    double margin = logarithmic ? pow(axis->high / axis->low, 0.04) : 1.06;

    axis->logarithmic = logarithmic;
    axis->low = logarithmic ? axis->low / margin : 0;
    axis->high *= margin;
}

/* A linear axis is the plainer one, and serves unless it would squash a device against zero. */
static void choose_axes(chart *in)
{
    double narrowest = DBL_MAX, slowest = DBL_MAX;

    in->x = (svg_axis){.low = DBL_MAX, .start = LEFT, .end = RIGHT};
    in->y = (svg_axis){.low = DBL_MAX, .start = SVG_TOP + HEIGHT, .end = SVG_TOP};
    for (const evener_kind *kind = in->cluster.kinds; kind < in->cluster.kinds + in->cluster.kind_count; kind++) {
        double peak = DBL_MIN;
        for (const evener_point *point = kind->model.points; point < kind->model.points + kind->model.count; point++) {
            double value = speed(in, (double)point->d, point->time);
            widen(&in->x, (double)point->d);
            widen(&in->y, value);
            peak = fmax(peak, value);
        }
        plot_legend_add(&in->legend, group_of(kind), peak);
        slowest = fmin(slowest, peak);
        narrowest = fmin(narrowest, (double)kind->model.points[kind->model.count - 1].d);
    }
    for (size_t i = 0; i < in->shares.count; i++)
        if (in->shares.parts[i].d) {
            widen(&in->x, (double)in->shares.parts[i].d);
            narrowest = fmin(narrowest, (double)in->shares.parts[i].d);
        }
    settle(&in->x, in->x.high > WIDE_RANGE * narrowest);
    settle(&in->y, in->y.high > WIDE_RANGE * slowest);
}

/* Follows the curve from one end to the other, with `side` times the interval added to its time. */
static void trace(FILE *out, const chart *in, const evener_kind *kind, double side, bool backwards)
{
    const evener_point *points = kind->model.points;
    size_t last = kind->model.count - 1, each = last > 100 ? 1 : SEGMENTS;

    for (size_t step = 0; step <= last * each; step++) {
        size_t at = backwards ? last * each - step : step;
        const evener_point *a = &points[at / each], *b = at % each ? a + 1 : a;
        double part = (double)(at % each) / (double)each, d = (double)a->d * pow((double)b->d / (double)a->d, part);
        double spread = (1 - part) * a->interval / a->time + part * b->interval / b->time;
        fprintf(out, "%.1f,%.1f ", svg_place(&in->x, d),
                svg_place(&in->y, speed(in, d, evener_curve_time(kind->curve, d) * (1 + side * spread))));
    }
}

static void draw_model(FILE *out, const chart *in, const evener_kind *kind)
{
    const evener_point *points = kind->model.points;

    fprintf(out, "<g class='%s'>\n<polygon class='band' points='",
            svg_colour(plot_legend_find(&in->legend, group_of(kind))));
    trace(out, in, kind, 1, false);
    trace(out, in, kind, -1, true);
    fputs("'/>\n<polyline class='curve' points='", out);
    trace(out, in, kind, 0, false);
    fputs("'/>\n", out);
    for (size_t i = 0; i < kind->model.count; i++) {
        double d = (double)points[i].d, x = svg_place(&in->x, d), time = points[i].time, interval = points[i].interval;
        if (interval > 0)
            svg_line(out, x, svg_place(&in->y, speed(in, d, time + interval)), x,
                     svg_place(&in->y, speed(in, d, time - interval)), "bar");
        fprintf(out, "<circle class='fill' cx='%.1f' cy='%.1f' r='2.6'/>\n", x, svg_place(&in->y, speed(in, d, time)));
    }
    fputs("</g>\n", out);
}

static void draw_share(FILE *out, chart *in, const evener_kind *kind, const evener_rank_part *part)
{
    size_t group = plot_legend_find(&in->legend, group_of(kind));
    double d = (double)part->d;

    plot_legend_count(&in->legend, group, d, part->time);
    if (!part->d)
        return;
    double x = svg_place(&in->x, d), y = svg_place(&in->y, speed(in, d, evener_curve_time(kind->curve, d)));
    fprintf(out, "<g class='%s'>\n", svg_colour(group));
    svg_line(out, x, y, x, in->y.start, "drop");
    fprintf(out, "<circle class='ring' cx='%.1f' cy='%.1f' r='5.5'><title>%.0f units</title></circle>\n</g>\n", x, y,
            d);
}

static void draw(FILE *out, chart *in, const char *title)
{
    choose_axes(in);

    svg_begin(out, SVG_TOP + fmax(HEIGHT + 34, plot_legend_height(&in->legend)) + SVG_MARGIN, title,
              in->shares.count
                  ? "Dots are measured sizes, bands their confidence intervals, and rings the chosen shares"
                  : "Dots are measured sizes, and bands their confidence intervals");
    svg_grid(out, &in->x, false, in->y.start, in->y.end, svg_number);
    svg_grid(out, &in->y, true, LEFT, RIGHT, svg_number);
    svg_text(out, (LEFT + RIGHT) / 2.0, in->y.start + 38, "faint middle", 40, "units of work");
    fputs("<g transform='rotate(-90)'>", out);
    svg_text(out, -(SVG_TOP + HEIGHT / 2.0), SVG_MARGIN, "faint middle", 40,
             in->unit_flops > 0 ? "GFLOP/s" : "units per second");
    fputs("</g>\n", out);

    for (size_t i = in->cluster.kind_count; i-- > 0;)
        draw_model(out, in, &in->cluster.kinds[i]);
    for (size_t i = 0; i < in->shares.count; i++)
        draw_share(out, in, &in->cluster.kinds[in->kind_of[i]], &in->shares.parts[i]);
    plot_legend_draw(out, &in->legend, RIGHT + SVG_MARGIN, (double)in->shares.units);
    svg_end(out);
}

/* A folder is a builder run or holds one; failing that, it stands for its model files. */
static evener_status read_models(const plot_request *request, evener_cluster *cluster, evener_error *error)
{
    evener_run run = {0};
    bool is_run = !request->count || (request->count == 1 && !evener_run_read(request->files[0], &run, error));

    evener_run_free(&run);
    return is_run ? evener_cluster_add_run(cluster, request->count ? request->files[0] : ".", NULL, NULL, error)
                  : evener_cluster_add_files(cluster, request->files, request->count, false, error);
}

/* The parts are the devices in order, less those on hosts that the partitioner was told to leave out. */
static evener_status read_shares(const char *path, chart *in, evener_error *error)
{
    const evener_cluster *cluster = &in->cluster;
    evener_status status = evener_distribution_read(path, &in->shares, error);
    size_t matched = 0;

    if (status)
        return status;
    if (!(in->kind_of = calloc(in->shares.count, sizeof *in->kind_of)))
        return evener_no_memory(error);
    for (size_t i = 0; i < cluster->count && matched < in->shares.count; i++)
        if (in->shares.count == cluster->count ||
            (cluster->run_count && evener_same_host(evener_host_of(cluster, i)->name, in->shares.parts[matched].host)))
            in->kind_of[matched++] = cluster->devices[i].kind;
    if (matched < in->shares.count)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s has %zu ranks, which do not match the %zu devices of these models", path,
                           in->shares.count, cluster->count);
    return EVENER_OK;
}

static evener_status read_flops(chart *in, evener_error *error)
{
    for (const evener_kind *kind = in->cluster.kinds; kind < in->cluster.kinds + in->cluster.kind_count; kind++) {
        double flops = 0;
        if (evener_facts_real(&kind->model.facts, "unit-flops", &flops, error))
            return evener_fail(error, EVENER_BAD_INPUT, "%s: %s", kind->path, error->message);
        in->unit_flops = kind == in->cluster.kinds || flops == in->unit_flops ? flops : 0;
    }
    return EVENER_OK;
}

evener_status plot_speed(const plot_request *request, FILE *out, evener_error *error)
{
    chart in = {0};
    evener_status status;

    if (!(status = read_models(request, &in.cluster, error)) && !(status = read_flops(&in, error)) &&
        !(request->distribution && (status = read_shares(request->distribution, &in, error))))
        draw(out, &in, request->title ? request->title : "Speed against size");
    evener_cluster_free(&in.cluster);
    evener_distribution_free(&in.shares);
    free(in.kind_of);
    return status;
}
