/* Dynamic load balancing with partial models that the job's own iterations feed (after Clarke, Lastovetsky and
 * Rychkov 2011). */
#include "partition/balance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/range.h"

#define CLEAR_CHANGE 0.1 /* enough to act on a single iteration */
#define SURE_CHANGE 0.25 /* enough however great the noise */
#define RETESTING 0.05   /* the part of a job's time that may go into a device's first retest */
enum { HORIZON = 50 };

evener_status evener_balance_open(evener_balance *balance, size_t devices, evener_error *error)
{
    *balance = (evener_balance){.tolerance = 0.02,
                                .shares = calloc(5 * devices, sizeof(int64_t)),
                                .histories = calloc(devices, sizeof(evener_history)),
                                .curves = (const evener_curve **)calloc(devices, sizeof(evener_curve *))};
    if (!balance->shares || !balance->histories || !balance->curves)
        return evener_no_memory(error);
    balance->devices = devices;
    balance->limits = balance->shares + devices;
    balance->proposal = balance->limits + devices;
    balance->best = balance->proposal + devices;
    balance->before = balance->best + devices;
    for (size_t i = 0; i < devices; i++)
        balance->limits[i] = EVENER_NO_LIMIT;
    return EVENER_OK;
}

void evener_balance_close(evener_balance *balance)
{
    for (size_t i = 0; i < balance->devices; i++)
        evener_curve_free(balance->histories[i].curve);
    evener_model_free(&balance->costs);
    free(balance->shares);
    free(balance->histories);
    free((void *)balance->curves);
}

/* A device that has never had work is taken to be like the slowest that has. */
static evener_status fit_curves(evener_balance *balance, evener_error *error)
{
    const evener_curve *slowest = NULL;

    for (size_t i = 0; i < balance->devices; i++) {
        evener_history *history = &balance->histories[i];
        if (!history->count)
            continue;
        evener_status status = evener_history_fit(history, error);
        if (status)
            return status;
        if (!slowest || evener_curve_time(history->curve, 1) > evener_curve_time(slowest, 1))
            slowest = history->curve;
    }
    if (!slowest)
        return evener_fail(error, EVENER_NO_ROOM, "no device has room for its share");
    for (size_t i = 0; i < balance->devices; i++)
        balance->curves[i] = balance->histories[i].count ? balance->histories[i].curve : slowest;
    return EVENER_OK;
}

evener_status evener_balance_propose(evener_balance *balance, evener_prospect *prospect, evener_error *error)
{
    evener_problem problem = {.devices = balance->devices, .curves = balance->curves, .limits = balance->limits};
    evener_outcome outcome;
    evener_status status;
    double longest = EVENER_SHORTEST, changes = 0;

    for (size_t i = 0; i < balance->devices; i++)
        problem.units += balance->shares[i];
    if ((status = fit_curves(balance, error)) ||
        (status = evener_partition(&problem, NULL, balance->proposal, &outcome, error)))
        return status;

    for (size_t i = 0; i < balance->devices; i++) {
        double now = evener_curve_time(balance->curves[i], (double)balance->shares[i]);
        longest = fmax(longest, now);
        changes += fabs(evener_curve_time(balance->curves[i], (double)balance->proposal[i]) - now);
    }
    prospect->longest = longest;
    prospect->gain = longest - outcome.time;
    prospect->change = fmax(prospect->gain, changes / (double)balance->devices) / longest;
    return EVENER_OK;
}

/* The most units that the proposal makes one device send and receive. */
static int64_t proposed_traffic(const evener_balance *balance)
{
    int64_t most = 0, from = 0, to = 0;

    for (size_t i = 0; i < balance->devices; i++) {
        int64_t old = balance->shares[i], new = balance->proposal[i];
        most = evener_max(most, old + new -
                                    2 * evener_range_common((evener_range){from, old}, (evener_range){to, new}).count);
        from += old;
        to += new;
    }
    return most;
}

/* Past the largest move yet timed, the cost may be all fixed or all in proportion: this takes the geometric mean. */
static evener_status move_cost(const evener_balance *balance, int64_t traffic, double *seconds, evener_error *error)
{
    evener_curve *curve;

    *seconds = balance->unit_seconds * (double)traffic;
    if (!balance->costs.count)
        return EVENER_OK;
    evener_status status = evener_curve_fit(&balance->costs, EVENER_FIT_LINEAR, &curve, error);
    if (status)
        return status;
    double known = (double)evener_min(traffic, balance->costs.points[balance->costs.count - 1].d);
    *seconds = evener_curve_time(curve, known) * sqrt((double)traffic / known);
    evener_curve_free(curve);
    return EVENER_OK;
}

/* The iterations in which a move can pay. A job of unknown length is taken to last as long again as it has been still.
 */
static int64_t horizon(const evener_balance *balance)
{
    if (balance->iterations >= balance->steps)
        return balance->iterations - balance->steps;
    return evener_max(HORIZON, balance->steps - balance->last_move);
}

