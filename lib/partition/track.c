#include "partition/track.h"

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
static double surprise(const evener_track *track)
{
    return 1 + fmin(fmax(0.15, 4 * track->noise), 0.5);
}

/* How much more a unit costs at the next mark. */
static double rise(const evener_mark *low)
{
    return unit_time(low[1]) / unit_time(low[0]);
}

/* The first mark above this size that is past a cliff; 0 if there is none. */
static size_t find_cliff(const evener_track *track, int64_t above)
{
    for (size_t i = 1; i < track->count; i++)
        if (track->marks[i].d > above && rise(&track->marks[i - 1]) > CLIFF)
            return i;
    return 0;
}

int64_t evener_track_barrier(const evener_track *track, int64_t share)
{
    const size_t cliff = find_cliff(track, share);

    return !share ? 1 : cliff ? track->marks[cliff].d : 0;
}

void evener_track_retest(evener_track *track)
{
    track->retesting = true;
    track->retests++;
    track->held = track->share = 0;
    track->samples = 0;
}

static void forget(evener_track *track, size_t from, size_t to)
{
    memmove(track->marks + from, track->marks + to, (track->count - to) * sizeof *track->marks);
    track->count -= to - from;
}

/* More work never takes less time, so two marks that say so by more than `margin` are not both true. */
static bool contradicts(evener_mark a, evener_mark b, double margin)
{
    return (a.d <= b.d && a.time > b.time * margin) || (a.d >= b.d && a.time * margin < b.time);
}

static bool supersedes(const evener_track *track, evener_mark fresh, evener_mark old)
{
    return fresh.d == old.d || contradicts(fresh, old, 1) ||
           (fabs((double)(fresh.d - old.d)) < NEARBY * (double)fresh.d &&
            fabs(log(unit_time(fresh) / unit_time(old))) < fmax(0.04, 3 * track->noise));
}

/* A change of speed that coincides with a move looks like a cliff. So if the device keeps to one side, and a slowdown
 * or one bad spell explains the other side, that is forgotten. Only once: a real cliff then shows itself again. */
static void doubt_cliff(evener_track *track)
{
    size_t cliff = find_cliff(track, 0);
    bool beyond = track->share >= track->marks[cliff].d;
    size_t from = beyond ? 0 : cliff, to = beyond ? cliff : track->count;

    if (!cliff && track->marks[0].d <= track->doubted && track->doubted <= track->marks[track->count - 1].d)
        track->doubted = 0;
    if (!cliff || track->doubted || (beyond ? rise(&track->marks[cliff - 1]) > SLOWDOWN : to - from > 1))
        return;
    for (size_t i = from; i < to && track->samples < AT_REST; i++)
        if (track->visits - track->marks[i].visit < PATIENCE)
            return;
    track->doubted = track->marks[beyond ? cliff - 1 : cliff].d;
    forget(track, from, to);
}

void evener_track_add(evener_track *track, int64_t d, double time)
{
    evener_mark fresh = {d, time, ++track->visits};
    size_t at = 0;

    for (size_t i = 0; i < track->count; i++)
        if (contradicts(fresh, track->marks[i], CLIFF))
            track->count = 0;
    for (size_t i = track->count; i-- > 0;)
        if (supersedes(track, fresh, track->marks[i]))
            forget(track, i, i + 1);

    while (at < track->count && track->marks[at].d < d)
        at++;
    memmove(track->marks + at + 1, track->marks + at, (track->count++ - at) * sizeof fresh);
    track->marks[at] = fresh;
    if (track->count > EVENER_MARKS) {
        size_t farthest = at < EVENER_MARKS / 2 ? EVENER_MARKS : 0;
        forget(track, farthest, farthest + 1);
    }
}

/* The lower of two middle values, since noise only adds time. */
static double median(const evener_track *track)
{
    double sorted[EVENER_WINDOW];
    size_t count = (size_t)evener_min((int64_t)track->samples, EVENER_WINDOW);

    memcpy(sorted, track->window, count * sizeof *sorted);
    evener_sort(sorted, count);
    return sorted[(count - 1) / 2];
}

/* A new time at the same size is a change in the device, so the whole curve follows it. */
static void accept(evener_track *track, double time, bool afresh)
{
    double before = median(track);

    if (afresh)
        track->samples = 0;
    track->window[track->samples++ % EVENER_WINDOW] = time;
    double change = median(track) / before;
    for (size_t i = 0; i < track->count; i++)
        track->marks[i].time *= change;
}

