#include "model/curve.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/plugin.h"
#include "base/words.h"

static double chord(const evener_knot *left)
{
    return (left[1].time - left[0].time) / (left[1].d - left[0].d);
}

/* A cubic is monotone if its slopes at both ends lie between 0 and three times its chord's (Fritsch, Carlson 1980). */
static double limited(double slope, double chord_slope)
{
    return slope * chord_slope <= 0 ? 0 : copysign(fmin(fabs(slope), 3 * fabs(chord_slope)), slope);
}

static evener_status fit_akima(evener_curve *curve, evener_error *error)
{
    const size_t count = curve->count;
    const evener_gsl *gsl;

    if (count < EVENER_AKIMA_FEWEST)
        return EVENER_OK;
    double *x = calloc(2 * count, sizeof *x);
    curve->slopes = calloc(count, sizeof *curve->slopes);
    evener_status status = x && curve->slopes ? evener_gsl_load(&gsl, error) : evener_no_memory(error);

    for (size_t i = 0; i < count && !status; i++) {
        x[i] = curve->knots[i].d;
        x[count + i] = curve->knots[i].time;
    }
    if (!status)
        status = gsl->akima_slopes(count, x, x + count, curve->slopes, error);
    for (size_t i = 0; i < count && !status; i++) {
        double *slope = &curve->slopes[i];
        if (i > 0)
            *slope = limited(*slope, chord(&curve->knots[i - 1]));
        if (i + 1 < count)
            *slope = limited(*slope, chord(&curve->knots[i]));
    }
    free(x);
    return status;
}

static bool is_sound(const evener_model *model)
{
    for (size_t i = 0; i < model->count; i++) {
        const evener_point *point = &model->points[i];
        if (!((double)point->d > (i ? (double)point[-1].d : 0) && point->time > 0 && isfinite(point->time)))
            return false;
    }
    return model->count > 0;
}

evener_status evener_curve_fit(const evener_model *model, evener_fit fit, evener_curve **curve, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    size_t count = fit == EVENER_FIT_CONSTANT ? 1 : model->count;

    *curve = NULL;
    if (!is_sound(model))
        return evener_fail(error, EVENER_BAD_INPUT,
                           "a model needs one or more points, rising in size, of positive time");
    evener_curve *made = calloc(1, sizeof *made + count * sizeof *made->knots);
    if (!made)
        return evener_no_memory(error);

    made->count = count;
    for (size_t i = 0; i < count; i++) {
        const evener_point *point = &model->points[model->count - count + i];
        made->knots[i] = (evener_knot){(double)point->d, point->time};
    }
    const evener_status status = fit == EVENER_FIT_AKIMA ? fit_akima(made, error) : EVENER_OK;
    if (status) {
        evener_curve_free(made);
        return status;
    }
    *curve = made;
    return EVENER_OK;
}

double evener_curve_piece_time(const evener_curve *curve, size_t piece, double d)
{
    if (piece == 0 || piece == curve->count) {
        const evener_knot *nearest = &curve->knots[piece ? piece - 1 : 0];
        return d == nearest->d ? nearest->time : fmin(nearest->time * d / nearest->d, DBL_MAX);
    }
    const evener_knot *a = &curve->knots[piece - 1], *b = a + 1;
    double width = b->d - a->d, rise = b->time - a->time, time = a->time + rise * (d - a->d) / width;

    if (d == b->d)
        return b->time;
    if (curve->slopes) {
        double f = (d - a->d) / width, *slopes = &curve->slopes[piece - 1];
        time += f * (1 - f) * ((1 - f) * (slopes[0] * width - rise) - f * (slopes[1] * width - rise));
    }
    double low = rise > 0 ? a->time : b->time, high = rise > 0 ? b->time : a->time;
    return time < low ? low : time > high ? high : time;
}

size_t evener_curve_piece(const evener_curve *curve, double d)
{
    size_t low = 0, high = curve->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (curve->knots[middle].d < d)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double evener_curve_time(const evener_curve *curve, double d)
{
    return d > 0 ? evener_curve_piece_time(curve, evener_curve_piece(curve, d), d) : 0;
}

evener_status evener_curve_scale(const evener_curve *curve, double factor, evener_curve **scaled, evener_error *error)
{
    evener_curve *made = *scaled = calloc(1, sizeof *made + curve->count * sizeof *made->knots);

    if (!made || (curve->slopes && !(made->slopes = calloc(curve->count, sizeof *made->slopes)))) {
        free(made);
        *scaled = NULL;
        return evener_no_memory(error);
    }
    made->count = curve->count;
    for (size_t i = 0; i < curve->count; i++) {
        made->knots[i] = (evener_knot){curve->knots[i].d * factor, curve->knots[i].time};
        if (curve->slopes)
            made->slopes[i] = curve->slopes[i] / factor;
    }
    return EVENER_OK;
}

void evener_curve_free(evener_curve *curve)
{
    if (curve)
        free(curve->slopes);
    free(curve);
}

evener_status evener_fit_parse(const char *name, evener_fit *fit, evener_error *error)
{
    static const char *const names[] = {
        [EVENER_FIT_LINEAR] = "linear", [EVENER_FIT_AKIMA] = "akima", [EVENER_FIT_CONSTANT] = "constant", NULL};
    const int at = evener_position(name, names, strcasecmp);

    if (at < 0)
        return evener_fail(error, EVENER_BAD_INPUT, "unknown fit '%s'; choose linear, akima or constant", name);
    *fit = (evener_fit)at;
    return EVENER_OK;
}
