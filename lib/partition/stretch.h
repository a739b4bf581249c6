/* A curve at whole sizes, as stretches on each of which the time only rises or only falls. */
#ifndef EVENER_PARTITION_STRETCH_H
#define EVENER_PARTITION_STRETCH_H

#include "base/number.h"
#include "model/curve.h"

typedef struct {
    const evener_curve *curve;
    size_t piece;
    int64_t first, last;
    double first_time, last_time;
} evener_stretch;

/* The stretch that holds `size`, cut to the sizes above `from` up to `to`. */
static inline evener_stretch evener_stretch_at(const evener_curve *curve, int64_t size, int64_t from, int64_t to)
{
    evener_stretch s = {
        .curve = curve, .piece = evener_curve_piece(curve, (double)size), .first = from + 1, .last = to};

    if (s.piece > 0)
        s.first = evener_max(s.first, (int64_t)curve->knots[s.piece - 1].d + 1);
    if (s.piece < curve->count && curve->knots[s.piece].d < (double)to)
        s.last = (int64_t)curve->knots[s.piece].d;
    s.first_time = evener_curve_piece_time(curve, s.piece, (double)s.first);
    s.last_time = evener_curve_piece_time(curve, s.piece, (double)s.last);
    return s;
}

/* For a stretch with just one end within `time`: the size furthest from that end that is still within it. */
static inline int64_t evener_stretch_edge(const evener_stretch *s, double time)
{
    int64_t good = s->first_time <= time ? s->first : s->last, bad = s->first + s->last - good;

    while (good - bad > 1 || bad - good > 1) {
        int64_t middle = (good + bad) / 2;
        if (evener_curve_piece_time(s->curve, s->piece, (double)middle) <= time)
            good = middle;
        else
            bad = middle;
    }
    return good;
}

#endif
