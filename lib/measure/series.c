#include "measure/series.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

size_t evener_series_find(const evener_series *series, int64_t d)
{
    size_t low = 0, high = series->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (series->trials[middle].point.d < d)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool evener_series_has(const evener_series *series, int64_t d)
{
    size_t at = evener_series_find(series, d);

    return at < series->count && series->trials[at].point.d == d;
}

void evener_series_record(evener_series *series, const evener_trial *trial)
{
    size_t at = evener_series_find(series, trial->point.d);
    evener_trial *place = &series->trials[at];

    series->refined += trial->purpose == EVENER_FOR_BEND;
    if (trial->skip) {
        if (trial->point.d <= series->ceiling) {
            series->ceiling = trial->point.d - 1;
            series->skip = trial->skip;
        }
    } else if (evener_series_has(series, trial->point.d)) {
        if (trial->point.time < place->point.time)
            *place = *trial;
        place->purpose = trial->purpose;
    } else if (series->count < EVENER_MOST_TRIALS) {
        memmove(place + 1, place, (series->count++ - at) * sizeof *place);
        *place = *trial;
    }
}

evener_status evener_series_model(const evener_series *series, evener_model *model, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < series->count && !status; i++)
        status = evener_model_add(model, series->trials[i].point, error);
    return status;
}

/* The power of d by which a cost rose from `before` to `last`, taken to be at least 1. */
static double power(double before, double last, double size_ratio, double most)
{
    return before > 0 && last > 0 && size_ratio > 1 ? fmin(fmax(log(last / before) / log(size_ratio), 1), most) : 1;
}

evener_trial evener_series_predict(const evener_series *series, int64_t d)
{
    if (!series->count)
        return (evener_trial){.point.d = d};

    size_t at = evener_series_find(series, d);
    const evener_trial *known = &series->trials[at < series->count ? at : at - 1], *before = known;
    /* A trend is read over a long enough stretch that noise does not tilt it. */
    while (at == series->count && before > series->trials && 3 * before->point.d > 2 * known->point.d)
        before--;

    double ratio = (double)d / (double)known->point.d, span = (double)known->point.d / (double)before->point.d;
    return (evener_trial){
        .point = {.d = d, .time = known->point.time * ratio},
        .prepare = known->prepare * pow(ratio, power(before->prepare, known->prepare, span, 1.25)),
        .execute = known->execute * pow(ratio, power(before->execute, known->execute, span, 2)),
    };
}

size_t evener_series_asked(const evener_series *series, int64_t sizes[EVENER_MOST_ASKED])
{
    const evener_size_request *request = &series->request;
    int64_t step = request->growing     ? request->step
                   : request->count < 2 ? request->most
                                        : evener_max((request->most - request->least) / (request->count - 1), 1);
    size_t count = 0;

    for (int64_t d = request->least; d <= request->most && count < EVENER_MOST_ASKED; d += step) {
        sizes[count++] = d;
        if (request->growing && evener_series_predict(series, d).point.time / (double)step > request->threshold)
            step *= 2;
    }
    return count;
}
