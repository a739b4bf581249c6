#include "measure/survey.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

size_t evener_survey_find(const evener_survey *survey, int64_t d)
{
    size_t low = 0, high = survey->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (survey->trials[middle].point.d < d)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool evener_survey_has(const evener_survey *survey, int64_t d)
{
    size_t at = evener_survey_find(survey, d);

    return at < survey->count && survey->trials[at].point.d == d;
}

void evener_survey_record(evener_survey *survey, const evener_trial *trial)
{
    size_t at = evener_survey_find(survey, trial->point.d);
    evener_trial *place = &survey->trials[at];

    survey->refined += trial->purpose == EVENER_FOR_BEND;
    if (trial->bar) {
        if (trial->point.d <= survey->ceiling) {
            survey->ceiling = trial->point.d - 1;
            survey->bar = trial->bar;
        }
    } else if (evener_survey_has(survey, trial->point.d)) {
        if (trial->point.time < place->point.time)
            *place = *trial;
        place->purpose = trial->purpose;
    } else if (survey->count < EVENER_MOST_TRIALS) {
        memmove(place + 1, place, (survey->count++ - at) * sizeof *place);
        *place = *trial;
    }
}

evener_status evener_survey_model(const evener_survey *survey, evener_model *model, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < survey->count && !status; i++)
        status = evener_model_add(model, survey->trials[i].point, error);
    return status;
}

/* The power of d by which a cost rose from `before` to `last`, taken to be at least 1. */
static double power(double before, double last, double size_ratio, double most)
{
    return before > 0 && last > 0 && size_ratio > 1 ? fmin(fmax(log(last / before) / log(size_ratio), 1), most) : 1;
}

evener_trial evener_survey_predict(const evener_survey *survey, int64_t d)
{
    if (!survey->count)
        return (evener_trial){.point.d = d};

    size_t at = evener_survey_find(survey, d);
    const evener_trial *known = &survey->trials[at < survey->count ? at : at - 1], *before = known;
    /* A trend is read over a long enough stretch that noise does not tilt it. */
    while (at == survey->count && before > survey->trials && 3 * before->point.d > 2 * known->point.d)
        before--;

    double ratio = (double)d / (double)known->point.d, span = (double)known->point.d / (double)before->point.d;
    return (evener_trial){
        .point = {.d = d, .time = known->point.time * ratio},
        .prepare = known->prepare * pow(ratio, power(before->prepare, known->prepare, span, 1.25)),
        .execute = known->execute * pow(ratio, power(before->execute, known->execute, span, 2)),
    };
}

size_t evener_survey_asked(const evener_survey *survey, int64_t sizes[EVENER_MOST_ASKED])
{
    const evener_size_request *request = &survey->request;
    int64_t step = request->growing     ? request->step
                   : request->count < 2 ? request->most
                                        : evener_max((request->most - request->least) / (request->count - 1), 1);
    size_t count = 0;

    for (int64_t d = request->least; d <= request->most && count < EVENER_MOST_ASKED; d += step) {
        sizes[count++] = d;
        if (request->growing && evener_survey_predict(survey, d).point.time / (double)step > request->threshold)
            step *= 2;
    }
    return count;
}
