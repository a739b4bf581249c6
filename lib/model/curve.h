/* What the rest of Evener may know of a curve. */
#ifndef EVENER_MODEL_CURVE_H
#define EVENER_MODEL_CURVE_H

#include <evener/model.h>

typedef struct {
    double d, time;
} evener_knot;

/* The time rises from 0 to the first knot, is monotone between two knots, and rises without end after the last. */
struct evener_curve {
    size_t count;
    double *slopes; /* at the knots, if the pieces are cubic; NULL if they are straight */
    evener_knot knots[];
};

/* Piece i holds the sizes above knots[i - 1] up to knots[i]. Piece `count` holds those above the last knot. */
size_t evener_curve_piece(const evener_curve *curve, double d);
double evener_curve_piece_time(const evener_curve *curve, size_t piece, double d);

/* The same curve in other units, `factor` of which make one of its own. */
evener_status evener_curve_scale(const evener_curve *curve, double factor, evener_curve **scaled, evener_error *error);

/* linear, akima or constant. */
evener_status evener_fit_parse(const char *name, evener_fit *fit, evener_error *error);

#endif
