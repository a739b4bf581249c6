/* The strongest devices fill the smaller piece of an L. The larger piece then evens out the times. */
#include "planner/private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/number.h"
#include "partition/algorithm.h"
#include "partition/layout.h"

/* Each kind takes up to a second to search with exact predictions. Past this many, the search interpolates them. */
enum { FEW_GPU_KINDS = 8 };

/* The lists have an entry for each device of the node. */
typedef struct {
    evener_cut *cut;
    const evener_cluster_node *node;
    size_t steps, gpu_kinds;
    double *wanted, *shares, *busy; /* in elements, still and in the piece at hand; seconds on the other piece */
    double *element_seconds;        /* a GPU's seconds for an element, once known */
    evener_zone *zones;
    int64_t *limits;
    size_t *kinds;
    evener_ranked *order;
    evener_block *rectangles;
} cutter;

/* In a cluster, a GPU's time is predicted once, near the size that it will get: there may be a thousand. */
static double cost(void *context, size_t member, int64_t width, int64_t height)
{
    cutter *c = context;
    evener_predictor *predictor = c->cut->predictor;
    evener_step mean = {predictor->request->side / (int64_t)c->steps, c->steps > 1};

    if (c->element_seconds[member] > 0)
        return c->busy[member] + c->element_seconds[member] * (double)(width * height);
    if (c->gpu_kinds > FEW_GPU_KINDS)
        return c->busy[member] +
               (double)c->steps * evener_predict_part(predictor, c->kinds[member],
                                                      &(evener_zone){1, {evener_block_of(height, width)}}, 1, mean);
    return c->busy[member] +
           (double)c->steps * evener_predict_rectangle(predictor, c->kinds[member], width, height, mean);
}

static double seconds_per_element(cutter *c, size_t member, const evener_zone *zone)
{
    evener_step mean = {c->cut->predictor->request->side / (int64_t)c->steps, true};
    double part = c->wanted[member] / (double)evener_zone_area(zone);

    return (double)c->steps * evener_predict_part(c->cut->predictor, c->kinds[member], zone, part, mean) /
           c->wanted[member];
}

/* For devices that are alike and take over each other's work, a search would gain nothing. */
static evener_status fill_evenly(cutter *c, const evener_zone *zone)
{
    evener_status status = EVENER_OK;

    for (size_t piece = zone->count; piece-- > 0 && !status;) {
        double area = (double)evener_block_area(zone->pieces[piece]), left = area;
        for (size_t i = 0; i < c->node->count; i++) {
            double taken = fmin(c->wanted[i], left);
            left -= taken;
            c->wanted[i] -= taken;
            c->shares[i] = taken / area;
        }
        status =
            evener_zones_in_columns(c->shares, c->node->count, zone->pieces[piece], c->zones, c->cut->predictor->error);
    }
    return status;
}

static evener_status fill_piece(cutter *c, evener_block piece, const double shares[], bool by_cost)
{
    evener_predictor *predictor = c->cut->predictor;
    evener_layout layout = {.width = piece.columns.count,
                            .height = piece.rows.count,
                            .devices = c->node->count,
                            .shares = shares,
                            .limits = c->limits,
                            .cost = by_cost ? cost : NULL,
                            .context = c,

                            .least_fraction = evener_request_predicts(predictor->request) ? EVENER_LEAST_FRACTION : 0,
                            .least_seconds = EVENER_LEAST_SECONDS};
    size_t idled;
    evener_status status = evener_lay_out(&layout, c->rectangles, &idled, predictor->error);

    c->cut->idled += idled;
    for (size_t i = 0; i < c->node->count && !status; i++) {
        evener_block r = c->rectangles[i];
        r.rows.first += piece.rows.first;
        r.columns.first += piece.columns.first;
        evener_zone_add(&c->zones[i], r);
    }
    return status ? status : predictor->status;
}

static evener_status fill_smaller_piece(cutter *c, evener_block piece)
{
    double left = (double)evener_block_area(piece);

    for (size_t i = 0; i < c->node->count; i++)
        c->order[i] = (evener_ranked){-c->wanted[i], i};
    evener_rank(c->order, c->node->count);
    for (const evener_ranked *next = c->order; next < c->order + c->node->count; next++) {
        c->shares[next->index] = fmin(c->wanted[next->index], left);
        left -= c->shares[next->index];
    }

    evener_status status = fill_piece(c, piece, c->shares, false);
    for (size_t i = 0; i < c->node->count && !status; i++) {
        c->wanted[i] -= c->shares[i];
        c->limits[i] = evener_max(c->limits[i] - evener_block_area(c->rectangles[i]), 0);
        c->busy[i] = cost(c, i, c->rectangles[i].columns.count, c->rectangles[i].rows.count);
    }
    return status;
}

static evener_status fill_zone(cutter *c, const evener_zone *zone)
{
    const evener_request *request = c->cut->predictor->request;
    const size_t *devices = c->node->devices;
    bool in_cluster = c->steps > 1 && request->is_gemm, alike = true;
    double total = 0;

    for (size_t i = 0; i < c->node->count; i++) {
        total += c->cut->shares[devices[i]];
        c->limits[i] = c->cut->limits[devices[i]];
        c->kinds[i] = request->cluster->devices[devices[i]].kind;
        c->gpu_kinds += request->cluster->kinds[c->kinds[i]].is_gpu && (i == 0 || c->kinds[i] != c->kinds[i - 1]);
        alike &= c->kinds[i] == c->kinds[0] && c->limits[i] >= evener_zone_area(zone);
    }
    for (size_t i = 0; i < c->node->count; i++) {
        c->wanted[i] = c->cut->shares[devices[i]] / total * (double)evener_zone_area(zone);
        if (in_cluster && c->wanted[i] > 0 && evener_kind_of(request->cluster, devices[i])->is_gpu)
            c->element_seconds[i] = seconds_per_element(c, i, zone);
    }
    if (in_cluster && alike)
        return fill_evenly(c, zone);

    evener_status status = zone->count > 1 ? fill_smaller_piece(c, zone->pieces[1]) : EVENER_OK;
    return status ? status : fill_piece(c, zone->pieces[0], c->wanted, c->cut->by_cost);
}

