/* Which sizes to measure on one class of device. Nothing here touches a device or a clock. */
#ifndef EVENER_MEASURE_SERIES_H
#define EVENER_MEASURE_SERIES_H

#include <stdbool.h>

#include <evener/model.h>

#define EVENER_MOST_ASKED 2048
#define EVENER_MOST_REFINEMENTS 256
#define EVENER_MOST_TRIALS (EVENER_MOST_ASKED + EVENER_MOST_REFINEMENTS + 256)
#define EVENER_SHARES 4

typedef struct {
    int64_t least, most; /* 1 <= least <= most <= 10^12 */
    int64_t count;       /* of evenly spaced sizes, up to half of EVENER_MOST_ASKED */
    bool growing;        /* instead, sizes a step apart; the step doubles when time / step exceeds the threshold */
    int64_t step;
    double threshold;
    bool exact;          /* add no sizes */
    int64_t refinements; /* the most sizes to add where the curve bends */
} evener_size_request;

typedef enum {
    EVENER_NOT_SKIPPED,
    EVENER_SKIP_HOST_MEMORY,
    EVENER_SKIP_DEVICE_LIMIT,
    EVENER_SKIP_REFUSED, /* the routine had no room */
    EVENER_SKIP_SLOW
} evener_skip_reason;

typedef enum {
    EVENER_FOR_ASKED,
    EVENER_FOR_GROWTH,
    EVENER_FOR_SHARE,
    EVENER_FOR_BEND,
    EVENER_FOR_DOUBT
} evener_purpose;

typedef struct {
    evener_point point;
    evener_purpose purpose;
    evener_skip_reason skip; /* what kept this size from being measured */
    double prepare, execute; /* seconds that one call took */
} evener_trial;

/* Plain data, to be sent between ranks. Set the first four and zero the rest. */
typedef struct {
    evener_size_request request;
    int64_t executes;        /* the fewest that a point takes */
    int64_t ceiling;         /* the largest size that may be tried, at most request.most */
    evener_skip_reason skip; /* what stands above the ceiling */

    int64_t shares[EVENER_SHARES]; /* from evener_series_shares */
    int64_t refined;
    size_t count;
    evener_trial trials[EVENER_MOST_TRIALS]; /* those measured, rising in d */
} evener_series;

/* A skipped trial lowers the ceiling. Of two at one size, the faster counts. */
void evener_series_record(evener_series *series, const evener_trial *trial);
/* The first trial at d or above; `count` if there is none. */
size_t evener_series_find(const evener_series *series, int64_t d);
bool evener_series_has(const evener_series *series, int64_t d);
/* Adds the measured points. */
evener_status evener_series_model(const evener_series *series, evener_model *model, evener_error *error);

/* The time, prepare and execute to expect at d, erring on the long side; zeros before any trial. */
evener_trial evener_series_predict(const evener_series *series, int64_t d);

/* The sizes that the request names, rising. Those of a growing step depend on the times measured or predicted. */
size_t evener_series_asked(const evener_series *series, int64_t sizes[EVENER_MOST_ASKED]);

/* Each sets the size and purpose of the trial to make next, or returns false if none is both useful and expected to
 * end within `seconds`. The first only grows towards larger sizes; the second does all that is left. */
bool evener_series_grow(const evener_series *series, double seconds, evener_trial *next);
bool evener_series_next(const evener_series *series, double seconds, evener_trial *next);

/* Sets the shares of each class, of `members` devices, for several totals up to the largest size requested. */
evener_status evener_series_shares(evener_series all_series[], const int members[], size_t classes,
                                   evener_error *error);

#endif
