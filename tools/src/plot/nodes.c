/* The borders between nodes in a layout. */
#include <stdlib.h>
#include <string.h>

#include "platform/hosts.h"
#include "plot/plot.h"

enum { LETTER = 6, NAME_HEIGHT = 30 };

evener_label plot_node_name(const evener_rank_part *part)
{
    const char *number = evener_facts_get(&part->device, "node");
    bool numbered = number && strcmp(number, "0") != 0;

    return evener_format("%s%s%s", part->host, numbered ? " node=" : "", numbered ? number : "");
}

typedef struct {
    evener_label node;
    const evener_rank_part *part;
} member;

static int by_node(const void *a, const void *b)
{
    const member *x = a, *y = b;
    const int order = evener_host_compare(x->part->host, y->part->host);

    return order ? order : strcmp(strchrnul(x->node.text, ' '), strchrnul(y->node.text, ' '));
}

/* A corner, on a line across the matrix. */
typedef struct {
    int64_t line, place;
} corner;

static int by_line(const void *left, const void *right)
{
    const corner *a = left, *b = right;

    return a->line != b->line ? (a->line > b->line) - (a->line < b->line)
                              : (a->place > b->place) - (a->place < b->place);
}

/* Corners that two rectangles share cancel out. The rest, in order along each line, are the ends of the border's
 * stretches. Returns their number. */
static size_t find_ends(const member *first, const member *end, bool upright, corner corners[])
{
    size_t count = 0, kept = 0;

    for (; first < end; first++)
        for (size_t i = 0; i < 4 * first->part->count; i++) {
            evener_block r = first->part->rectangles[i / 4];
            int64_t x = r.columns.first + (i & 1 ? r.columns.count : 0), y = r.rows.first + (i & 2 ? r.rows.count : 0);
            corners[count++] = upright ? (corner){x, y} : (corner){y, x};
        }
    qsort(corners, count, sizeof *corners, by_line);
    for (size_t i = 0; i < count; i++)
        if (kept > 0 && by_line(&corners[kept - 1], &corners[i]) == 0)
            kept--;
        else
            corners[kept++] = corners[i];
    return kept;
}

static void draw_node(FILE *out, const member *first, const member *end, const svg_axis *x, const svg_axis *y,
                      corner corners[])
{
    size_t count = find_ends(first, end, true, corners);

    if (count == 0)
        return;
    double height = svg_place(y, (double)corners[1].place) - svg_place(y, (double)corners[0].place);
    fputs("<path class='border' d='", out);
    for (const corner *c = corners; c < corners + count; c += 2)
        fprintf(out, "M%.1f %.1fV%.1f", svg_place(x, (double)c->line), svg_place(y, (double)c->place),
                svg_place(y, (double)c[1].place));
    count = find_ends(first, end, false, corners);
    for (const corner *c = corners; c < corners + count; c += 2)
        fprintf(out, "M%.1f %.1fH%.1f", svg_place(x, (double)c->place), svg_place(y, (double)c->line),
                svg_place(x, (double)c[1].place));
    fputs("'/>\n", out);

    double left = svg_place(x, (double)corners[0].place), width = svg_place(x, (double)corners[1].place) - left;
    if (width >= LETTER * (double)(strlen(first->node.text) + 1) && height >= NAME_HEIGHT)
        svg_text(out, left + 4, svg_place(y, (double)corners[0].line) + 8, "tag small bold", 80, "%s",
                 first->node.text);
}

evener_status plot_nodes(FILE *out, const evener_distribution *distribution, const svg_axis *x, const svg_axis *y,
                         size_t *count, evener_error *error)
{
    size_t rectangles = 0;

    for (size_t i = 0; i < distribution->count; i++)
        rectangles += distribution->parts[i].count;
    member *members = calloc(distribution->count + 1, sizeof *members);
    corner *corners = calloc(4 * rectangles + 1, sizeof *corners);
    evener_status status = members && corners ? EVENER_OK : evener_no_memory(error);

    for (size_t i = 0; i < distribution->count && !status; i++)
        members[i] = (member){plot_node_name(&distribution->parts[i]), &distribution->parts[i]};
    if (!status)
        qsort(members, distribution->count, sizeof *members, by_node);
    *count = 0;
    for (size_t first = 0, end = 0; first < distribution->count && !status; first = end, ++*count) {
        while (end < distribution->count && by_node(&members[first], &members[end]) == 0)
            end++;
        if (out)
            draw_node(out, &members[first], &members[end], x, y, corners);
    }
    free(members);
    free(corners);
    return status;
}
