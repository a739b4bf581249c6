/* Where each device's share can land, judged from what has been measured so far. */
#include "measure/series.h"

#include <evener/partition.h>

#include "base/array.h"
#include "base/number.h"

typedef struct {
    evener_curve **fitted;       /* for each class */
    const evener_curve **curves; /* this and the rest, for each device */
    int64_t *limits, *shares;
} platform;

static evener_status fit(const evener_series *series, evener_curve **curve, evener_error *error)
{
    evener_model model = {0};
    evener_status status = evener_series_model(series, &model, error);

    if (!status)
        status = evener_curve_fit(&model, EVENER_FIT_LINEAR, curve, error);
    evener_model_free(&model);
    return status;
}

static evener_status share_out(evener_series all_series[], const int members[], size_t classes, const platform *all,
                               evener_error *error)
{
    evener_problem problem = {.curves = all->curves, .limits = all->limits};
    evener_status status = EVENER_OK;
    int64_t total = 0, room = 0;

    for (size_t c = 0; c < classes && !(status = fit(&all_series[c], &all->fitted[c], error)); c++) {
        total = evener_max(total, all_series[c].request.most);
        bool limited = all_series[c].skip == EVENER_SKIP_DEVICE_LIMIT || all_series[c].skip == EVENER_SKIP_REFUSED;
        for (int i = 0; i < members[c]; i++, problem.devices++) {
            all->curves[problem.devices] = all->fitted[c];
            all->limits[problem.devices] = limited ? all_series[c].ceiling : all_series[c].request.most;
            room += all->limits[problem.devices];
        }
    }
    for (int64_t part = 0; part < EVENER_SHARES && !status; part++) {
        evener_outcome outcome;
        problem.units = evener_divide_up(evener_min(total, room) * (EVENER_SHARES - part), EVENER_SHARES);
        status = evener_partition(&problem, "geometric", all->shares, &outcome, error);
        for (size_t c = 0, first = 0; c < classes && !status; first += (size_t)members[c++])
            all_series[c].shares[part] = all->shares[first];
    }
    return status;
}

evener_status evener_series_shares(evener_series all_series[], const int members[], size_t classes, evener_error *error)
{
    size_t devices = 0;

    for (size_t c = 0; c < classes; c++)
        devices += (size_t)members[c];
    if (!devices)
        return EVENER_OK;

    evener_pool pool = {0};
    platform all = {evener_take(&pool, classes, evener_curve *), evener_take(&pool, devices, const evener_curve *),
                    evener_take(&pool, devices, int64_t), evener_take(&pool, devices, int64_t)};
    evener_status status = evener_pool_check(&pool, error);

    if (!status)
        status = share_out(all_series, members, classes, &all, error);

    for (size_t c = 0; all.fitted && c < classes; c++)
        evener_curve_free(all.fitted[c]);
    evener_pool_free(&pool);
    return status;
}
