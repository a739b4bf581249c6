/* Bisection on a line through the origin of the speed plot, which is a common time (Lastovetsky, Reddy 2007). A device
 * stops where its curve first meets the line, so the result is the best one only if no curve has a dip. */
#include "partition/level.h"
#include "partition/stretch.h"

static int64_t first_crossing(void *problem, size_t device, double time, int64_t from, int64_t to)
{
    const evener_curve *curve = ((const evener_problem *)problem)->curves[device];

    /* The knots alone settle most of the way. */
    for (size_t i = evener_curve_piece(curve, (double)from + 1); i < curve->count && curve->knots[i].d < (double)to;
         i++) {
        if (curve->knots[i].time > time || (i > 0 && curve->knots[i - 1].time > time))
            break;
        from = (int64_t)curve->knots[i].d;
    }
    while (from < to) {
        evener_stretch s = evener_stretch_at(curve, from + 1, from, to);
        if (s.first_time > time)
            break;
        if (s.last_time > time)
            return evener_stretch_edge(&s, time);
        from = s.last;
    }
    return from;
}

static evener_status split(const evener_task *task, int64_t shares[], evener_outcome *outcome, evener_error *error)
{
    evener_problem problem = task->problem;

    (void)outcome;
    return evener_level_fill(&problem, (evener_time_function){.reach = first_crossing, .context = &problem}, shares,
                             error);
}

const evener_algorithm evener_geometric = {.name = "geometric", .split = split};
