/* A trace in Chrome's format, as a row for each stream of each rank. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plot/plot.h"

enum { LEFT = 230, RIGHT = SVG_WIDTH - SVG_MARGIN - 44, TALL = 22, THIN = 11, FEW_STREAMS = 20, KINDS = 3 };
static const struct {
    const char *category;
    size_t colour;
} kinds[KINDS] = {{"upload", 1}, {"multiply", 0}, {"download", 2}};

typedef struct {
    json_int_t pid, tid;
    double start, end; /* seconds */
    size_t colour;
} event;

typedef struct {
    size_t count, streams;
    event *events; /* by rank, stream and time */
    json_t *names; /* of ranks and streams, under key() */
    double first, last;
} trace;

static evener_label key(json_int_t pid, json_int_t tid)
{
    return evener_format("%d/%d", (int)pid, (int)tid);
}

static bool has(const json_t *object, const char *field, const char *value)
{
    const char *text = json_string_value(json_object_get(object, field));

    return text && strcasecmp(text, value) == 0;
}

static bool take_event(trace *run, json_t *item)
{
    event next = {.colour = SVG_COLOURS};
    double start, duration;

    if (has(item, "ph", "M") && (has(item, "name", "process_name") || has(item, "name", "thread_name"))) {
        json_int_t tid = has(item, "name", "process_name") ? -1 : json_integer_value(json_object_get(item, "tid"));
        json_object_set(run->names, key(json_integer_value(json_object_get(item, "pid")), tid).text,
                        json_object_get(json_object_get(item, "args"), "name"));
    }
    if (!has(item, "ph", "X"))
        return true;
    if (json_unpack(item, "{sI sI sF sF}", "pid", &next.pid, "tid", &next.tid, "ts", &start, "dur", &duration) != 0 ||
        duration < 0)
        return false;
    for (size_t i = 0; i < KINDS; i++)
        if (has(item, "cat", kinds[i].category))
            next.colour = kinds[i].colour;
    next.start = start / 1e6;
    next.end = next.start + duration / 1e6;
    run->first = fmin(run->first, next.start);
    run->last = fmax(run->last, next.end);
    run->events[run->count++] = next;
    return true;
}

static int by_stream(const void *left, const void *right)
{
    const event *a = left, *b = right;

    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    if (a->tid != b->tid)
        return a->tid < b->tid ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* The event after the last of the stream that `from` is in. */
static const event *stream_end(const trace *run, const event *from)
{
    const event *at = from;

    while (at < run->events + run->count && at->pid == from->pid && at->tid == from->tid)
        at++;
    return at;
}

static evener_status take_events(const char *path, const json_t *items, trace *run, evener_error *error)
{
    *run = (trace){.events = calloc(json_array_size(items) + 1, sizeof(event)),
                   .names = json_object(),
                   .first = INFINITY,
                   .last = -INFINITY};
    if (!run->events || !run->names)
        return evener_no_memory(error);
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!take_event(run, json_array_get(items, i)))
            return evener_fail(error, EVENER_BAD_INPUT,
                               "%s: event %zu needs the numbers pid, tid, ts, and a dur of zero or more", path, i + 1);
    if (!run->count)
        return evener_fail(error, EVENER_BAD_INPUT, "%s has no timed events; a trace comes from mxm_col --trace", path);
    qsort(run->events, run->count, sizeof(event), by_stream);
    for (const event *at = run->events; at < run->events + run->count; at = stream_end(run, at))
        run->streams++;
    return EVENER_OK;
}

/* Events too short to tell apart become one bar, so the picture's size does not follow the trace's. Gives the time for
 * which the stream is busy. */
static double draw_bars(FILE *out, const trace *run, const event *at, const svg_axis *axis, double y, double height)
{
    const event *end = stream_end(run, at);
    double busy = 0, reached = run->first;

    for (size_t bars = 0; at < end; bars++) {
        const event *first = at;
        double left = svg_place(axis, at->start - run->first), right = left;
        for (; at < end && at->colour == first->colour && right - left < 2 &&
               svg_place(axis, at->start - run->first) < right + 0.5;
             at++) {
            right = fmax(right, svg_place(axis, at->end - run->first));
            busy += fmax(0, at->end - fmax(at->start, reached));
            reached = fmax(reached, at->end);
        }
        svg_box(out, left, y, fmax(right - left, 0.5), height, svg_colour(first->colour), bars % 2 ? "pale" : "", NULL);
    }
    return busy;
}

