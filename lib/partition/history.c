#include "partition/history.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/statistics.h"

#define CLIFF 1.3      /* a unit costs this much more on the far side */
#define NEARBY 0.1     /* sizes this close say nothing about the slope unless their speeds differ */
#define SMALL_MOVE 0.3 /* over a change of size this small, time is taken to follow in proportion */
#define QUIET 0.02     /* with less noise, a new time is better than that proportion */
#define LOCATED 0.003  /* a cliff between sizes this close is not sought further */
#define SLOWDOWN 4     /* a greater rise is not put down to a device that has slowed */
enum { PATIENCE = 3 /* moves */, AT_REST = 4 /* iterations */, NOISE_MEMORY = 30 };

static double unit_time(evener_mark mark)
{
    return mark.time / (double)mark.d;
}

/* The factor beyond which a time is a surprise. */
static double surprise(const evener_history *history)
{
    return 1 + fmin(fmax(0.15, 4 * history->noise), 0.5);
}

/* How much more a unit costs at the next mark. */
static double rise(const evener_mark *low)
{
    return unit_time(low[1]) / unit_time(low[0]);
}

/* The first mark above this size that is past a cliff; 0 if there is none. */
static size_t find_cliff(const evener_history *history, int64_t above)
{
    for (size_t i = 1; i < history->count; i++)
        if (history->marks[i].d > above && rise(&history->marks[i - 1]) > CLIFF)
            return i;
    return 0;
}

int64_t evener_history_barrier(const evener_history *history, int64_t share)
{
    const size_t cliff = find_cliff(history, share);

    return !share ? 1 : cliff ? history->marks[cliff].d : 0;
}

void evener_history_retest(evener_history *history)
{
    history->retesting = true;
    history->retests++;
    history->held = history->share = 0;
    history->samples = 0;
}

static void forget(evener_history *history, size_t from, size_t to)
{
    memmove(history->marks + from, history->marks + to, (history->count - to) * sizeof *history->marks);
    history->count -= to - from;
}

/* More work never takes less time, so two marks that say so by more than `margin` are not both true. */
static bool contradicts(evener_mark a, evener_mark b, double margin)
{
    return (a.d <= b.d && a.time > b.time * margin) || (a.d >= b.d && a.time * margin < b.time);
}

static bool supersedes(const evener_history *history, evener_mark fresh, evener_mark old)
{
    return fresh.d == old.d || contradicts(fresh, old, 1) ||
           (fabs((double)(fresh.d - old.d)) < NEARBY * (double)fresh.d &&
            fabs(log(unit_time(fresh) / unit_time(old))) < fmax(0.04, 3 * history->noise));
}

/* A change of speed that coincides with a move looks like a cliff. So if the device keeps to one side, and a slowdown
 * or one bad spell explains the other side, that is forgotten. Only once: a real cliff then shows itself again. */
static void doubt_cliff(evener_history *history)
{
    size_t cliff = find_cliff(history, 0);
    bool beyond = history->share >= history->marks[cliff].d;
    size_t from = beyond ? 0 : cliff, to = beyond ? cliff : history->count;

    if (!cliff && history->marks[0].d <= history->doubted && history->doubted <= history->marks[history->count - 1].d)
        history->doubted = 0;
    if (!cliff || history->doubted || (beyond ? rise(&history->marks[cliff - 1]) > SLOWDOWN : to - from > 1))
        return;
    for (size_t i = from; i < to && history->samples < AT_REST; i++)
        if (history->visits - history->marks[i].visit < PATIENCE)
            return;
    history->doubted = history->marks[beyond ? cliff - 1 : cliff].d;
    forget(history, from, to);
}

void evener_history_add(evener_history *history, int64_t d, double time)
{
    evener_mark fresh = {d, time, ++history->visits};
    size_t at = 0;

    for (size_t i = 0; i < history->count; i++)
        if (contradicts(fresh, history->marks[i], CLIFF))
            history->count = 0;
    for (size_t i = history->count; i-- > 0;)
        if (supersedes(history, fresh, history->marks[i]))
            forget(history, i, i + 1);

    while (at < history->count && history->marks[at].d < d)
        at++;
    memmove(history->marks + at + 1, history->marks + at, (history->count++ - at) * sizeof fresh);
    history->marks[at] = fresh;
    if (history->count > EVENER_MARKS) {
        size_t farthest = at < EVENER_MARKS / 2 ? EVENER_MARKS : 0;
        forget(history, farthest, farthest + 1);
    }
}

/* The lower of two middle values, since noise only adds time. */
static double median(const evener_history *history)
{
    double sorted[EVENER_WINDOW];
    size_t count = (size_t)evener_min((int64_t)history->samples, EVENER_WINDOW);

    memcpy(sorted, history->window, count * sizeof *sorted);
    evener_sort(sorted, count);
    return sorted[(count - 1) / 2];
}

