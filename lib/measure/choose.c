/* The order in which sizes are tried. Each rule gives a size, or 0 if it has nothing to propose. */
#include "measure/series.h"

#include <math.h>

#include "base/number.h"

#define LONGEST_STRIDE 2.5 /* a cost is not predicted further than this times the largest size measured */
#define FINEST 0.02        /* sizes closer than this, as a part of the smaller, are not split */
#define LEAST_BEND 0.15

static int64_t largest(const evener_series *series)
{
    return series->count ? series->trials[series->count - 1].point.d : 0;
}

static bool within_stride(const evener_series *series, int64_t d)
{
    return (double)d <= LONGEST_STRIDE * (double)largest(series);
}

static bool affordable(const evener_series *series, int64_t d, double seconds)
{
    evener_trial expected = evener_series_predict(series, d);

    return d <= series->ceiling && expected.prepare + (double)series->executes * expected.execute <= seconds;
}

static bool splittable(int64_t low, int64_t high)
{
    return (double)(high - low) > fmax(1, FINEST * (double)low);
}

static int64_t middle(int64_t low, int64_t high)
{
    return evener_min(evener_max(llround(sqrt((double)low * (double)high)), low + 1), high - 1);
}

/* Doubles, stepping on a size that was asked for where one is near. */
static int64_t larger(const evener_series *series)
{
    int64_t sizes[EVENER_MOST_ASKED], from = largest(series), d = evener_min(2 * from, series->ceiling);

    if (series->skip == EVENER_SKIP_REFUSED)
        return splittable(from, series->ceiling + 1) ? middle(from, series->ceiling + 1) : 0;
    for (size_t i = evener_series_asked(series, sizes); i-- > 0;)
        if (2 * sizes[i] > 3 * from && sizes[i] <= series->ceiling && within_stride(series, sizes[i]))
            return sizes[i];
    return series->skip != EVENER_SKIP_SLOW && 10 * d > 11 * from ? d : 0;
}

static int64_t growth(const evener_series *series, double seconds)
{
    if (!series->count)
        return series->request.least <= series->ceiling ? series->request.least : 0;

    int64_t d = series->request.exact ? 0 : larger(series);
    return d && affordable(series, d, seconds) ? d : 0;
}

static int64_t asked(const evener_series *series, double seconds)
{
    int64_t sizes[EVENER_MOST_ASKED];

    for (size_t i = 0, count = evener_series_asked(series, sizes); i < count; i++)
        if (!evener_series_has(series, sizes[i]) && (series->request.exact || within_stride(series, sizes[i])) &&
            affordable(series, sizes[i], seconds))
            return sizes[i];
    return 0;
}

static int64_t share(const evener_series *series, double seconds)
{
    for (size_t i = 0; i < EVENER_SHARES; i++) {
        int64_t d = series->shares[i];
        size_t near = evener_series_find(series, d - d / 16);
        bool covered = near < series->count && series->trials[near].point.d <= d + d / 16;
        if (d >= series->request.least && !covered && within_stride(series, d) && affordable(series, d, seconds))
            return d;
    }
    return 0;
}

/* A size that took longer than a larger one may have met a disturbance that outlasted its samples. */
static int64_t doubt(const evener_series *series, double seconds)
{
    for (size_t i = 0; i + 1 < series->count; i++) {
        const evener_trial *trial = &series->trials[i];
        if (trial->purpose != EVENER_FOR_DOUBT && trial->point.time > 1.25 * trial[1].point.time &&
            affordable(series, trial->point.d, seconds))
            return trial->point.d;
    }
    return 0;
}

static double slope(const evener_trial pair[2])
{
    return log(pair[1].point.time / pair[0].point.time) / log((double)pair[1].point.d / (double)pair[0].point.d);
}

/* How far, as a logarithm, the time changes across a gap beyond what steady speed, the trend on both sides, or noise
 * explains. On logarithmic axes any power law is straight, so a smooth curve scores next to nothing. */
static double bend_in(const evener_series *series, size_t gap)
{
    const evener_trial *pair = &series->trials[gap];
    const evener_point low = pair[0].point, high = pair[1].point;
    double own = slope(pair), off_trend = series->count > 2 ? 0 : INFINITY;

    if (gap > 0)
        off_trend = fabs(own - slope(pair - 1));
    if (gap + 2 < series->count)
        off_trend = fmax(off_trend, fabs(own - slope(pair + 1)));

    double surprise = fmin(fabs(own - 1), off_trend);
    return surprise * log((double)high.d / (double)low.d) - low.interval / low.time - high.interval / high.time;
}

static int64_t bend(const evener_series *series, double seconds)
{
    double sharpest = LEAST_BEND;
    int64_t d = 0;

    for (size_t gap = 0; gap + 1 < series->count && series->refined < series->request.refinements; gap++) {
        int64_t low = series->trials[gap].point.d, high = series->trials[gap + 1].point.d;
        if (splittable(low, high) && bend_in(series, gap) > sharpest &&
            affordable(series, middle(low, high), seconds)) {
            sharpest = bend_in(series, gap);
            d = middle(low, high);
        }
    }
    return d;
}

static bool propose(int64_t d, evener_purpose purpose, evener_trial *next)
{
    *next = (evener_trial){.point.d = d, .purpose = purpose};
    return d > 0;
}

bool evener_series_grow(const evener_series *series, double seconds, evener_trial *next)
{
    return series->count < EVENER_MOST_TRIALS && propose(growth(series, seconds), EVENER_FOR_GROWTH, next);
}

bool evener_series_next(const evener_series *series, double seconds, evener_trial *next)
{
    if (series->count == EVENER_MOST_TRIALS)
        return false;
    if (!series->count)
        return evener_series_grow(series, seconds, next);
    if (series->request.exact)
        return propose(asked(series, seconds), EVENER_FOR_ASKED, next);
    return propose(share(series, seconds), EVENER_FOR_SHARE, next) ||
           propose(doubt(series, seconds), EVENER_FOR_DOUBT, next) ||
           propose(asked(series, seconds), EVENER_FOR_ASKED, next) || evener_series_grow(series, seconds, next) ||
           propose(bend(series, seconds), EVENER_FOR_BEND, next);
}
