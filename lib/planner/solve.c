#include "planner/solve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "partition/level.h"
#include "planner/private.h"

typedef struct {
    const evener_request *request;
    const char *algorithm;
    evener_built_problem whole, fine; /* in the request's units, and in elements */
    int64_t *shares;
    evener_solution *solution;
} solver;

__attribute__((format(printf, 2, 3))) static void add_note(evener_outcome *outcome, const char *format, ...)
{
    size_t used = strlen(outcome->note);
    va_list arguments;

    if (used > 0 && used + 3 < sizeof outcome->note)
        used += (size_t)sprintf(outcome->note + used, "; ");
    va_start(arguments, format);
    vsnprintf(outcome->note + used, sizeof outcome->note - used, format, arguments);
    va_end(arguments);
}

static evener_status share(solver *p, evener_built_problem *built, evener_error *error)
{
    evener_status status = evener_problem_add_curves(p->request, built, error);

    return status ? status : evener_partition(&built->problem, p->algorithm, p->shares, &p->solution->outcome, error);
}

/* Without a routine's predictions or a network, the curves say all that there is to know. */
static bool nodes_matter(const evener_request *request)
{
    bool has_network = false;

    for (size_t node = 0; node < request->cluster->node_count; node++)
        has_network |= request->cluster->nodes[node].link.bandwidth > 0;
    return request->cluster->node_count > 1 && (has_network || evener_request_predicts(request));
}

static evener_status check_memory(solver *p, bool searched, evener_error *error)
{
    const evener_cluster *cluster = p->request->cluster;
    const evener_layout_plan *plan = &p->solution->plan;
    const evener_cluster_host *host = &cluster->hosts[plan->fullest];

    if (plan->fullness > 1 && cluster->node_count > 1) {
        evener_describe(error, "with the buffers for panels, %s would need %s of memory, and it has %s", host->name,
                        evener_bytes_label(plan->needs).text, evener_bytes_label(host->memory).text);
        if (searched)
            return evener_fail(error, EVENER_NO_ROOM, "no layout was found that fits: %s", error->message);
        add_note(&p->solution->outcome, "%s", error->message);
    }
    for (size_t i = 0; i < cluster->count; i++)
        if (evener_zone_area(&plan->parts[i]) > p->fine.problem.limits[i]) {
            add_note(&p->solution->outcome,
                     "memory is so full that rounding to rectangles takes device %zu past its limit", i);
            break;
        }
    return EVENER_OK;
}

static void note_idle(solver *p, bool searched)
{
    const evener_layout_plan *plan = &p->solution->plan;
    size_t nodes = p->request->cluster->node_count, idle = 0;

    for (size_t node = 0; node < nodes; node++)
        idle += plan->zones[node].count == 0;
    if (idle && searched)
        add_note(&p->solution->outcome,
                 "nodes that would slow the job, or together save less than %g%%, stay idle: %zu of %zu",
                 100 * EVENER_LEAST_GAIN, idle, nodes);
    if (plan->idled)
        add_note(&p->solution->outcome,
                 "slow devices that together would save less than %g%% and %g ms stay idle: %zu of them",
                 100 * EVENER_LEAST_FRACTION, 1000 * EVENER_LEAST_SECONDS, plan->idled);
}

/* Sainte-Laguë's rule, which rounds to the nearest whole number where the total allows. */
static int64_t rounded(void *parts, size_t device, double scale, int64_t from, int64_t to)
{
    double share = 0.5 + scale * ((double)evener_zone_area((const evener_zone *)parts + device) + 1e-20);

    return share < (double)to ? evener_max((int64_t)share, from) : to;
}

static evener_status lay_out(solver *p, evener_error *error)
{
    const evener_request *request = p->request;
    evener_layout_plan *plan = &p->solution->plan;
    bool by_cost = strcasecmp(p->algorithm, evener_optimal.name) == 0, searched = by_cost && nodes_matter(request);
    evener_status status;

    if ((status = evener_problem_build(request, request->side * request->side, &p->fine, error)) ||
        (!searched && (status = share(p, by_cost ? &p->fine : &p->whole, error))) ||
        (status =
             evener_plan_layout(request, p->fine.problem.limits, searched ? NULL : p->shares, by_cost, plan, error)) ||
        (status = check_memory(p, searched, error)))
        return status;
    note_idle(p, searched);
    p->solution->outcome.gap = 0;
    p->solution->outcome.time = plan->time;
    evener_time_function rounding = {.reach = rounded, .context = plan->parts};
    return by_cost ? evener_level_fill(&p->whole.problem, rounding, p->shares, error) : EVENER_OK;
}

