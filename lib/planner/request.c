#include "planner/request.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/number.h"
#include "base/options.h"
#include "base/plugin.h"
#include "blas3/product.h"

/* A name from a data file is loaded only if it is that of a shipped routine. */
evener_status evener_request_find_routine(evener_request *request, const char *library, evener_error *error)
{
    const char *name = request->cluster->run_count ? request->cluster->runs->routine : NULL;
    evener_status status = name ? EVENER_OK : evener_cluster_fact(request->cluster, "routine", &name, error);

    request->routine_name = name;
    if (!library && name && evener_routine_is_shipped(name))
        library = name;
    if (status || !library || (status = evener_routine_load(library, &request->routine, error)))
        return status;
    if (name && strcmp(name, request->routine->name) != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the models are of %s, not of %s; run builder -l %s", name,
                           request->routine->name, library);
    request->routine_name = request->routine->name;
    return EVENER_OK;
}

/* What the models say of a suboption; NULL if nothing. Devices differ in those such as g, so one that was measured
 * with the value given is enough. */
static const char *measured_value(const evener_cluster *cluster, const evener_fact *option)
{
    const char *found = NULL;

    for (size_t i = 0; i < cluster->count && !(found && strcmp(found, option->value) == 0); i++) {
        const char *value =
            cluster->devices[i].rank ? evener_facts_get(&cluster->devices[i].rank->options, option->key) : NULL;
        if (!value)
            value = evener_facts_get(&evener_kind_of(cluster, i)->model.facts, option->key);
        found = value ? value : found;
    }
    return found;
}

/* Puts k, N and n in `sizes`. N and n are the routine's own if it was measured with them and its models have no k. */
static evener_status take_option(const evener_request *request, evener_fact option, bool has_blocks,
                                 evener_facts *sizes, evener_error *error)
{
    const char *measured = measured_value(request->cluster, &option), *key = option.key;
    bool is_side = strcasecmp(key, "N") == 0;

    if ((is_side && (has_blocks || !measured)) || (strcmp(key, "k") == 0 && !has_blocks))
        return evener_facts_set(sizes, error, key, "%s", option.value);
    if (measured && strcmp(measured, option.value) == 0)
        return EVENER_OK;
    if (measured)
        return evener_fail(error, EVENER_BAD_INPUT, "%s=%s, but the models were measured with %s=%s; run builder again",
                           key, option.value, key, measured);

    const char *const *known = request->routine ? request->routine->options : (const char *[]){"k", "N", "n", NULL};
    if (evener_options_check(&(evener_facts){1, &option}, known, error))
        return EVENER_BAD_INPUT;
    return evener_fail(error, EVENER_BAD_INPUT, "%s=%s, but the models were measured without %s; leave it out", key,
                       option.value, key);
}

static evener_status take_options(const evener_request *request, const evener_facts *options, evener_facts *sizes,
                                  evener_error *error)
{
    const char *k;
    evener_status status = evener_cluster_fact(request->cluster, "k", &k, error);

    if (!status && k)
        status = evener_facts_set(sizes, error, "k", "%s", k);
    for (size_t i = 0; i < options->count && !status; i++)
        status = take_option(request, options->items[i], k != NULL, sizes, error);
    return status;
}

static evener_status find_sizes(evener_request *request, const evener_facts *sizes, evener_error *error)
{
    int64_t blocks = 0, k = 1;

    if (evener_facts_integer(sizes, "k", 1, EVENER_LONGEST_SIDE, &k, error) ||
        evener_facts_integer(sizes, "N", 1, EVENER_LONGEST_SIDE / k, &blocks, error) ||
        evener_facts_integer(sizes, "n", 1, EVENER_LONGEST_SIDE, &request->side, error))
        return EVENER_BAD_INPUT;
    if (blocks && request->units && request->units != blocks * blocks)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "D is %" PRId64 ", but N=%" PRId64 " makes N x N = %" PRId64 " blocks", request->units,
                           blocks, blocks * blocks);
    if (blocks && request->side && evener_divide_up(request->side, k) != blocks)
        return evener_fail(error, EVENER_BAD_INPUT, "n=%" PRId64 " is not N=%" PRId64 " blocks of k=%" PRId64,
                           request->side, blocks, k);

    request->side = request->side ? request->side : blocks * k;
    blocks = evener_divide_up(request->side, k);
    request->units = request->units ? request->units : blocks * blocks;
    request->k = request->side ? k : 0;
    if (request->units == 0)
        return evener_fail(error, EVENER_BAD_INPUT, "say how much to share: -D UNITS, or -o N=BLOCKS for a matrix");
    return EVENER_OK;
}

evener_status evener_request_make(const evener_cluster *cluster, const char *library, const evener_facts *options,
                                  int64_t units, evener_request *request, evener_error *error)
{
    evener_facts sizes = {0};
    const char *type;
    evener_status status;

    *request = (evener_request){.cluster = cluster, .units = units};
    if (!(status = evener_request_find_routine(request, library, error)) &&
        !(status = take_options(request, options, &sizes, error)))
        status = find_sizes(request, &sizes, error);
    evener_facts_free(&sizes);
    request->is_gemm = evener_request_predicts(request) && evener_routine_is_gemm(request->routine);
    request->type = EVENER_D;
    if (!status && request->is_gemm && !(status = evener_cluster_fact(cluster, "type", &type, error)))
        status = evener_type_of(&cluster->kinds->model.facts, &request->type, error);
    return status;
}

evener_status evener_request_time(const evener_request *request, size_t kind, int64_t width, int64_t height,
                                  int64_t depth, double *seconds, evener_error *error)
{
    const evener_kind *device = &request->cluster->kinds[kind];
    int64_t asked = request->is_gemm ? depth : request->side;
    double part = (double)depth / (double)asked;

    if (!evener_request_predicts(request)) {
        *seconds =
            part * evener_curve_time(device->curve, (double)(width * height) / (double)(request->k * request->k));
        return EVENER_OK;
    }
    evener_status status =
        request->routine->predict(&device->model, device->curve, asked, width, height, seconds, error);
    if (!status && !(*seconds > 0 && isfinite(*seconds)))
        status =
            evener_fail(error, EVENER_BAD_INPUT, "the routine predicts %g s for %" PRId64 " x %" PRId64 " elements",
                        *seconds, width, height);
    *seconds *= part;
    return status ? evener_fail(error, status, "%s: %s", device->path, error->message) : EVENER_OK;
}