static evener_status cut_zone(evener_cut *cut, size_t node, const evener_zone *zone, size_t steps)
{
    const evener_cluster_node *own = &cut->predictor->request->cluster->nodes[node];
    evener_pool pool = {0};
    cutter c = {.cut = cut,
                .node = own,
                .steps = steps,
                .wanted = evener_take(&pool, own->count, double),
                .shares = evener_take(&pool, own->count, double),
                .busy = evener_take(&pool, own->count, double),
                .element_seconds = evener_take(&pool, own->count, double),
                .zones = evener_take(&pool, own->count, evener_zone),
                .limits = evener_take(&pool, own->count, int64_t),
                .kinds = evener_take(&pool, own->count, size_t),
                .order = evener_take(&pool, own->count, evener_ranked),
                .rectangles = evener_take(&pool, own->count, evener_block)};
    evener_status status = evener_pool_check(&pool, cut->predictor->error);

    if (!status)
        status = fill_zone(&c, zone);
    for (size_t i = 0; i < own->count && !status; i++)
        cut->parts[own->devices[i]] = c.zones[i];
    evener_pool_free(&pool);
    return status;
}

/* Where a node's zone lies makes no difference to its cut. */
typedef struct {
    int64_t steps, sides[2][2];
} shape;

static shape shape_of(const evener_zone *zone, const evener_node_cost *cost)
{
    const evener_block *r = zone->pieces;

    return (shape){(int64_t)cost->steps,
                   {{r[0].rows.count, r[0].columns.count}, {r[1].rows.count, r[1].columns.count}}};
}

static bool have_same_devices(const evener_cut *cut, const evener_cluster_node *a, const evener_cluster_node *b)
{
    const evener_cluster_device *devices = cut->predictor->request->cluster->devices;
    bool same = a->count == b->count;

    for (size_t i = 0; i < a->count && same; i++) {
        const size_t x = a->devices[i], y = b->devices[i];
        same =
            devices[x].kind == devices[y].kind && cut->shares[x] == cut->shares[y] && cut->limits[x] == cut->limits[y];
    }
    return same;
}

static uint64_t hash_task(const evener_cut *cut, const evener_cluster_node *node, shape form)
{
    uint64_t hash = evener_hash(evener_node_hash(cut->predictor->request->cluster, node), &form, sizeof form);

    for (size_t i = 0; i < node->count; i++)
        hash = evener_hash(hash, &cut->shares[node->devices[i]], sizeof *cut->shares);
    return hash;
}

static void copy_cut(evener_cut *cut, const evener_zone zones[], size_t from, size_t to)
{
    const evener_cluster_node *nodes = cut->predictor->request->cluster->nodes;

    for (size_t i = 0; i < nodes[to].count; i++) {
        evener_zone *part = &cut->parts[nodes[to].devices[i]];
        *part = cut->parts[nodes[from].devices[i]];
        for (evener_block *r = part->pieces; r < part->pieces + part->count; r++) {
            const size_t piece = evener_block_area(evener_block_common(*r, zones[from].pieces[0])) == 0;
            r->rows.first += zones[to].pieces[piece].rows.first - zones[from].pieces[piece].rows.first;
            r->columns.first += zones[to].pieces[piece].columns.first - zones[from].pieces[piece].columns.first;
        }
    }
}

/* Sorting by a hash brings together the nodes that have the same cut, so that it is searched for once. */
evener_status evener_cut_zones(evener_cut *cut, const evener_zone zones[], const evener_node_cost costs[])
{
    const evener_cluster *cluster = cut->predictor->request->cluster;
    evener_ranked *order = calloc(cluster->node_count, sizeof *order);
    evener_status status = EVENER_OK;
    size_t count = 0;

    if (!order)
        return evener_no_memory(cut->predictor->error);
    for (size_t node = 0; node < cluster->node_count; node++)
        if (zones[node].count)
            order[count++] = (evener_ranked){
                (double)hash_task(cut, &cluster->nodes[node], shape_of(&zones[node], &costs[node])), node};
    evener_rank(order, count);
    for (size_t first = 0, end = 0; first < count && !status; first = end) {
        const size_t node = order[first].index, idled_before = cut->idled;
        const shape form = shape_of(&zones[node], &costs[node]);
        status = cut_zone(cut, node, &zones[node], costs[node].steps);
        for (end = first + 1; end < count && !status; end++) {
            const size_t other = order[end].index;
            const shape others = shape_of(&zones[other], &costs[other]);
            if (memcmp(&form, &others, sizeof form) != 0 ||
                !have_same_devices(cut, &cluster->nodes[node], &cluster->nodes[other]))
                break;
            copy_cut(cut, zones, node, other);
        }
        cut->idled += (cut->idled - idled_before) * (end - first - 1);
    }
    free(order);
    return status;
}
