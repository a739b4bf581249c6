/* Raising a common time, like a water level, until the devices hold all the units. */
#ifndef EVENER_PARTITION_LEVEL_H
#define EVENER_PARTITION_LEVEL_H

#include "partition/algorithm.h"

typedef struct {
    /* The most units, from `from` to `to`, that a device does within `time`. It is known to do `from`. */
    int64_t (*reach)(void *context, size_t device, double time, int64_t from, int64_t to);
    /* For a caller with no faster `reach`: the time of a share, taken not to fall as the share grows. */
    double (*time)(void *context, size_t device, int64_t share);
    void *context;
} evener_time_function;

/* For both, the problem has a limit for every device and its units fit. Its curves are not used. */

/* The least time in which the devices reach all the units. */
evener_status evener_level_find(const evener_problem *problem, evener_time_function function, double *time,
                                evener_error *error);
/* The shares at that time. What ties leave open goes to the first devices. Without nodes, `shares` may be the limits.
 */
evener_status evener_level_fill(const evener_problem *problem, evener_time_function function, int64_t shares[],
                                evener_error *error);

/* Cuts a side into `count` lengths whose longest time is least. `time` is as above, for a length in elements. The
 * lengths are multiples of `grain`, but for the last one that is not empty. */
evener_status evener_level_cut(int64_t side, int64_t grain, size_t count, double (*time)(void *, size_t, int64_t),
                               void *context, int64_t lengths[], evener_error *error);

/* Halfway between two times that are not negative, counted in doubles: at least `low`, and below a greater `high`. */
double evener_time_between(double low, double high);

#endif
