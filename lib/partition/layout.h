/* Laying shares out as rectangles that tile a rectangle. */
#ifndef EVENER_PARTITION_LAYOUT_H
#define EVENER_PARTITION_LAYOUT_H

#include "partition/distribution.h"

/* Longer than any real time. */
#define EVENER_OVER_LIMIT 1e200

typedef struct {
    int64_t width, height; /* in elements */
    size_t devices;
    const double *shares; /* in any unit; not all 0 */
    /* The most elements that each device holds; passed only if no layout was found within them. */
    const int64_t *limits;

    /* The seconds that a device needs for a rectangle that is not empty. With it, the shares are only where the search
     * starts: it makes the longest time as short as it can, and never longer than that of one device alone. Without
     * it, the areas keep to the shares as closely as whole elements allow. */
    double (*cost)(void *context, size_t device, int64_t width, int64_t height);
    void *context;
    /* With a cost: the slowest devices stay idle if together they save less than both of these. */
    double least_fraction, least_seconds;
} evener_layout;

/* Gives each device a rectangle, which is all zeros for an idle one. Counts in *idled those that save too little. */
evener_status evener_lay_out(const evener_layout *layout, evener_block rectangles[], size_t *idled,
                             evener_error *error);

#endif
