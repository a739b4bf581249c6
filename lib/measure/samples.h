/* Repeated timings of one size, and when there are enough of them. */
#ifndef EVENER_MEASURE_SAMPLES_H
#define EVENER_MEASURE_SAMPLES_H

#include <stdbool.h>

#include <evener/model.h>

typedef struct {
    int64_t fewest, most; /* repetitions; 1 <= fewest <= most */
    double seconds;       /* after this long, no more than the fewest are made */
    double confidence;    /* above 0 and below 1 */
    double error;         /* the interval to reach, as a part of the mean */
} evener_precision;

#define EVENER_DEFAULT_PRECISION                                                                                       \
    ((evener_precision){.fewest = 3, .most = 30, .seconds = 1.5, .confidence = 0.95, .error = 0.025})

/* The mean of one or more samples, with its Student's t interval, which is 0 for one. */
evener_point evener_mean(const double samples[], size_t count, double confidence);
/* The same without the spikes: samples far above the median. Sorts the samples. `repetitions` counts them all. */
evener_point evener_estimate(int64_t d, double samples[], size_t count, double confidence);

/* Whether to stop, after `repetitions` on each rank that have taken `seconds` and gave `point`. */
bool evener_enough(const evener_precision *precision, evener_point point, int64_t repetitions, double seconds);

#endif
