/* Draws the zones, times them, and moves the areas towards equal times; then tries again without the lightest nodes.
 * A node is timed by its fastest device, on that device's part of the zone. */
#include "planner/private.h"

#include <math.h>

#include "base/array.h"
#include "base/number.h"
#include "partition/layout.h"
#include "partition/level.h"

enum { MOST_ROUNDS = 8, SLOW_SHIFTS = 6, MOST_SHIFTS = 16 };

/* The fraction of the time that is not worth more search. */
#define SLIGHT 0.003
/* Beside a node with this part of all the speed, the others plan to be early by this factor. That costs little, and
 * they do not hold it up when it runs faster than measured, as a cool GPU does. */
#define DOMINANT 0.8
#define HEADROOM 1.15
/* A link that is busy all the time holds nodes up for longer than predicted, so plans count on this part of it. */
#define LINK_PART 0.8

typedef struct {
    size_t first_alike;       /* nodes that are alike get equal areas, and stay or go together */
    size_t lead;              /* the kind of its fastest device */
    double part;              /* of the zone that this device has */
    double headroom, speed;   /* the second is the area that it would get with no network */
    double area, time, power; /* in the last trial; the area would grow as this power, 1 or 2, of the time */
    double best;              /* its area in the best trial with these nodes */
} member;

typedef struct {
    evener_predictor *predictor;
    const evener_cluster *cluster;
    const evener_scheme *scheme;
    member *members;
    double *areas, *needs; /* of the trial; for each host */
    evener_zone *zones;
    evener_node_cost *costs;
    evener_ranked *order;
    int64_t *shares, *limits, *host_limits;
    size_t *host_of;
    double best_score;
    bool waits; /* the slowest node of the best trial waits for the network */
} search;

static bool are_alike(const evener_cluster *cluster, const evener_cluster_node *a, const evener_cluster_node *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (cluster->devices[a->devices[i]].kind != cluster->devices[b->devices[i]].kind)
            return false;
    return a->count == b->count &&
           fmax(a->link.bandwidth, b->link.bandwidth) <= 1.5 * fmin(a->link.bandwidth, b->link.bandwidth);
}

/* Sorts the nodes by the hash of their devices. In each range of one hash, those that are the first of their like
 * gather at the start, so a node is compared with few others. */
static void find_alike(search *s)
{
    const evener_cluster_node *nodes = s->cluster->nodes;
    const size_t count = s->cluster->node_count;

    for (size_t node = 0; node < count; node++)
        s->order[node] = (evener_ranked){(double)evener_node_hash(s->cluster, &nodes[node]), node};
    evener_rank(s->order, count);
    for (size_t i = 0, start = 0, end = 0; i < count; i++) {
        const size_t node = s->order[i].index;
        if (s->order[i].key != s->order[start].key)
            start = end = i;
        size_t first = start;
        while (first < end && !are_alike(s->cluster, &nodes[node], &nodes[s->order[first].index]))
            first++;
        if (first == end)
            s->order[end++].index = node;
        s->members[node].first_alike = s->order[first].index;
    }
}

static void describe_nodes(search *s, const int64_t limits[], const double speeds[])
{
    const evener_request *request = s->predictor->request;
    double total = 0, fastest = 0;

    for (size_t node = 0; node < s->cluster->node_count; node++) {
        const evener_cluster_node *own = &s->cluster->nodes[node];
        size_t lead = own->devices[0];
        for (const size_t *device = own->devices; device < own->devices + own->count; device++) {
            lead = speeds[*device] > speeds[lead] ? *device : lead;
            s->areas[node] += speeds[*device];
            s->limits[node] = evener_min(s->limits[node] + limits[*device], request->side * request->side);
        }
        s->members[node] = (member){.lead = s->cluster->devices[lead].kind, .part = speeds[lead] / s->areas[node]};
        s->host_of[node] = own->host;
        total += s->areas[node];
        fastest = fmax(fastest, s->areas[node]);
    }
    for (size_t node = 0; node < s->cluster->node_count; node++) {
        bool is_helper = evener_request_predicts(request) && fastest > DOMINANT * total && s->areas[node] < fastest;
        s->members[node].headroom = is_helper ? HEADROOM : 1;
        s->areas[node] /= s->members[node].headroom;
        s->members[node].speed = s->areas[node];
    }
}

static double time_step(void *context, size_t node, evener_step step, size_t count)
{
    search *s = context;
    const member *m = &s->members[node];

    (void)count;
    return evener_predict_part(s->predictor, m->lead, &s->zones[node], m->part, step);
}

