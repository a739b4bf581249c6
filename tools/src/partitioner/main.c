#include "partitioner/partitioner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/program.h"

static evener_status load(const arguments *given, evener_cluster *cluster, evener_error *error)
{
    evener_status status = EVENER_OK;

    cluster->fit = given->fit;
    for (const imagined *group = given->groups; group && group < given->groups + given->group_count && !status; group++)
        status = evener_cluster_add_copies(cluster, group->path, group->host, group->count, error);
    if (given->file_count)
        status = evener_cluster_add_files(cluster, given->files, given->file_count,
                                          given->scheme || given->bandwidth > 0, error);
    else if (!given->group_count)
        status = evener_cluster_add_run(cluster, given->folder ? given->folder : ".", given->machinefile, given->like,
                                        error);
    for (size_t node = 0; node < cluster->node_count && given->bandwidth > 0; node++)
        cluster->nodes[node].link.bandwidth = given->bandwidth;
    return status;
}

static evener_status try_alternative(const evener_request *request, const char *algorithm, const int64_t shares[],
                                     alternative *tried, evener_error *error)
{
    evener_solution solution;
    evener_status status = evener_solve(request, algorithm, shares, &solution, error);

    tried->outcome = solution.outcome;
    tried->bytes = solution.plan.bytes;
    evener_solution_free(&solution);
    if (status != EVENER_NO_ROOM)
        return status;
    tried->outcome.time = INFINITY;
    snprintf(tried->outcome.note, sizeof tried->outcome.note, "%.255s", error->message);
    return EVENER_OK;
}

static evener_status add_alternative(const evener_request *request, const char *algorithm, result *found,
                                     evener_error *error)
{
    alternative *added = &found->alternatives[found->alternative_count++];

    *added = (alternative){algorithm, found->solution.outcome, found->solution.plan.bytes};
    return strcasecmp(algorithm, found->algorithm) == 0 ? EVENER_OK
                                                        : try_alternative(request, algorithm, NULL, added, error);
}

static evener_status compare(const arguments *given, evener_request request, result *found, evener_error *error)
{
    evener_status status = EVENER_OK;
    const char *name;

    for (size_t i = 0; (name = evener_algorithm_name(i)) && !status; i++) {
        if (strcmp(name, "manual") != 0 || given->shares)
            status = add_alternative(&request, name, found, error);
        if (strcmp(name, "constant") == 0 && !status)
            status = add_alternative(&request, strchr(given->algorithm, ':') ? given->algorithm : "constant:1", found,
                                     error);
    }
    for (; has_nodes(found) && found->layout_count < EVENER_SCHEMES && !status; found->layout_count++) {
        request.scheme = evener_schemes[found->layout_count];
        found->layouts[found->layout_count].name = request.scheme->name;
        status =
            try_alternative(&request, given->algorithm, given->shares, &found->layouts[found->layout_count], error);
    }
    if (!status && !(found->alone = calloc(found->cluster->count, sizeof *found->alone)))
        return evener_no_memory(error);
    return status ? status : evener_solve_alone(&request, found->alone, error);
}

static evener_status try_cpus_only(const arguments *given, evener_request request, result *found, evener_error *error)
{
    evener_cluster cluster = {.without_gpus = true};
    evener_status status = load(given, &cluster, error);

    request.cluster = &cluster;
    if (!status && cluster.count > 0 && cluster.count < found->cluster->count) {
        found->cpus_only.name = "CPUs only";
        status =
            try_alternative(&request, given->shares ? "optimal" : given->algorithm, NULL, &found->cpus_only, error);
    }
    evener_cluster_free(&cluster);
    return status;
}

/* One line for each measured host that stands for others. */
static evener_status say_likenesses(const evener_cluster *cluster, evener_error *error)
{
    struct {
        const evener_cluster_host *first;
        size_t count;
    } *copies = calloc(cluster->count, sizeof *copies); /* at the original of a host's first device */

    if (!copies)
        return evener_no_memory(error);
    for (size_t i = 0; i < cluster->count; i++) {
        const evener_cluster_host *host = evener_host_of(cluster, i);
        const size_t original = cluster->devices[i].original;
        if (host->like && (i == 0 || host != evener_host_of(cluster, i - 1)) && copies[original].count++ == 0)
            copies[original].first = host;
    }
    for (size_t i = 0; i < cluster->count; i++)
        if (copies[i].count == 1)
            program_say("%s is taken to have the cores, GPUs and memory of %s", copies[i].first->name,
                        copies[i].first->like);
        else if (copies[i].count)
            program_say("%zu hosts, the first of them %s, are taken to have the cores, GPUs and memory of %s",
                        copies[i].count, copies[i].first->name, copies[i].first->like);
    free(copies);
    return EVENER_OK;
}

static void say_assumptions(const result *found)
{
    const evener_cluster *cluster = found->cluster;
    bool unmeasured = false;

    for (size_t node = 0; node < cluster->node_count && has_nodes(found); node++)
        unmeasured |= cluster->nodes[node].link.bandwidth == 0;
    if (unmeasured)
        program_say("links that were not measured are taken to cost no time; --bandwidth gives their speed");
    if (found->solution.outcome.note[0])
        program_say("%s", found->solution.outcome.note);
    if (cluster->run_count && !found->solution.distribution.side &&
        evener_facts_get(&cluster->kinds[0].model.facts, "k"))
        program_say("without -o N=BLOCKS there are no rectangles, and the times are those of one step");
}

static evener_status partition(const arguments *given, result *found, evener_error *error)
{
    const evener_cluster *cluster = found->cluster;
    evener_request request;
    evener_status status;

    if (given->shares && given->share_count != cluster->count)
        return evener_fail(error, EVENER_BAD_INPUT, "--shares has %zu numbers, and there are %zu devices",
                           given->share_count, cluster->count);
    if ((status = evener_request_make(cluster, given->library, &given->options, given->units, &request, error)))
        return status;
    if (!request.side && (given->scheme || given->bandwidth > 0))
        return evener_fail(error, EVENER_BAD_INPUT, "--layout and --bandwidth are for a matrix; give -o N=BLOCKS");
    request.scheme = given->scheme;
    if ((status = evener_solve(&request, given->algorithm, given->shares, &found->solution, error)) ||
        (given->compare && (status = compare(given, request, found, error))) ||
        (found->is_imagined && (status = try_cpus_only(given, request, found, error))) ||
        (given->like && (status = say_likenesses(cluster, error))))
        return status;

    say_assumptions(found);
    if ((status = write_files(given, found, error)))
        return status;
    if (given->json)
        return print_json(found, error);
    print_table(found);
    return EVENER_OK;
}

int main(int argc, char **argv)
{
    arguments given = parse_arguments(argc, argv);
    evener_cluster cluster = {0};
    result found = {.cluster = &cluster, .algorithm = given.algorithm, .is_imagined = given.group_count > 0};
    evener_error error;
    evener_status status = load(&given, &cluster, &error);

    if (!status)
        status = partition(&given, &found, &error);
    free(found.alone);
    evener_solution_free(&found.solution);
    evener_cluster_free(&cluster);
    evener_facts_free(&given.options);
    free(given.shares);
    free(given.groups);
    return program_finish(status, &error);
}
