/* What the cost model needs to know of a device, for one element type. Models keep these as the facts rate.*. */
#ifndef EVENER_RUNTIME_RATES_H
#define EVENER_RUNTIME_RATES_H

#include "device/device.h"

typedef struct {
    double product;               /* flop/s that ever larger products approach, sustained */
    double half_side, half_depth; /* the m or n, and the k, at which a product runs at half of that */
    double latency;               /* seconds for the smallest operation */

    /* The rest are 0 for a CPU. */
    double upload, download; /* bytes/s; downloads are measured while uploads run */
    double memory;           /* bytes that the workspace may take */
    double grain;            /* the back end's */
    /* As the first three, for int8 arithmetic if it was measured. Its half side is what scanning and converting cost,
     * and its half depth what recombining does. */
    double int8_product, int8_half_side, int8_half_depth;
    /* Not a model's, but the device's suboption, and for the product in hand the matrices that are not pinned, and the
     * bytes/s of staging them. */
    evener_arithmetic arithmetic;
    unsigned staged;
    double stage;

    double column; /* a GPU's: the seconds that each column of a copy costs besides its bytes */

    /* For the product in hand too: the staged matrices that may be pinned for the call instead, with the bytes/s of
     * that; and the matrices that lie in the program's memory on this GPU. */
    unsigned pinnable, borrowed;
    double pin, unpin;
} evener_rates;

static inline bool evener_rates_of_gpu(const evener_rates *rates)
{
    return rates->memory > 0;
}

/* Where staging is the limit, all tunings take the same time, and a search would end at any of them, some of which are
 * a third slower once staging keeps up. So tunings are chosen as if it stayed a little ahead of the link. */
static inline evener_rates evener_rates_for_tuning(const evener_rates *rates)
{
    evener_rates ahead = *rates;

    if (rates->staged && rates->stage < 1.15 * rates->upload)
        ahead.stage = 1.15 * rates->upload;
    return ahead;
}

/* One product whose operands lie in the device's own memory. */
double evener_rates_seconds(const evener_rates *rates, const evener_shape *shape);
/* The same in int8 arithmetic, and without the latency. */
double evener_rates_int8_seconds(const evener_rates *rates, const evener_shape *shape);

/* Whether they are all that a device of this kind needs for this type. */
bool evener_rates_suffice(const evener_rates *rates, const evener_device *device, evener_type type);

evener_status evener_rates_store(const evener_rates *rates, evener_facts *facts, evener_error *error);
/* Leaves rates->product at 0 if the facts hold no rates. */
evener_status evener_rates_load(const evener_facts *facts, evener_rates *rates, evener_error *error);

#endif