/* Times the areas, and keeps them if they are the best so far. */
static evener_status try_areas(search *s, evener_error *error)
{
    const evener_request *request = s->predictor->request;
    size_t count = s->cluster->node_count, slowest = 0, host;
    evener_status status;

    if ((status = evener_zones_draw(s->scheme, s->areas, count, request->side, s->zones, error)) ||
        (status =
             evener_traffic_cost(request, s->zones, (evener_step_timer){time_step, s, LINK_PART}, s->costs, error)) ||
        (status = s->predictor->status))
        return status;

    double fullness = evener_fullest_host(s->cluster, s->costs, s->needs, &host);
    for (size_t node = 0; node < count; node++) {
        member *m = &s->members[node];
        m->area = (double)evener_zone_area(&s->zones[node]);
        m->time = m->headroom * s->costs[node].time;
        slowest = m->time > s->members[slowest].time ? node : slowest;
        fullness = fmax(fullness, m->area / fmax((double)s->limits[node], 0.5));
    }
    double score = fullness > 1 ? EVENER_OVER_LIMIT * fullness : s->members[slowest].time;
    if (score < s->best_score) {
        s->best_score = score;
        s->waits = s->costs[slowest].time > 1.02 * s->costs[slowest].compute;
        for (size_t node = 0; node < count; node++)
            s->members[node].best = s->areas[node];
    }
    return EVENER_OK;
}

static int64_t reach(void *context, size_t node, double time, int64_t from, int64_t to)
{
    const search *s = context;
    const member *m = &s->members[s->members[node].first_alike];
    const double ratio = time / m->time;

    return (int64_t)fmax(fmin(m->area * (m->power == 1 ? ratio : ratio * ratio), (double)to), (double)from);
}

/* Computing grows with the area, and traffic with its root, except that a node with over half of the matrix would only
 * have more traffic if it shrank. The slowest of nodes that are alike speaks for them. */
static void fit_growth(search *s, double whole)
{
    for (size_t node = 0; node < s->cluster->node_count; node++) {
        member *m = &s->members[node], *first = &s->members[m->first_alike];
        double computing = m->headroom * s->costs[node].compute;
        m->time = m->area > whole / 2 ? computing : m->time;
        if (first == m || m->time > first->time) {
            first->area = m->area;
            first->time = m->time;
            first->power = m->time > 1.2 * computing ? 2 : 1;
        }
    }
}

/* A host holds as much more as its memory allows at the last trial's bytes for an element, less a little for rounding.
 */
static void limit_hosts(search *s, int64_t whole)
{
    for (size_t host = 0; host < s->cluster->host_count; host++)
        s->host_limits[host] = 0;
    for (size_t node = 0; node < s->cluster->node_count; node++)
        s->host_limits[s->host_of[node]] += evener_zone_area(&s->zones[node]);
    for (size_t host = 0; host < s->cluster->host_count; host++) {
        double memory = s->cluster->hosts[host].memory, held = (double)s->host_limits[host];
        s->host_limits[host] =
            memory > 0 && held > 0 ? (int64_t)fmin(0.99 * held * memory / s->needs[host], (double)whole) : whole;
    }
}

/* Sets the areas at which the nodes of the last trial would end together, and that time; infinite if they lack room. */
static evener_status level(search *s, double *time, evener_error *error)
{
    size_t count = s->cluster->node_count;
    int64_t whole = s->predictor->request->side * s->predictor->request->side, *most = s->shares + count;
    evener_problem problem = {whole,      count,         .limits = most, .nodes = s->cluster->host_count,
                              s->host_of, s->host_limits};

    for (size_t node = 0; node < count; node++)
        most[node] = !s->zones[node].count      ? 0
                     : s->limits[node] == whole ? whole
                                                : (int64_t)(0.995 * (double)s->limits[node]);
    limit_hosts(s, whole);
    fit_growth(s, (double)whole);
    *time = INFINITY;
    if (evener_capacity(&problem, most, most + count) < whole)
        return EVENER_OK;

    evener_status status =
        evener_level_fill(&problem, (evener_time_function){.reach = reach, .context = s}, s->shares, error);
    *time = 0;
    for (size_t node = 0; node < count && !status; node++) {
        const member *m = &s->members[s->members[node].first_alike];
        if ((s->areas[node] = (double)s->shares[node]) > 0)
            *time = fmax(*time, m->time * pow(s->areas[node] / m->area, 1 / m->power));
    }
    return status;
}

/* Where the heaviest node waits on its own link, only less work for the others helps. */
static evener_status shift_to_heaviest(search *s, evener_error *error)
{
    size_t count = s->cluster->node_count, heaviest = 0;
    evener_status status = EVENER_OK;
    double factor = 0.7, total = 0;

    for (size_t node = 0; node < count; node++) {
        heaviest = s->members[node].best > s->members[heaviest].best ? node : heaviest;
        total += s->members[node].best;
    }
    for (int shift = 0;
         shift < MOST_SHIFTS && factor < 0.97 && s->waits && !status && s->members[heaviest].best > total / 8;
         shift++) {
        double before = s->best_score;
        for (size_t node = 0; node < count; node++)
            s->areas[node] = s->members[node].best * (node == heaviest ? 1 : factor);
        const double margin = before * (1 - SLIGHT);
        s->best_score = margin;
        status = try_areas(s, error);
        if (s->best_score == margin) {
            s->best_score = before;
            factor = sqrt(factor);
        }
    }
    return status;
}

