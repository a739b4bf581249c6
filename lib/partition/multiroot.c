/* Solves "equal times, and shares that sum to the units" with GSL's hybrid method (Rychkov, Clarke, Lastovetsky 2011).
 * The unknowns and the equations are logarithms, which keeps shares positive and makes the scale of no account. */
#include <math.h>
#include <stdlib.h>

#include "base/plugin.h"
#include "partition/algorithm.h"

/* The solver's work grows with the cube of the devices. */
enum { MOST_DEVICES = 500 };

static double size_of(const double logarithms[], size_t device)
{
    return exp(fmax(-100, fmin(logarithms[device], 100)));
}

static void residuals(const void *context, const double logarithms[], double residual[])
{
    const evener_problem *problem = context;
    double sum = 0, first = evener_curve_time(problem->curves[0], size_of(logarithms, 0));

    for (size_t i = 0; i < problem->devices; i++) {
        sum += size_of(logarithms, i);
        residual[i] = log(evener_curve_time(problem->curves[i], size_of(logarithms, i)) / first);
    }
    residual[0] = log(sum / (double)problem->units);
}

/* Starts from the even split. */
static evener_status solve(const evener_problem *problem, double root[], bool *converged, evener_error *error)
{
    const evener_gsl *gsl;
    const evener_status status = evener_gsl_load(&gsl, error);

    /* GSL sizes its first step and its differences by the unknowns, which fails for a logarithm near 0. */
    for (size_t i = 0; i < problem->devices; i++)
        root[i] = fmax(1, log((double)problem->units / (double)problem->devices));
    return status ? status
                  : gsl->solve((evener_equations){problem->devices, residuals, problem}, root, converged, error);
}

/* Rounds down, and gives a unit more to those that would finish it first. */
static void round_root(const evener_problem *problem, const double root[], evener_ranked order[], int64_t shares[])
{
    int64_t left = problem->units;
    double sum = 0;

    for (size_t i = 0; i < problem->devices; i++)
        sum += size_of(root, i);
    for (size_t i = 0; i < problem->devices; i++) {
        shares[i] = (int64_t)fmin(size_of(root, i) / sum * (double)problem->units, (double)left);
        left -= shares[i];
        order[i] = (evener_ranked){evener_curve_time(problem->curves[i], (double)shares[i] + 1), i};
    }
    evener_rank(order, problem->devices);
    for (size_t i = 0; i < problem->devices && left > 0; i++, left--)
        shares[order[i].index]++;
}

/* Sets `failure` unless it finds valid shares. */
static evener_status attempt(evener_problem problem, int64_t shares[], const char **failure, evener_error *error)
{
    double *root = calloc(problem.devices, sizeof *root);
    evener_ranked *order = calloc(problem.devices, sizeof *order);
    bool converged = false;
    const evener_status status = root && order ? solve(&problem, root, &converged, error) : evener_no_memory(error);

    if (!status && !converged) {
        *failure = "did not converge";
    } else if (!status) {
        round_root(&problem, root, order, shares);
        if (evener_shares_check(&problem, shares, error))
            *failure = "found equal times only beyond a memory limit";
    }
    free(order);
    free(root);
    return status;
}

static evener_status split(const evener_task *task, int64_t shares[], evener_outcome *outcome, evener_error *error)
{
    const char *failure = task->problem.devices > MOST_DEVICES ? "takes at most 500 devices" : NULL;
    evener_status status = failure ? EVENER_OK : attempt(task->problem, shares, &failure, error);

    if (status || !failure)
        return status;
    snprintf(outcome->note, sizeof outcome->note, "multiroot %s, so this is the geometric split", failure);
    return evener_geometric.split(task, shares, outcome, error);
}

const evener_algorithm evener_multiroot = {.name = "multiroot", .split = split};