static evener_status describe_device(const evener_cluster *cluster, size_t device, evener_solution *solution,
                                     evener_error *error)
{
    const evener_run_rank *rank = cluster->devices[device].rank;
    const evener_facts *facts = &evener_kind_of(cluster, device)->model.facts;

    if (!evener_grow(solution->descriptions, solution->description_count))
        return evener_no_memory(error);

    evener_facts *description = &solution->descriptions[solution->description_count++];
    *description = (evener_facts){0};
    evener_status status = rank ? evener_facts_merge(description, &rank->options, error) : EVENER_OK;
    for (const evener_fact *fact = facts->items; fact < facts->items + facts->count && !status; fact++)
        if (strcmp(fact->key, "backend") == 0 || strcmp(fact->key, "arithmetic") == 0 ||
            strncmp(fact->key, "rate.", 5) == 0)
            status = evener_facts_set(description, error, fact->key, "%s", fact->value);
    solution->distribution.parts[device].device = *description;
    return status;
}

static evener_status fill_part(solver *p, size_t device, evener_rank_part *part, evener_error *error)
{
    const evener_cluster *cluster = p->request->cluster;
    const evener_layout_plan *plan = &p->solution->plan;
    const size_t original = cluster->devices[device].original;

    part->host = evener_host_of(cluster, device)->name;
    part->d = p->shares[device];
    part->time =
        plan->scheme ? plan->times[device] : evener_curve_time(p->whole.problem.curves[device], (double)part->d);
    if (plan->scheme) {
        part->rectangles = plan->parts[device].pieces;
        part->count = plan->parts[device].count;
    }
    part->device = p->solution->distribution.parts[original].device;
    return original == device ? describe_device(cluster, device, p->solution, error) : EVENER_OK;
}

static evener_status fill_distribution(solver *p, evener_error *error)
{
    const evener_request *request = p->request;
    const evener_scheme *scheme = p->solution->plan.scheme;
    evener_distribution *distribution = &p->solution->distribution;
    evener_status status = EVENER_OK;

    if (!(distribution->parts = calloc(request->cluster->count, sizeof *distribution->parts)))
        return evener_no_memory(error);
    distribution->count = request->cluster->count;
    for (size_t i = 0; i < distribution->count && !status; i++)
        status = fill_part(p, i, &distribution->parts[i], error);
    if (!status && request->routine_name)
        status = evener_facts_set(&distribution->facts, error, "routine", "%s", request->routine_name);
    if (!status && scheme && request->cluster->node_count > 1)
        status = evener_facts_set(&distribution->facts, error, "layout", "%s", scheme->name);
    return status ? status : evener_facts_set(&distribution->facts, error, "algorithm", "%s", p->algorithm);
}

evener_status evener_solve(const evener_request *request, const char *algorithm, const int64_t manual[],
                           evener_solution *solution, evener_error *error)
{
    solver p = {request, algorithm, .shares = calloc(request->cluster->count, sizeof *p.shares), solution};
    evener_status status =
        p.shares ? evener_problem_build(request, request->units, &p.whole, error) : evener_no_memory(error);

    *solution = (evener_solution){.distribution = {.units = request->units, .k = request->k, .side = request->side}};
    p.whole.problem.manual = manual;
    if (!status)
        status = request->side ? lay_out(&p, error) : share(&p, &p.whole, error);
    if (!status)
        status = fill_distribution(&p, error);
    evener_problem_free(&p.whole);
    evener_problem_free(&p.fine);
    free(p.shares);
    return status;
}

void evener_solution_free(evener_solution *solution)
{
    for (size_t i = 0; i < solution->description_count; i++)
        evener_facts_free(&solution->descriptions[i]);
    free(solution->descriptions);
    free(solution->distribution.parts);
    evener_facts_free(&solution->distribution.facts);
    evener_layout_plan_free(&solution->plan);
    *solution = (evener_solution){0};
}

evener_status evener_solve_alone(const evener_request *request, double times[], evener_error *error)
{
    evener_built_problem built;
    evener_status status = evener_problem_build(request, request->units, &built, error);
    const evener_problem *problem = &built.problem;

    if (!status)
        status = evener_problem_add_curves(request, &built, error);
    for (size_t i = 0; i < problem->devices && !status; i++) {
        bool fits = problem->limits[i] == problem->units &&
                    (!problem->nodes || problem->node_limits[problem->node_of[i]] == problem->units);
        times[i] = fits ? evener_curve_time(problem->curves[i], (double)problem->units) : INFINITY;
    }
    evener_problem_free(&built);
    return status;
}