/* The least change that noise does not explain; INFINITY while a device's time at a new share is in doubt. */
static double least_change(const evener_balance *balance)
{
    double uncertainty = 0, busy = 0;

    for (size_t i = 0; i < balance->devices; i++) {
        const evener_history *history = &balance->histories[i];
        if (!balance->shares[i])
            continue;
        if (!history->samples)
            return INFINITY;
        uncertainty += history->noise / sqrt(fmin((double)history->samples, EVENER_WINDOW));
        busy++;
    }
    if (busy == 0)
        return INFINITY;

    /* A large move is expected to need a correction, so less evidence is asked for one. */
    int64_t still = balance->steps - balance->last_move;
    double errors = balance->last_change > 2 * CLEAR_CHANGE && still <= 3 ? 2.5 : 5;
    double noise = fmin(errors * uncertainty / busy, SURE_CHANGE);
    return fmax(fmax(balance->tolerance, noise), still == 1 ? CLEAR_CHANGE : 0);
}

static void accept_proposal(evener_balance *balance, double change)
{
    balance->traffic = proposed_traffic(balance);
    memcpy(balance->shares, balance->proposal, balance->devices * sizeof *balance->shares);
    balance->last_move = balance->steps;
    balance->last_change = change;
}

/* The other devices give up work in proportion to what they have. */
static void propose_share(evener_balance *balance, size_t device, int64_t share)
{
    int64_t wanted = share - balance->shares[device], left = -balance->shares[device];

    for (size_t i = 0; i < balance->devices; i++)
        left += balance->shares[i];
    for (size_t i = 0; i < balance->devices; i++) {
        const int64_t own = i == device ? 0 : balance->shares[i], given = own ? (wanted * own + left / 2) / left : 0;
        balance->proposal[i] = i == device ? share : own - given;
        wanted -= given;
        left -= own;
    }
}

/* A bad spell leaves times that keep work from a device, which then never shows that it has recovered. So a device
 * that waits for the others is given the size that stops it, once the job has run long enough to afford that iteration
 * and two moves. The wait doubles whenever the old time proves true. */
static evener_status retest(evener_balance *balance, double longest, evener_error *error)
{
    for (size_t i = 0; i < balance->devices; i++) {
        evener_history *history = &balance->histories[i];
        const int64_t share = balance->shares[i], barrier = evener_history_barrier(history, share);
        const bool early = evener_curve_time(balance->curves[i], (double)share) < (1 - CLEAR_CHANGE) * longest;
        double move;

        history->held = barrier && barrier <= balance->limits[i] && early ? history->held + 1 : 0;
        if ((double)history->held < ldexp(HORIZON, history->retests))
            continue;
        propose_share(balance, i, barrier);

        const evener_status status = move_cost(balance, proposed_traffic(balance), &move, error);
        if (status)
            return status;

        const double delay = fmax(evener_curve_time(balance->curves[i], (double)barrier) - longest, 0);
        const double wait = ldexp((delay + 2 * move) / (RETESTING * longest), history->retests);
        if (wait <= (double)history->held &&
            (balance->iterations < balance->steps || wait < (double)horizon(balance))) {
            memcpy(balance->before, balance->shares, balance->devices * sizeof *balance->shares);
            balance->retested = history;
            evener_history_retest(history);
            accept_proposal(balance, 0);
            break;
        }
    }
    return EVENER_OK;
}

/* Goes back to the shares from before a retest, if there was one and it changed nothing. */
static bool undo_retest(evener_balance *balance)
{
    const bool in_vain = balance->retested && balance->retested->retests > 0;

    balance->retested = NULL;
    if (in_vain) {
        memcpy(balance->proposal, balance->before, balance->devices * sizeof *balance->shares);
        accept_proposal(balance, 0);
    }
    return in_vain;
}

evener_status evener_balance_step(evener_balance *balance, const double times[], evener_error *error)
{
    evener_prospect prospect;
    double cost = INFINITY;

    balance->steps++;
    for (size_t i = 0; i < balance->devices; i++)
        if (balance->shares[i])
            evener_history_watch(&balance->histories[i], balance->shares[i], fmax(times[i], EVENER_SHORTEST));

    double least = least_change(balance);
    if (isinf(least) || undo_retest(balance))
        return EVENER_OK;
    evener_status status = evener_balance_propose(balance, &prospect, error);
    if (status || (prospect.change > least && (status = move_cost(balance, proposed_traffic(balance), &cost, error))))
        return status;
    if (prospect.gain * (double)horizon(balance) <= cost)
        return retest(balance, prospect.longest, error);
    accept_proposal(balance, prospect.change);
    return EVENER_OK;
}

evener_status evener_balance_moved(evener_balance *balance, double seconds, evener_error *error)
{
    evener_point cost = {.d = balance->traffic, .time = seconds};

    return cost.d > 0 && seconds > 0 ? evener_model_add(&balance->costs, cost, error) : EVENER_OK;
}
