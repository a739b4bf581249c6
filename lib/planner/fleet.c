#include "planner/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "device/device.h"

static evener_status find_kind(evener_fleet *fleet, const char *path, bool shared, size_t *found, evener_error *error)
{
    for (*found = fleet->kind_count; shared && (*found)-- > 0;)
        if (strcmp(fleet->kinds[*found].path, path) == 0)
            return EVENER_OK;

    if (!evener_grow(fleet->kinds, fleet->kind_count))
        return evener_no_memory(error);
    *found = fleet->kind_count++;

    evener_kind *kind = &fleet->kinds[*found];
    *kind = (evener_kind){.path = strdup(path)};
    evener_status status = kind->path ? evener_model_read(path, &kind->model, error) : evener_no_memory(error);
    const char *backend = evener_facts_get(&kind->model.facts, "backend");
    kind->is_gpu = backend && evener_backend_is_gpu(backend);
    return status ? status : evener_curve_fit(&kind->model, fleet->fit, &kind->curve, error);
}

static evener_status find_node(evener_fleet *fleet, size_t host, const evener_run_rank *rank, size_t *found,
                               evener_error *error)
{
    evener_fleet_node wanted = {.host = host};

    if (rank && evener_facts_integer(&rank->options, "node", 0, INT_MAX, &wanted.number, error))
        return evener_fail(error, EVENER_BAD_INPUT, "a rank on %s: %s", rank->host, error->message);
    for (*found = fleet->node_count; (*found)-- > fleet->hosts[host].first_node;)
        if (fleet->nodes[*found].host == host && fleet->nodes[*found].number == wanted.number)
            return EVENER_OK;

    if (!evener_grow(fleet->nodes, fleet->node_count))
        return evener_no_memory(error);
    wanted.bandwidth = rank ? rank->bandwidth : 0;
    wanted.latency = rank ? rank->latency : 0;
    *found = fleet->node_count++;
    fleet->nodes[*found] = wanted;
    return EVENER_OK;
}

evener_status evener_fleet_add_device(evener_fleet *fleet, size_t host, const char *model, const evener_run_rank *rank,
                                      evener_error *error)
{
    evener_fleet_device device = {.rank = rank};
    evener_status status = find_kind(fleet, model, rank || fleet->hosts[host].like, &device.kind, error);

    if (status || (fleet->without_gpus && fleet->kinds[device.kind].is_gpu) ||
        (status = find_node(fleet, host, rank, &device.node, error)))
        return status;

    evener_fleet_node *node = &fleet->nodes[device.node];
    if (!evener_grow(node->devices, node->count) || !evener_grow(fleet->devices, fleet->count))
        return evener_no_memory(error);
    node->devices[node->count++] = fleet->count;
    fleet->devices[fleet->count++] = device;

    double *memory = &fleet->hosts[host].memory;
    if (rank && rank->host_memory > 0 && (*memory == 0 || (double)rank->host_memory < *memory))
        *memory = (double)rank->host_memory;
    return EVENER_OK;
}

evener_status evener_fleet_add_host(evener_fleet *fleet, const char *name, const char *like, evener_error *error)
{
    if (!evener_grow(fleet->hosts, fleet->host_count))
        return evener_no_memory(error);
    fleet->hosts[fleet->host_count] = (evener_fleet_host){strdup(name), like, .first_node = fleet->node_count};
    return fleet->hosts[fleet->host_count++].name ? EVENER_OK : evener_no_memory(error);
}

evener_status evener_fleet_read_run(evener_fleet *fleet, const char *folder, evener_error *error)
{
    if (!evener_grow(fleet->runs, fleet->run_count))
        return evener_no_memory(error);

    evener_run *runs = fleet->runs, *run = &runs[fleet->run_count++];
    evener_status status = evener_run_read(folder, run, error);
    if (!status && strcmp(run->routine, runs->routine) != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "%s measured %s, but %s measured %s", run->folder, run->routine,
                           runs->folder, runs->routine);
    return status;
}

void evener_fleet_free(evener_fleet *fleet)
{
    for (size_t i = 0; i < fleet->kind_count; i++) {
        free(fleet->kinds[i].path);
        evener_model_free(&fleet->kinds[i].model);
        evener_curve_free(fleet->kinds[i].curve);
    }
    for (size_t i = 0; i < fleet->node_count; i++)
        free(fleet->nodes[i].devices);
    for (size_t i = 0; i < fleet->host_count; i++)
        free(fleet->hosts[i].name);
    for (size_t i = 0; i < fleet->run_count; i++)
        evener_run_free(&fleet->runs[i]);
    free(fleet->kinds);
    free(fleet->devices);
    free(fleet->nodes);
    free(fleet->hosts);
    free(fleet->runs);
    *fleet = (evener_fleet){0};
}

evener_status evener_fleet_fact(const evener_fleet *fleet, const char *key, const char **value, evener_error *error)
{
    const char *source = NULL;

    *value = NULL;
    for (const evener_kind *kind = fleet->kinds; kind < fleet->kinds + fleet->kind_count; kind++) {
        const char *own = evener_facts_get(&kind->model.facts, key);
        if (own && *value && strcmp(own, *value) != 0)
            return evener_fail(error, EVENER_BAD_INPUT, "%s was measured with %s=%s, but %s with %s=%s", kind->path,
                               key, own, source, key, *value);
        if (own) {
            *value = own;
            source = kind->path;
        }
    }
    return EVENER_OK;
}

const char *evener_kind_name(const evener_kind *kind)
{
    const char *device = evener_facts_get(&kind->model.facts, "device");

    return device ? device : basename(kind->path);
}
