/* A request as a problem for the algorithms: curves, and the limits that memory sets. */
#include "planner/private.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "model/curve.h"
#include "partition/algorithm.h"

/* The routine's predicted times of squares whose sides grow by a twelfth, against their area in elements. */
static evener_status tabulate(const evener_request *request, size_t kind, evener_curve **curve, evener_error *error)
{
    evener_model squares = {0};
    evener_status status = EVENER_OK;

    for (int64_t side = request->side; side > 0 && !status; side -= side / 12 + 1) {
        evener_point point = {.d = side * side};
        if (!(status = evener_request_time(request, kind, side, side, request->side, &point.time, error)))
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

static evener_status make_curves(const evener_request *request, double scale, evener_built_problem *built,
                                 evener_error *error)
{
    const evener_cluster *cluster = request->cluster;
    evener_status status = EVENER_OK;

    if (!(built->own = evener_take(&built->pool, cluster->kind_count, evener_curve *)))
        return evener_no_memory(error);
    built->own_count = cluster->kind_count;
    for (size_t kind = 0; kind < cluster->kind_count && !status; kind++) {
        evener_curve *predicted = NULL;
        if (!evener_request_predicts(request))
            status = evener_curve_scale(cluster->kinds[kind].curve, scale, &built->own[kind], error);
        else if (!(status = tabulate(request, kind, &predicted, error)))
            status = evener_curve_scale(predicted, scale / (double)(request->k * request->k), &built->own[kind], error);
        evener_curve_free(predicted);
    }
    return status;
}

/* A model's numbers were checked when it was read. */
static double fact_of(const evener_cluster *cluster, size_t device, const char *key, double otherwise)
{
    evener_error ignored;

    evener_facts_real(&evener_kind_of(cluster, device)->model.facts, key, &otherwise, &ignored);
    return otherwise;
}

static int64_t whole_units(double units, const evener_problem *problem)
{
    return (int64_t)fmin(units, (double)problem->units);
}

/* The problem's nodes are the cluster's hosts, since those own the memory. */
static evener_status limit_hosts(const evener_cluster *cluster, double scale, evener_built_problem *built,
                                 evener_error *error)
{
    evener_problem *problem = &built->problem;
    size_t *host_of = evener_take(&built->pool, cluster->count, size_t);
    int64_t *limits = evener_take(&built->pool, cluster->host_count, int64_t);

    problem->nodes = cluster->host_count;
    problem->node_of = host_of;
    problem->node_limits = limits;
    if (!host_of || !limits)
        return evener_no_memory(error);
    for (size_t host = 0; host < cluster->host_count; host++)
        limits[host] = problem->units;
    for (size_t i = 0; i < cluster->count; i++) {
        size_t host = host_of[i] = cluster->nodes[cluster->devices[i].node].host;
        double bytes = fact_of(cluster, i, "unit-bytes", 0), memory = cluster->hosts[host].memory;
        if (bytes > 0 && memory > 0)
            limits[host] = evener_min(limits[host], whole_units(memory * scale / bytes, problem));
    }
    return EVENER_OK;
}

static evener_status check_room(const evener_cluster *cluster, double scale, const evener_problem *problem,
                                evener_error *error)
{
    int64_t *per_node = calloc(problem->nodes + 1, sizeof *per_node);

    if (!per_node)
        return evener_no_memory(error);
    int64_t held = evener_capacity(problem, problem->limits, per_node);
    double bytes = fact_of(cluster, 0, "unit-bytes", 0) / scale;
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

evener_status evener_problem_build(const evener_request *request, int64_t units, evener_built_problem *built,
                                   evener_error *error)
{
    const evener_cluster *cluster = request->cluster;
    evener_pool pool = {0};
    const evener_curve **curves = evener_take(&pool, cluster->count, const evener_curve *);
    int64_t *limits = evener_take(&pool, cluster->count, int64_t);
    double scale = scale_of(request, units);
    evener_status status = evener_pool_check(&pool, error);

    *built = (evener_built_problem){
        .problem = {.units = units, .devices = cluster->count, .curves = curves, .limits = limits}, .pool = pool};
    for (size_t i = 0; i < cluster->count && !status; i++)
        limits[i] = whole_units(fact_of(cluster, i, "limit", INFINITY) * scale, &built->problem);
    if (!status && cluster->run_count)
        status = limit_hosts(cluster, scale, built, error);
    return status ? status : check_room(cluster, scale, &built->problem, error);
}

evener_status evener_problem_add_curves(const evener_request *request, evener_built_problem *built, evener_error *error)
{
    const evener_cluster *cluster = request->cluster;
    const evener_curve **curves = (const evener_curve **)built->problem.curves;
    evener_status status =
        request->side ? make_curves(request, scale_of(request, built->problem.units), built, error) : EVENER_OK;

    if (status)
        return status;
    for (size_t i = 0; i < cluster->count; i++)
        curves[i] = built->own ? built->own[cluster->devices[i].kind] : evener_kind_of(cluster, i)->curve;
    return EVENER_OK;
}

void evener_problem_free(evener_built_problem *built)
{
    for (size_t i = 0; i < built->own_count; i++)
        evener_curve_free(built->own[i]);
    evener_pool_free(&built->pool);
    *built = (evener_built_problem){0};
}
