#include "planner/plan.h"

#include <math.h>

#include "planner/private.h"

/* Times within TIE are a tie, which goes to the plainer layout. If the traffic differs by more than MORE_TRAFFIC, the
 * lighter one gets the tie, and the heavier must win clearly: a network is predicted less well than a device. */
#define TIE 0.005
#define MORE_TRAFFIC 1.05

typedef struct {
    evener_predictor predictor;
    const evener_cluster *cluster;
    evener_cut cut;
    double *shares, *areas, *needs; /* for each device, node and host */
    evener_layout_plan trial, *best;
} planner;

void evener_layout_plan_free(evener_layout_plan *plan)
{
    evener_pool_free(&plan->pool);
    *plan = (evener_layout_plan){0};
}

static double no_time(void *context, size_t node, evener_step step, size_t count)
{
    (void)context, (void)node, (void)step, (void)count;
    return 0;
}

static double time_step(void *context, size_t node, evener_step step, size_t count)
{
    planner *p = context;
    const evener_cluster_node *own = &p->cluster->nodes[node];
    double longest = 0;

    for (const size_t *device = own->devices; device < own->devices + own->count; device++) {
        const evener_zone *part = &p->trial.parts[*device];
        double seconds = 0;
        for (const evener_block *r = part->pieces; r < part->pieces + part->count; r++)
            seconds += evener_predict_rectangle(&p->predictor, p->cluster->devices[*device].kind, r->columns.count,
                                                r->rows.count, step);
        p->trial.times[*device] += seconds * (double)count;
        longest = fmax(longest, seconds);
    }
    return longest;
}

/* A node's busiest device ends with it, and the others as much earlier as they have less to do. */
static void add_waits(planner *p, size_t node)
{
    const evener_cluster_node *own = &p->cluster->nodes[node];
    evener_layout_plan *plan = &p->trial;
    double busiest = 0;

    for (size_t i = 0; i < own->count; i++)
        busiest = fmax(busiest, plan->times[own->devices[i]]);
    for (size_t i = 0; i < own->count; i++)
        if (plan->parts[own->devices[i]].count)
            plan->times[own->devices[i]] += plan->costs[node].time - busiest;
    plan->time = fmax(plan->time, plan->costs[node].time);
    plan->bytes += plan->costs[node].received;
}

static evener_status make_trial(planner *p, const evener_scheme *scheme, evener_error *error)
{
    const evener_request *request = p->predictor.request;
    size_t nodes = p->cluster->node_count;
    evener_layout_plan *plan = &p->trial;
    evener_status status;

    evener_layout_plan_free(plan);
    plan->scheme = scheme;
    plan->zones = evener_take(&plan->pool, nodes, evener_zone);
    plan->costs = evener_take(&plan->pool, nodes, evener_node_cost);
    plan->parts = evener_take(&plan->pool, p->cluster->count, evener_zone);
    plan->times = evener_take(&plan->pool, p->cluster->count, double);
    if ((status = evener_pool_check(&plan->pool, error)) ||
        (status = evener_zones_draw(scheme, p->areas, nodes, request->side, plan->zones, error)) ||
        (status = evener_traffic_cost(request, plan->zones, (evener_step_timer){no_time, NULL, 1}, plan->costs, error)))
        return status;

    p->cut.parts = plan->parts;
    p->cut.idled = 0;
    if ((status = evener_cut_zones(&p->cut, plan->zones, plan->costs)) ||
        (status = evener_traffic_cost(request, plan->zones, (evener_step_timer){time_step, p, 1}, plan->costs, error)))
        return status;
    for (size_t node = 0; node < nodes; node++)
        add_waits(p, node);
    plan->idled = p->cut.idled;
    plan->fullness = evener_fullest_host(p->cluster, plan->costs, p->needs, &plan->fullest);
    plan->needs = p->needs[plan->fullest];
    return p->predictor.status;
}

/* Keeps the trial if it fits better, or else if its time is within this factor of the best's. */
static void keep_within(planner *p, double factor)
{
    const evener_layout_plan best = *p->best;
    bool both_fit = p->trial.fullness <= 1 && best.fullness <= 1;

    if (!best.scheme || (both_fit ? p->trial.time <= factor * best.time : p->trial.fullness < best.fullness)) {
        *p->best = p->trial;
        p->trial = best;
    }
}

static double allowance(double bytes, double plainer_bytes)
{
    if (bytes * MORE_TRAFFIC < plainer_bytes)
        return 1 + TIE;
    return bytes > MORE_TRAFFIC * plainer_bytes && plainer_bytes > 0 ? 1 - EVENER_LEAST_GAIN : 1 - TIE;
}

static bool exceeds_buffer_limit(const planner *p)
{
    for (size_t node = 0; node < p->cluster->node_count; node++)
        if (p->trial.costs[node].exceeds_buffer_limit)
            return true;
    return false;
}

static double sum_for_node(const planner *p, size_t node, const double values[])
{
    double sum = 0;

    for (size_t i = 0; i < p->cluster->nodes[node].count; i++)
        sum += values[p->cluster->nodes[node].devices[i]];
    return sum;
}

