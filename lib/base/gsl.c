#include "base/gsl.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_interp.h>
#include <gsl/gsl_multiroots.h>

enum { MOST_ITERATIONS = 200 };

static evener_status akima_slopes(size_t count, const double x[], const double y[], double slopes[],
                                  evener_error *error)
{
    gsl_interp *spline = gsl_interp_alloc(gsl_interp_akima, count);
    bool fitted = spline && gsl_interp_init(spline, x, y, count) == GSL_SUCCESS;

    for (size_t i = 0; i < count && fitted; i++)
        fitted = gsl_interp_eval_deriv_e(spline, x, y, x[i], NULL, &slopes[i]) == GSL_SUCCESS;
    gsl_interp_free(spline);
    return fitted ? EVENER_OK : evener_no_memory(error);
}

/* The solver's vectors are its own, and have no gaps. */
static int evaluate(const gsl_vector *unknowns, void *context, gsl_vector *residuals)
{
    const evener_equations *equations = context;

    equations->residuals(equations->context, unknowns->data, residuals->data);
    return GSL_SUCCESS;
}

static evener_status solve(evener_equations equations, double unknowns[], bool *converged, evener_error *error)
{
    gsl_multiroot_function system = {.f = evaluate, .n = equations.count, .params = &equations};
    gsl_multiroot_fsolver *solver = gsl_multiroot_fsolver_alloc(gsl_multiroot_fsolver_hybrids, equations.count);
    gsl_vector_view given = gsl_vector_view_array(unknowns, equations.count);

    *converged = false;
    if (!solver)
        return evener_no_memory(error);
    int status = gsl_multiroot_fsolver_set(solver, &system, &given.vector);
    for (int i = 0; i < MOST_ITERATIONS && !status && !*converged; i++)
        if (!(*converged = gsl_multiroot_test_residual(solver->f, 1e-9) == GSL_SUCCESS))
            status = gsl_multiroot_fsolver_iterate(solver);
    gsl_vector_memcpy(&given.vector, solver->x);
    gsl_multiroot_fsolver_free(solver);
    return EVENER_OK;
}

const evener_gsl evener_gsl_table = {.abi = EVENER_GSL_ABI, .akima_slopes = akima_slopes, .solve = solve};
