/* What the library takes from GSL, through a plug-in. To link GSL would put its slow CBLAS in the program's global
 * scope, where it takes over the calls of every module that is loaded later. */
#ifndef EVENER_BASE_GSL_H
#define EVENER_BASE_GSL_H

#include <stdbool.h>
#include <stddef.h>

#include <evener/status.h>

enum { EVENER_GSL_ABI = 1, EVENER_AKIMA_FEWEST = 5 };

/* As many equations as unknowns. */
typedef struct {
    size_t count;
    void (*residuals)(const void *context, const double unknowns[], double residuals[]);
    const void *context;
} evener_equations;

/* Both fail only for want of memory. */
typedef struct {
    unsigned abi;
    /* The slopes of Akima's spline at its knots, whose x rise. */
    evener_status (*akima_slopes)(size_t count, const double x[], const double y[], double slopes[],
                                  evener_error *error);
    /* Powell's hybrid method, which starts from the unknowns as they are. If it converges, they are a root. */
    evener_status (*solve)(evener_equations equations, double unknowns[], bool *converged, evener_error *error);
} evener_gsl;

#endif
