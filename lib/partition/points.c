#include "partition/points.h"

#include <stdlib.h>

static evener_status fit(const evener_point points[], size_t count, evener_curve **curve, evener_error *error)
{
    evener_model model = {0};
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < count && !status; i++)
        if (points[i].d > 0)
            status = evener_model_add(&model, points[i], error);
    if (!status)
        status = evener_curve_fit(&model, EVENER_FIT_LINEAR, curve, error);
    evener_model_free(&model);
    return status;
}

evener_status evener_partition_points(int64_t units, size_t devices, const evener_point points[], size_t each,
                                      const char *algorithm, int64_t shares[], evener_error *error)
{
    evener_curve **curves = calloc(devices, sizeof(evener_curve *));
    const evener_problem problem = {units, devices, .curves = (const evener_curve *const *)curves};
    evener_status status = EVENER_OK;

    if (!curves)
        return evener_no_memory(error);
    for (size_t i = 0; i < devices && !status; i++)
        status = fit(&points[i * each], each, &curves[i], error);
    if (!status)
        status = evener_partition(&problem, algorithm, shares, &(evener_outcome){0}, error);
    for (size_t i = 0; i < devices; i++)
        evener_curve_free(curves[i]);
    free(curves);
    return status;
}
