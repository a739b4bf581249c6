#include "measure/samples.h"

#include <math.h>

#include "base/statistics.h"

/* Disturbances only ever add time, so the spread is judged from the lower half, which spikes cannot reach. The lower
 * quartile of a normal distribution lies 0.67 deviations below its median: the fence is at four. */
static size_t without_spikes(const double sorted[], size_t count)
{
    double median = sorted[(count - 1) / 2], quartile = sorted[(count - 1) / 4];
    double fence = median + fmax(6 * (median - quartile), 0.25 * median);

    while (sorted[count - 1] > fence)
        count--;
    return count;
}

evener_point evener_mean(const double samples[], size_t count, double confidence)
{
    evener_point point = {0};
    double squares = 0;

    /* Welford's update, which leaves equal samples with no spread at all. */
    for (size_t i = 0; i < count; i++) {
        const double step = samples[i] - point.time;
        point.time += step / (double)(i + 1);
        squares += step * (samples[i] - point.time);
    }
    if (count > 1)
        point.interval =
            evener_student_bound(confidence, count - 1) * sqrt(squares / (double)(count - 1) / (double)count);
    return point;
}

evener_point evener_estimate(int64_t d, double samples[], size_t count, double confidence)
{
    evener_sort(samples, count);

    const evener_point mean = evener_mean(samples, without_spikes(samples, count), confidence);
    return (evener_point){d, mean.time, mean.interval, (int64_t)count};
}

bool evener_enough(const evener_precision *precision, evener_point point, int64_t repetitions, double seconds)
{
    if (repetitions < precision->fewest)
        return false;
    return repetitions >= precision->most || seconds >= precision->seconds ||
           (point.interval > 0 && point.interval <= precision->error * point.time);
}