static bool holds_everything(const planner *p, const evener_cluster_node *node)
{
    const evener_request *request = p->predictor.request;
    double whole = (double)(request->side * request->side), memory = p->cluster->hosts[node->host].memory, room = 0;

    for (size_t i = 0; i < node->count; i++)
        room += (double)p->cut.limits[node->devices[i]];
    return room >= whole && (memory == 0 || 3 * whole * (double)evener_element_bytes(request->type) <= memory);
}

static evener_status try_alone(planner *p, size_t chosen, evener_error *error)
{
    const evener_request *request = p->predictor.request;
    double seconds = (double)(request->side * request->side) / sum_for_node(p, chosen, p->shares);

    /* A device is faster on more work, but not by this much. */
    if (p->best->fullness <= 1 && seconds > 4 * p->best->time)
        return EVENER_OK;
    for (size_t node = 0; node < p->cluster->node_count; node++)
        p->areas[node] = node == chosen;
    evener_status status = make_trial(p, request->scheme ? request->scheme : evener_schemes[0], error);
    if (!status)
        keep_within(p, evener_request_predicts(request) && p->best->bytes > 0 ? 1 / (1 - EVENER_LEAST_GAIN) : 1);
    return status;
}

/* The fastest node, and the one with the fastest device, of those that could hold everything. */
static evener_status try_single_nodes(planner *p, evener_error *error)
{
    size_t by_sum = 0, by_device = 0;
    double greatest_sum = 0, fastest = 0;

    for (size_t node = 0; node < p->cluster->node_count; node++) {
        const evener_cluster_node *own = &p->cluster->nodes[node];
        if (!holds_everything(p, own))
            continue;
        double sum = sum_for_node(p, node, p->shares);
        by_sum = sum > greatest_sum ? node : by_sum;
        greatest_sum = fmax(greatest_sum, sum);
        for (size_t i = 0; i < own->count; i++) {
            by_device = p->shares[own->devices[i]] > fastest ? node : by_device;
            fastest = fmax(fastest, p->shares[own->devices[i]]);
        }
    }
    evener_status status = fastest > 0 ? try_alone(p, by_sum, error) : EVENER_OK;
    return status || by_device == by_sum ? status : try_alone(p, by_device, error);
}

/* A corner is no use unless one node has much of the work, and with one node all layouts are the same. */
static bool is_worth_trying(const planner *p, const evener_scheme *scheme)
{
    double total = 0, largest = 0;

    if (p->predictor.request->scheme)
        return scheme == p->predictor.request->scheme;
    for (size_t node = 0; node < p->cluster->node_count; node++) {
        total += sum_for_node(p, node, p->shares);
        largest = fmax(largest, sum_for_node(p, node, p->shares));
    }
    return scheme == evener_schemes[0] || (largest < total && (scheme != &evener_square_corner || largest > total / 8));
}

static evener_status choose(planner *p, const int64_t shares[], evener_error *error)
{
    evener_status status = shares ? EVENER_OK : evener_guess_speeds(&p->predictor, p->cut.limits, p->shares);
    double estimate = 0, least = INFINITY;

    for (size_t i = 0; i < p->cluster->count && shares; i++)
        p->shares[i] = (double)shares[i];
    for (size_t node = 0; node < p->cluster->node_count; node++)
        p->areas[node] = sum_for_node(p, node, p->shares);
    for (size_t i = 0; i < EVENER_SCHEMES && !status; i++) {
        if (!is_worth_trying(p, evener_schemes[i]))
            continue;
        if (!shares) {
            status =
                evener_share_nodes(&p->predictor, p->cut.limits, p->shares, evener_schemes[i], p->areas, &estimate);
            if (p->cluster->node_count > EVENER_FEW_NODES && estimate > (1 - TIE) * least)
                continue;
            least = estimate;
        }
        if (!status && !(status = make_trial(p, evener_schemes[i], error)))
            keep_within(p, exceeds_buffer_limit(p) ? 0 : allowance(p->trial.bytes, p->best->bytes));
    }
    return status || shares ? status : try_single_nodes(p, error);
}

evener_status evener_plan_layout(const evener_request *request, const int64_t limits[], const int64_t shares[],
                                 bool by_cost, evener_layout_plan *plan, evener_error *error)
{
    const evener_cluster *cluster = request->cluster;
    evener_pool pool = {0};
    planner p = {.predictor = evener_predictor_take(&pool, request, error),
                 .cluster = cluster,
                 .shares = evener_take(&pool, cluster->count, double),
                 .areas = evener_take(&pool, cluster->node_count, double),
                 .needs = evener_take(&pool, cluster->host_count, double),
                 .best = plan};
    evener_status status = evener_pool_check(&pool, error);

    *plan = (evener_layout_plan){0};
    p.cut = (evener_cut){&p.predictor, p.shares, limits, .by_cost = by_cost};
    if (!status)
        status = choose(&p, shares, error);
    evener_layout_plan_free(&p.trial);
    evener_pool_free(&pool);
    return status;
}
