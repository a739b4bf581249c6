#include "planner/pose.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "model/curve.h"
#include "partition/algorithm.h"

/* The routine's price of squares whose sides grow by a twelfth, against their area in elements. */
static evener_status tabulate(const evener_request *request, size_t kind, evener_curve **curve, evener_error *error)
{
    evener_model squares = {0};
    evener_status status = EVENER_OK;

    for (int64_t side = request->side; side > 0 && !status; side -= side / 12 + 1) {
        evener_point point = {.d = side * side};
        if (!(status = evener_request_price(request, kind, side, side, request->side, &point.time, error)))
            status = evener_model_add(&squares, point, error);
    }
    if (!status)
        status = evener_curve_fit(&squares, EVENER_FIT_LINEAR, curve, error);
    evener_model_free(&squares);
    return status;
}

/* The problem's units in one of the models'. */
static double scale_of(const evener_request *request, int64_t units)
{
    return request->side ? (double)units * (double)(request->k * request->k) / (double)(request->side * request->side)
                         : 1;
}

static evener_status make_curves(const evener_request *request, double scale, evener_posed *posed, evener_error *error)
{
    const evener_fleet *fleet = request->fleet;
    evener_status status = EVENER_OK;

    if (!(posed->own = evener_take(&posed->pool, fleet->kind_count, evener_curve *)))
        return evener_no_memory(error);
    posed->own_count = fleet->kind_count;
    for (size_t kind = 0; kind < fleet->kind_count && !status; kind++) {
        evener_curve *priced = NULL;
        if (!evener_request_predicts(request))
            status = evener_curve_scale(fleet->kinds[kind].curve, scale, &posed->own[kind], error);
        else if (!(status = tabulate(request, kind, &priced, error)))
            status = evener_curve_scale(priced, scale / (double)(request->k * request->k), &posed->own[kind], error);
        evener_curve_free(priced);
    }
    return status;
}

/* A model's numbers were checked when it was read. */
static double fact_of(const evener_fleet *fleet, size_t device, const char *key, double otherwise)
{
    evener_error ignored;

    evener_facts_real(&evener_kind_of(fleet, device)->model.facts, key, &otherwise, &ignored);
    return otherwise;
}

static int64_t whole_units(double units, const evener_problem *problem)
{
    return (int64_t)fmin(units, (double)problem->units);
}

/* The problem's nodes are the fleet's hosts, since those own the memory. */
static evener_status limit_hosts(const evener_fleet *fleet, double scale, evener_posed *posed, evener_error *error)
{
    evener_problem *problem = &posed->problem;
    size_t *host_of = evener_take(&posed->pool, fleet->count, size_t);
    int64_t *limits = evener_take(&posed->pool, fleet->host_count, int64_t);

    problem->nodes = fleet->host_count;
    problem->node_of = host_of;
    problem->node_limits = limits;
    if (!host_of || !limits)
        return evener_no_memory(error);
    for (size_t host = 0; host < fleet->host_count; host++)
        limits[host] = problem->units;
    for (size_t i = 0; i < fleet->count; i++) {
        size_t host = host_of[i] = fleet->nodes[fleet->devices[i].node].host;
        double bytes = fact_of(fleet, i, "unit-bytes", 0), memory = fleet->hosts[host].memory;
        if (bytes > 0 && memory > 0)
            limits[host] = evener_min(limits[host], whole_units(memory * scale / bytes, problem));
    }
    return EVENER_OK;
}

static evener_status check_room(const evener_fleet *fleet, double scale, const evener_problem *problem,
                                evener_error *error)
{
    int64_t *per_node = calloc(problem->nodes + 1, sizeof *per_node);

    if (!per_node)
        return evener_no_memory(error);
    int64_t held = evener_capacity(problem, problem->limits, per_node);
    double bytes = fact_of(fleet, 0, "unit-bytes", 0) / scale;
    free(per_node);
    if (held == problem->units)
        return EVENER_OK;

    evener_describe(error, "%" PRId64 " units do not fit in memory, which holds %" PRId64, problem->units, held);
    if (bytes > 0)
        evener_describe(error, "%s: %s are needed, and there is room for %s", error->message,
                        evener_bytes_label(bytes * (double)problem->units).text,
                        evener_bytes_label(bytes * (double)held).text);
    return EVENER_NO_ROOM;
}

evener_status evener_pose(const evener_request *request, int64_t units, evener_posed *posed, evener_error *error)
{
    const evener_fleet *fleet = request->fleet;
    evener_pool pool = {0};
    const evener_curve **curves = evener_take(&pool, fleet->count, const evener_curve *);
    int64_t *limits = evener_take(&pool, fleet->count, int64_t);
    double scale = scale_of(request, units);
    evener_status status = evener_pool_check(&pool, error);

    *posed = (evener_posed){.problem = {.units = units, .devices = fleet->count, .curves = curves, .limits = limits},
                            .pool = pool};
    for (size_t i = 0; i < fleet->count && !status; i++)
        limits[i] = whole_units(fact_of(fleet, i, "limit", INFINITY) * scale, &posed->problem);
    if (!status && fleet->run_count)
        status = limit_hosts(fleet, scale, posed, error);
    return status ? status : check_room(fleet, scale, &posed->problem, error);
}

evener_status evener_pose_curves(const evener_request *request, evener_posed *posed, evener_error *error)
{
    const evener_fleet *fleet = request->fleet;
    const evener_curve **curves = (const evener_curve **)posed->problem.curves;
    evener_status status =
        request->side ? make_curves(request, scale_of(request, posed->problem.units), posed, error) : EVENER_OK;

    if (status)
        return status;
    for (size_t i = 0; i < fleet->count; i++)
        curves[i] = posed->own ? posed->own[fleet->devices[i].kind] : evener_kind_of(fleet, i)->curve;
    return EVENER_OK;
}

void evener_posed_free(evener_posed *posed)
{
    for (size_t i = 0; i < posed->own_count; i++)
        evener_curve_free(posed->own[i]);
    evener_pool_free(&posed->pool);
    *posed = (evener_posed){0};
}