static const char *name_of(const trace *run, json_int_t pid, json_int_t tid)
{
    return json_string_value(json_object_get(run->names, key(pid, tid).text));
}

typedef struct {
    double y, height;
    bool opens_rank, alone; /* whether it is its rank's first stream, and its only one */
} row;

/* A rank with several streams has a line for its name above them, and keeps its height among many ranks. */
static row row_after(const trace *run, row above, const event *stream)
{
    const event *end = stream_end(run, stream);
    row next = {.y = above.y + above.height, .opens_rank = stream == run->events || stream[-1].pid != stream->pid};

    next.alone = next.opens_rank && (end == run->events + run->count || end->pid != stream->pid);
    next.height = next.alone && run->streams > FEW_STREAMS ? THIN : TALL;
    if (next.opens_rank)
        next.y += !next.alone ? TALL + 4 : above.alone ? 0 : 10;
    return next;
}

static void draw_stream(FILE *out, const trace *run, const event *stream, row at, const svg_axis *axis)
{
    const char *rank = name_of(run, stream->pid, -1), *name = name_of(run, stream->pid, stream->tid);
    bool thin = at.height < TALL;
    double middle = at.y + at.height / 2, bar = at.height - (thin ? 2 : 4);
    evener_label heading = rank ? evener_format("%s", rank) : evener_format("rank %lld", (long long)stream->pid);

    plot_drop_marks(heading.text);
    if (at.alone)
        svg_text(out, SVG_MARGIN, middle, thin ? "small" : "bold", thin ? 36 : 28, "%s", heading.text);
    else if (at.opens_rank)
        svg_text(out, SVG_MARGIN, middle - TALL, "bold", 80, "%s", heading.text);
    if (!at.alone)
        svg_text(out, SVG_MARGIN + 18, middle, "faint", 24, "%s", name ? name : "");
    double busy = draw_bars(out, run, stream, axis, middle - bar / 2, bar);
    svg_text(out, SVG_WIDTH - SVG_MARGIN, middle, thin ? "faint end small" : "faint end", 8, "%.0f%%",
             100 * busy / axis->high);
}

static void draw(FILE *out, const trace *run, const char *title)
{
    const event *end = run->events + run->count;
    svg_axis axis = {.high = fmax(run->last - run->first, 1e-6), .start = LEFT, .end = RIGHT};
    row top = {.y = SVG_TOP, .alone = true}, at = top;

    for (const event *stream = run->events; stream < end; stream = stream_end(run, stream))
        at = row_after(run, at, stream);
    double bottom = at.y + at.height + 6;

    const evener_label subtitle = evener_format("%zu operations in %s", run->count, svg_seconds(axis.high).text);
    svg_begin(out, bottom + 24 + SVG_MARGIN / 2.0, title, subtitle.text);
    for (size_t i = 0; i < KINDS; i++)
        svg_key(out, RIGHT - 100.0 * (double)(KINDS - i), 56, kinds[i].colour, kinds[i].category);
    svg_text(out, SVG_WIDTH - SVG_MARGIN, SVG_TOP - 10, "faint end", 8, "busy");
    svg_grid(out, &axis, false, bottom, SVG_TOP - 4, svg_seconds);

    at = top;
    for (const event *stream = run->events; stream < end; stream = stream_end(run, stream))
        draw_stream(out, run, stream, at = row_after(run, at, stream), &axis);
    svg_end(out);
}

evener_status plot_timeline(const plot_request *request, FILE *out, evener_error *error)
{
    const char *path = request->files[0];
    json_error_t fault;
    json_t *root = json_load_file(path, 0, &fault);
    trace run;

    if (!root)
        return fault.line > 0 ? evener_fail(error, EVENER_BAD_INPUT, "%s:%d: %s; a trace is JSON in plain UTF-8", path,
                                            fault.line, fault.text)
                              : evener_fail(error, EVENER_BAD_INPUT, "%s", fault.text);
    evener_status status =
        take_events(path, json_is_array(root) ? root : json_object_get(root, "traceEvents"), &run, error);
    if (!status)
        draw(out, &run, request->title ? request->title : "Copies and products over time");
    free(run.events);
    json_decref(run.names);
    json_decref(root);
    return status;
}
