/* The pictures of `evener plot`. */
#ifndef EVENER_TOOLS_PLOT_H
#define EVENER_TOOLS_PLOT_H

#include <evener/facts.h>

#include "partition/distribution.h"
#include "plot/svg.h"

typedef struct {
    const char *title;        /* NULL for the picture's own */
    const char *distribution; /* may be NULL */
    char **files;
    size_t count;
} plot_request;

evener_status plot_speed(const plot_request *request, FILE *out, evener_error *error);
evener_status plot_layout(const plot_request *request, FILE *out, evener_error *error);
evener_status plot_timeline(const plot_request *request, FILE *out, evener_error *error);

/* The host, with the suboption node unless that is 0. */
evener_label plot_node_name(const evener_rank_part *part);
/* Outlines each node's region, and names it where there is room. Without `out` it only counts the nodes. */
evener_status plot_nodes(FILE *out, const evener_distribution *distribution, const svg_axis *x, const svg_axis *y,
                         size_t *count, evener_error *error);

/* Devices of one name share a colour and an entry in the legend. */
typedef struct {
    char name[160], detail[96];
    double weight; /* that of its heaviest device */
    size_t devices, idle;
    double units, time; /* the sum of their shares, and their longest time */
} plot_group;

/* Starts zeroed. Only the heaviest groups are named; the last takes in the rest. */
typedef struct {
    size_t count;
    plot_group groups[SVG_COLOURS];
} plot_legend;

/* Shortens a device's name by its trademark signs. */
void plot_drop_marks(char name[]);
/* The group that these facts describe, with `fallback` as its name if they give none. */
plot_group plot_group_of(const evener_facts *facts, const char *fallback);
/* Add every device's group first, then look each one up. */
void plot_legend_add(plot_legend *legend, plot_group group, double weight);
size_t plot_legend_find(const plot_legend *legend, plot_group group);
void plot_legend_count(plot_legend *legend, size_t index, double units, double time);
/* The height that it may take. */
static inline double plot_legend_height(const plot_legend *legend)
{
    return 72.0 * (double)legend->count;
}
/* Shows the shares that were counted, if any, as parts of `units`. */
void plot_legend_draw(FILE *out, const plot_legend *legend, double x, double units);

#endif
