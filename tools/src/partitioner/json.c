#include "partitioner/partitioner.h"

#include <math.h>
#include <string.h>

#include "common/program.h"

/* Jansson refuses text that is not UTF-8, which a file's name need not be. */
static json_t *text_json(const char *text)
{
    json_t *string = json_string(text);

    return string ? string : json_null();
}

static json_t *time_json(double seconds)
{
    return isinf(seconds) ? json_null() : json_real(seconds);
}

static json_t *zone_json(const evener_zone *zone)
{
    json_t *rectangles = json_array();

    for (const evener_block *r = zone->pieces; r < zone->pieces + zone->count; r++)
        rectangles = program_append(rectangles, json_pack("{sI sI sI sI}", "x", (json_int_t)r->columns.first, "y",
                                                          (json_int_t)r->rows.first, "w", (json_int_t)r->columns.count,
                                                          "h", (json_int_t)r->rows.count));
    return rectangles;
}

static json_t *part_json(const result *found, size_t device)
{
    const evener_rank_part *part = &found->solution.distribution.parts[device];
    const evener_kind *kind = evener_kind_of(found->cluster, device);

    return json_pack("{sI sf sf so ss* so* so so*}", "d", (json_int_t)part->d, "time", part->time, "share",
                     device_share(found, device), "device", text_json(evener_kind_name(kind)), "host",
                     found->cluster->run_count ? part->host : NULL, "node",
                     has_nodes(found) ? json_integer((json_int_t)found->cluster->devices[device].node) : NULL, "model",
                     text_json(kind->path), "rectangles",
                     found->solution.distribution.side ? zone_json(&found->solution.plan.parts[device]) : NULL);
}

static json_t *node_json(const result *found, size_t node)
{
    const evener_cluster_host *host = &found->cluster->hosts[found->cluster->nodes[node].host];
    const evener_node_cost *cost = &found->solution.plan.costs[node];

    return json_pack("{ss so* sf sf sf sf sf sf sf so}", "host", host->name, "like",
                     host->like ? text_json(host->like) : NULL, "share", node_share(found, node), "compute",
                     cost->compute, "time", cost->time, "bandwidth", found->cluster->nodes[node].link.bandwidth,
                     "bytes_received", cost->received, "bytes_sent", cost->sent, "memory", ceil(cost->memory),
                     "rectangles", zone_json(&found->solution.plan.zones[node]));
}

/* `key` says what the alternative's name is the name of. */
static json_t *alternative_json(const result *found, const char *key, const alternative *shown)
{
    const evener_outcome *outcome = &shown->outcome;
    bool has_gap = !found->solution.distribution.side && strcasecmp(shown->name, "optimal") == 0;

    return json_pack("{so ss so* so* so*}", "time", time_json(outcome->time), key, shown->name, "gap",
                     has_gap ? json_real(outcome->gap) : NULL, "bytes",
                     has_nodes(found) ? json_real(shown->bytes) : NULL, "note",
                     outcome->note[0] ? text_json(outcome->note) : NULL);
}

static json_t *comparison_json(const result *found)
{
    json_t *algorithms = json_array(), *layouts = found->layout_count ? json_array() : NULL, *alone = json_array();

    for (size_t i = 0; i < found->alternative_count; i++)
        algorithms = program_append(algorithms, alternative_json(found, "algorithm", &found->alternatives[i]));
    for (size_t i = 0; i < found->layout_count; i++)
        layouts = program_append(layouts, alternative_json(found, "layout", &found->layouts[i]));
    for (size_t i = 0; i < found->cluster->count; i++)
        alone = program_append(alone, time_json(found->alone[i]));
    return json_pack("{so so* so}", "algorithms", algorithms, "layouts", layouts, "alone", alone);
}

static int add_list(json_t *object, const char *key, const result *found, json_t *(*item)(const result *, size_t),
                    size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        list = program_append(list, item(found, i));
    return json_object_set_new(object, key, list);
}

evener_status print_json(const result *found, evener_error *error)
{
    const evener_solution *solution = &found->solution;
    json_t *object =
        alternative_json(found, "algorithm", &(alternative){found->algorithm, solution->outcome, solution->plan.bytes});
    int failed = json_object_set_new(object, "D", json_integer(solution->distribution.units));

    if (solution->distribution.side)
        failed |= json_object_set_new(object, "k", json_integer(solution->distribution.k)) |
                  json_object_set_new(object, "n", json_integer(solution->distribution.side));
    if (has_nodes(found))
        failed |= json_object_set_new(object, "layout", json_string(solution->plan.scheme->name)) |
                  add_list(object, "nodes", found, node_json, found->cluster->node_count);
    failed |= add_list(object, "parts", found, part_json, found->cluster->count);
    if (found->cpus_only.name)
        failed |= json_object_set_new(object, "cpus_only", time_json(found->cpus_only.outcome.time));
    if (found->alone)
        failed |= json_object_set_new(object, "compare", comparison_json(found));
    if (failed)
        json_decref(object);
    return program_print_json(failed ? NULL : object, error);
}
