#include "planner/traffic.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "partition/algorithm.h"
#include "planner/private.h"

/* Page tables and the libraries' buffers take the rest. */
#define USABLE_MEMORY 0.97
/* Bytes/s at which a core packs, moves or unpacks messages, when it could have been multiplying. */
#define CORE_COPY_RATE 4e9
/* The buffers of a node that has a few neighbours. */
#define MESSAGE_BYTES 32e6

typedef struct {
    const evener_request *request;
    double element_bytes;
    evener_region *regions;
    size_t node_count;
    evener_simulated_node *nodes;
} network;

/* How many nodes need each row, or column, as a running sum up to each edge of their index sets. */
typedef struct {
    size_t count;
    evener_ranked *edges; /* the index is 1 where a range starts and 0 where it ends; then the number of ranges */
    double *sums;
} demand;

static void sum_demand(const network *net, bool rows, demand *d)
{
    d->count = 0;
    for (size_t node = 0; node < net->request->cluster->node_count; node++) {
        const evener_index_set *set = rows ? &net->regions[node].rows : &net->regions[node].columns;
        for (size_t i = 0; i < set->count; i++) {
            d->edges[d->count++] = (evener_ranked){(double)set->ranges[i].first, 1};
            d->edges[d->count++] = (evener_ranked){(double)evener_range_end(set->ranges[i]), 0};
        }
    }
    evener_rank(d->edges, d->count);
    for (size_t i = 1; i < d->count; i++) {
        const evener_ranked before = d->edges[i - 1];
        d->sums[i] = d->sums[i - 1] + (double)before.index * (d->edges[i].key - before.key);
        d->edges[i].index = d->edges[i].index ? before.index + 1 : before.index - 1;
    }
}

static double demand_before(const demand *d, int64_t place)
{
    size_t low = 0;

    for (size_t high = d->count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        if (d->edges[middle].key <= (double)place)
            low = middle;
        else
            high = middle;
    }
    return d->sums[low] + (double)d->edges[low].index * ((double)place - d->edges[low].key);
}

/* An element of A goes to every other node that touches its row, and one of B to those that touch its column. */
static void count_sent(const network *net, bool rows, demand *d, evener_node_cost costs[])
{
    sum_demand(net, rows, d);
    for (size_t node = 0; node < net->request->cluster->node_count; node++)
        for (size_t i = 0; i < net->regions[node].count; i++) {
            evener_block block = net->regions[node].blocks[i];
            evener_range along = rows ? block.rows : block.columns, across = rows ? block.columns : block.rows;
            double wanted = demand_before(d, evener_range_end(along)) - demand_before(d, along.first);
            costs[node].sent += (wanted - (double)along.count) * (double)across.count * net->element_bytes;
        }
}

static evener_status add_node(network *net, size_t node, const evener_zone *zone, evener_node_cost *cost,
                              evener_error *error)
{
    const evener_request *request = net->request;
    const evener_cluster_node *own = &request->cluster->nodes[node];
    evener_region *region = &net->regions[node];
    evener_simulated_node *simulated = &net->nodes[net->node_count++];
    evener_node memory = {
        .type = request->type, .region = region, .steps = &simulated->stretches.first, .workers = own->count};
    evener_status status = EVENER_OK;
    bool has_gpu = false;

    *simulated = (evener_simulated_node){node, region, cost, .timeline = {own->link, .buffers = EVENER_NODE_RING}};
    for (size_t i = 0; i < own->count; i++) {
        const evener_kind *kind = evener_kind_of(request->cluster, own->devices[i]);
        has_gpu |= kind->is_gpu;
        simulated->copy_rate += kind->threads * CORE_COPY_RATE;
    }
    if (has_gpu || !evener_request_predicts(request) || simulated->copy_rate == 0)
        simulated->copy_rate = INFINITY;
    for (const evener_block *r = zone->pieces; r < zone->pieces + zone->count && !status; r++)
        status = evener_region_add(region, *r, error);
    if (status || (status = evener_region_finish(region, error)) ||
        (status = evener_stretches_make(region, request->side, request->type, has_gpu, &simulated->stretches, error)))
        return status;
    evener_node_lay_out(&memory);
    cost->memory = memory.bytes / USABLE_MEMORY;
    cost->received = evener_region_needs(region, request->side) * net->element_bytes;
    cost->steps = simulated->stretches.step_count;
    cost->exceeds_buffer_limit = evener_region_buffer_limit(region, request->type) <
                                 EVENER_NODE_RING * (double)memory.slot * net->element_bytes + MESSAGE_BYTES;
    return EVENER_OK;
}

evener_status evener_traffic_cost(const evener_request *request, const evener_zone zones[], evener_step_timer timer,
                                  evener_node_cost costs[], evener_error *error)
{
    size_t count = request->cluster->node_count, edges = 2 * count * sizeof zones->pieces / sizeof *zones->pieces;
    evener_pool pool = {0};
    network net = {request, (double)evener_element_bytes(request->type), evener_take(&pool, count, evener_region),
                   .nodes = evener_take(&pool, count, evener_simulated_node)};
    demand d = {.edges = evener_take(&pool, edges, evener_ranked), .sums = evener_take(&pool, edges, double)};
    evener_status status = evener_pool_check(&pool, error);

    memset(costs, 0, count * sizeof *costs);
    for (size_t node = 0; node < count && !status; node++)
        status = zones[node].count ? add_node(&net, node, &zones[node], &costs[node], error) : EVENER_OK;
    if (!status) {
        count_sent(&net, true, &d, costs);
        count_sent(&net, false, &d, costs);
        evener_simulate_steps(net.nodes, net.node_count, net.element_bytes, timer);
    }
    for (size_t i = 0; i < net.node_count; i++)
        evener_stretches_free(&net.nodes[i].stretches);
    for (size_t node = 0; node < count && net.regions; node++)
        evener_region_free(&net.regions[node]);
    evener_pool_free(&pool);
    return status;
}

double evener_fullest_host(const evener_cluster *cluster, const evener_node_cost costs[], double needs[], size_t *host)
{
    double fullest = 0;

    memset(needs, 0, cluster->host_count * sizeof *needs);
    for (size_t node = 0; node < cluster->node_count; node++)
        needs[cluster->nodes[node].host] += costs[node].memory;
    *host = 0;
    for (size_t i = 0; i < cluster->host_count; i++)
        if (cluster->hosts[i].memory > 0 && needs[i] / cluster->hosts[i].memory > fullest) {
            *host = i;
            fullest = needs[i] / cluster->hosts[i].memory;
        }
    return fullest;
}