static void watch_new_size(evener_track *track, double time)
{
    double expected = track->curve ? evener_curve_time(track->curve, (double)track->share) : 0;

    if (track->waiting)
        time = fmin(time, track->latest);
    track->waiting = !track->waiting && time > expected * surprise(track);
    if (track->waiting)
        return;
    if (track->retesting && time * CLIFF < expected) {
        track->count = 0;
        track->doubted = track->retests = 0;
    }
    track->retesting = false;
    evener_track_add(track, track->share, time);
    track->window[track->samples++] = time;
}

static void watch_same_size(evener_track *track, double time)
{
    double usual = median(track), factor = surprise(track);
    bool slower = time > usual * factor, surprised = slower || time * factor < usual;
    bool confirmed = surprised && track->waiting && slower == (track->latest > usual);

    if (confirmed)
        accept(track, slower ? fmin(time, track->latest) : fmax(time, track->latest), true);
    else if (!surprised)
        accept(track, time, false);
    track->waiting = surprised && !confirmed;
}

/* One noisy time at a new size would replace all that is known, and the next move would follow the noise. So a small
 * move that takes the expected time keeps the window, scaled; but not near a cliff, nor where one time is sound. */
static void carry_over(evener_track *track, int64_t d, double time)
{
    const bool trusted = track->samples && track->noise > QUIET && !track->doubted && !find_cliff(track, 0);
    const double scale = trusted ? (double)d / (double)track->share : 1, expected = trusted ? scale * median(track) : 0;

    if (!trusted || fabs(log(scale)) > SMALL_MOVE || fabs(log(time / expected)) > 3 * track->noise) {
        track->samples = 0;
        return;
    }
    for (size_t i = 0; i < EVENER_WINDOW; i++)
        track->window[i] *= scale;
    evener_track_add(track, d, expected);
}

void evener_track_watch(evener_track *track, int64_t d, double time)
{
    if (d != track->share) {
        carry_over(track, d, time);
        track->share = d;
        track->waiting = false;
    } else {
        /* Successive normal values differ by 1.13 deviations on average. The cap keeps spikes out. */
        double deviation = fmin(fabs(log(time / track->latest)) / 1.13, 3 * track->noise + 0.04);
        track->noise += (deviation - track->noise) / fmin(2 + (double)track->pairs++, NOISE_MEMORY);
    }
    if (track->samples)
        watch_same_size(track, time);
    else
        watch_new_size(track, time);
    track->latest = time;
    if (track->samples)
        doubt_cliff(track);
}

static void add_inside(evener_model *model, evener_mark high, double d, double unit)
{
    if ((int64_t)d > model->points[model->count - 1].d && (int64_t)d < high.d)
        model->points[model->count++] = (evener_point){.d = (int64_t)d, .time = floor(d) * unit};
}

/* Shapes the cliff after mark `i`, since a straight line across would make the device creep towards the edge. If the
 * slope beyond leads back to the near side, the curve bends where they meet. Otherwise it has a step halfway, so that
 * the next move bisects. */
static void add_cliff(const evener_track *track, size_t i, evener_model *model)
{
    evener_mark low = track->marks[i], high = track->marks[i + 1];
    double width = (double)(high.d - low.d), edge = (double)low.d + (width > LOCATED * (double)high.d ? width / 2 : 0);
    double slope = 0;

    if (i + 2 < track->count)
        slope = (track->marks[i + 2].time - high.time) / (double)(track->marks[i + 2].d - high.d);
    if (slope > unit_time(high) && high.time - slope * width < low.time * surprise(track)) {
        add_inside(model, high, (slope * (double)high.d - high.time) / (slope - unit_time(low)), unit_time(low));
    } else {
        add_inside(model, high, edge, unit_time(low));
        add_inside(model, high, edge + 1, unit_time(high));
    }
}

evener_status evener_track_fit(evener_track *track, evener_error *error)
{
    evener_point points[3 * EVENER_MARKS];
    evener_model model = {.points = points};

    for (size_t i = 0; i < track->count; i++) {
        points[model.count++] = (evener_point){.d = track->marks[i].d, .time = track->marks[i].time};
        if (i + 1 < track->count && rise(&track->marks[i]) > CLIFF)
            add_cliff(track, i, &model);
    }
    evener_curve_free(track->curve);
    track->curve = NULL;
    return evener_curve_fit(&model, EVENER_FIT_LINEAR, &track->curve, error);
}