/* Nodes that wait for a slow link's panels look as late as its own node, so levelling can miss that it should do less.
 */
static evener_status shift_from_slow_links(search *s, evener_error *error)
{
    const evener_cluster_node *nodes = s->cluster->nodes;
    size_t count = s->cluster->node_count;
    double slowest = INFINITY, fastest = 0;
    evener_status status = EVENER_OK;

    for (size_t node = 0; node < count; node++)
        if ((s->areas[node] = s->members[node].best) > 0 && nodes[node].link.bandwidth > 0) {
            slowest = fmin(slowest, nodes[node].link.bandwidth);
            fastest = fmax(fastest, nodes[node].link.bandwidth);
        }
    for (int shift = 0; shift < SLOW_SHIFTS && s->waits && fastest > 2 * slowest && !status; shift++) {
        for (size_t node = 0; node < count; node++)
            if (s->areas[node] > 0)
                s->areas[node] =
                    s->members[node].speed * (nodes[node].link.bandwidth > 2 * slowest ? 1 : pow(0.7, shift + 1));
        status = try_areas(s, error);
    }
    return status;
}

static evener_status balance(search *s, evener_error *error)
{
    evener_status status = EVENER_OK;
    double hoped = 0;

    s->best_score = INFINITY;
    for (int round = 0, stale = 0; round < MOST_ROUNDS && stale < 2 && hoped < s->best_score * (1 - SLIGHT); round++) {
        double before = s->best_score;
        if ((status = try_areas(s, error)) || (status = level(s, &hoped, error)))
            return status;
        stale = s->best_score < before * (1 - SLIGHT) ? 0 : stale + 1;
    }
    status = shift_from_slow_links(s, error);
    return status ? status : shift_to_heaviest(s, error);
}

/* Sets the areas to `kept`, less the lightest nodes: some, and as many more as have this part of the matrix together.
 * False if none would remain. */
static bool omit_lightest(search *s, const double kept[], double part)
{
    size_t count = s->cluster->node_count;
    double total = 0, omitted = 0;

    for (size_t node = 0; node < count; node++)
        s->order[node] = (evener_ranked){0, node};
    for (size_t node = 0; node < count; node++) {
        total += kept[node];
        s->order[s->members[node].first_alike].key = fmax(s->order[s->members[node].first_alike].key, kept[node]);
        s->areas[node] = 0;
    }
    for (size_t node = 0; node < count; node++)
        s->areas[s->members[node].first_alike] += kept[node];
    evener_rank(s->order, count);
    for (size_t i = 0; i < count && (omitted == 0 || omitted + s->areas[s->order[i].index] <= part * total); i++) {
        omitted += s->areas[s->order[i].index];
        s->areas[s->order[i].index] = 0;
    }

    bool any = false;
    for (size_t node = count; node-- > 0;) {
        const bool stays = s->areas[s->members[node].first_alike] > 0;
        s->areas[node] = stays ? kept[node] : 0;
        any |= s->areas[node] > 0;
    }
    return any;
}

static evener_status prune(search *s, double kept[], double *time, evener_error *error)
{
    double least = INFINITY, gain = evener_request_predicts(s->predictor->request) ? EVENER_LEAST_GAIN : 0;

    for (int tried = 0; tried == 0 || omit_lightest(s, kept, ldexp(0.8 * EVENER_LEAST_GAIN, tried - 1)); tried++) {
        evener_status status = balance(s, error);
        if (status || s->best_score * (1 - (s->best_score < EVENER_OVER_LIMIT ? gain : 0)) >= least)
            return status;
        *time = s->best_score;
        least = fmin(least, *time);
        for (size_t node = 0; node < s->cluster->node_count; node++)
            kept[node] = s->members[node].best;
    }
    return EVENER_OK;
}

evener_status evener_share_nodes(evener_predictor *predictor, const int64_t limits[], const double speeds[],
                                 const evener_scheme *scheme, double areas[], double *time)
{
    const evener_cluster *cluster = predictor->request->cluster;
    size_t count = cluster->node_count;
    evener_pool pool = {0};
    search s = {.predictor = predictor,
                .cluster = cluster,
                .scheme = scheme,
                .members = evener_take(&pool, count, member),
                .areas = evener_take(&pool, count, double),
                .needs = evener_take(&pool, cluster->host_count, double),
                .zones = evener_take(&pool, count, evener_zone),
                .costs = evener_take(&pool, count, evener_node_cost),
                .order = evener_take(&pool, count, evener_ranked),
                .shares = evener_take(&pool, 2 * count + cluster->host_count, int64_t),
                .limits = evener_take(&pool, count, int64_t),
                .host_limits = evener_take(&pool, cluster->host_count, int64_t),
                .host_of = evener_take(&pool, count, size_t)};
    evener_status status = evener_pool_check(&pool, predictor->error);

    if (!status) {
        describe_nodes(&s, limits, speeds);
        find_alike(&s);
        status = prune(&s, areas, time, predictor->error);
    }
    evener_pool_free(&pool);
    return status;
}