/* A new time at the same size is a change in the device, so the whole curve follows it. */
static void accept(evener_history *history, double time, bool afresh)
{
    double before = median(history);

    if (afresh)
        history->samples = 0;
    history->window[history->samples++ % EVENER_WINDOW] = time;
    double change = median(history) / before;
    for (size_t i = 0; i < history->count; i++)
        history->marks[i].time *= change;
}

static void watch_new_size(evener_history *history, double time)
{
    double expected = history->curve ? evener_curve_time(history->curve, (double)history->share) : 0;

    if (history->waiting)
        time = fmin(time, history->latest);
    history->waiting = !history->waiting && time > expected * surprise(history);
    if (history->waiting)
        return;
    if (history->retesting && time * CLIFF < expected) {
        history->count = 0;
        history->doubted = history->retests = 0;
    }
    history->retesting = false;
    evener_history_add(history, history->share, time);
    history->window[history->samples++] = time;
}

static void watch_same_size(evener_history *history, double time)
{
    double usual = median(history), factor = surprise(history);
    bool slower = time > usual * factor, surprised = slower || time * factor < usual;
    bool confirmed = surprised && history->waiting && slower == (history->latest > usual);

    if (confirmed)
        accept(history, slower ? fmin(time, history->latest) : fmax(time, history->latest), true);
    else if (!surprised)
        accept(history, time, false);
    history->waiting = surprised && !confirmed;
}

/* One noisy time at a new size would replace all that is known, and the next move would follow the noise. So a small
 * move that takes the expected time keeps the window, scaled; but not near a cliff, nor where one time is sound. */
static void carry_over(evener_history *history, int64_t d, double time)
{
    const bool trusted = history->samples && history->noise > QUIET && !history->doubted && !find_cliff(history, 0);
    const double scale = trusted ? (double)d / (double)history->share : 1,
                 expected = trusted ? scale * median(history) : 0;

    if (!trusted || fabs(log(scale)) > SMALL_MOVE || fabs(log(time / expected)) > 3 * history->noise) {
        history->samples = 0;
        return;
    }
    for (size_t i = 0; i < EVENER_WINDOW; i++)
        history->window[i] *= scale;
    evener_history_add(history, d, expected);
}

void evener_history_watch(evener_history *history, int64_t d, double time)
{
    if (d != history->share) {
        carry_over(history, d, time);
        history->share = d;
        history->waiting = false;
    } else {
        /* Successive normal values differ by 1.13 deviations on average. The cap keeps spikes out. */
        double deviation = fmin(fabs(log(time / history->latest)) / 1.13, 3 * history->noise + 0.04);
        history->noise += (deviation - history->noise) / fmin(2 + (double)history->pairs++, NOISE_MEMORY);
    }
    if (history->samples)
        watch_same_size(history, time);
    else
        watch_new_size(history, time);
    history->latest = time;
    if (history->samples)
        doubt_cliff(history);
}

static void add_inside(evener_model *model, evener_mark high, double d, double unit)
{
    if ((int64_t)d > model->points[model->count - 1].d && (int64_t)d < high.d)
        model->points[model->count++] = (evener_point){.d = (int64_t)d, .time = floor(d) * unit};
}

/* Shapes the cliff after mark `i`, since a straight line across would make the device creep towards the edge. If the
 * slope beyond leads back to the near side, the curve bends where they meet. Otherwise it has a step halfway, so that
 * the next move bisects. */
static void add_cliff(const evener_history *history, size_t i, evener_model *model)
{
    evener_mark low = history->marks[i], high = history->marks[i + 1];
    double width = (double)(high.d - low.d), edge = (double)low.d + (width > LOCATED * (double)high.d ? width / 2 : 0);
    double slope = 0;

    if (i + 2 < history->count)
        slope = (history->marks[i + 2].time - high.time) / (double)(history->marks[i + 2].d - high.d);
    if (slope > unit_time(high) && high.time - slope * width < low.time * surprise(history)) {
        add_inside(model, high, (slope * (double)high.d - high.time) / (slope - unit_time(low)), unit_time(low));
    } else {
        add_inside(model, high, edge, unit_time(low));
        add_inside(model, high, edge + 1, unit_time(high));
    }
}

evener_status evener_history_fit(evener_history *history, evener_error *error)
{
    evener_point points[3 * EVENER_MARKS];
    evener_model model = {.points = points};

    for (size_t i = 0; i < history->count; i++) {
        points[model.count++] = (evener_point){.d = history->marks[i].d, .time = history->marks[i].time};
        if (i + 1 < history->count && rise(&history->marks[i]) > CLIFF)
            add_cliff(history, i, &model);
    }
    evener_curve_free(history->curve);
    history->curve = NULL;
    return evener_curve_fit(&model, EVENER_FIT_LINEAR, &history->curve, error);
}
