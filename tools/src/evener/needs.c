#include "evener/needs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "common/program.h"
#include "planner/solve.h"
#include "platform/machine.h"

#define MEBIBYTE (INT64_C(1) << 20)

/* Beside the matrices: a node's panels, and a process's libraries, which are larger for a GPU. */
#define PANEL_SHARE 0.15
#define LEAST_PANELS (256 * MEBIBYTE)
#define CPU_PROCESS (256 * MEBIBYTE)
#define GPU_PROCESS (1024 * MEBIBYTE)

/* Beside the product, in seconds and bytes/s: starting and measuring the network; filling and checking the matrices. */
#define START 120
#define FILL_RATE 50e6

typedef struct {
    int64_t cores, gpus, processes;
    int64_t left, top, right, bottom; /* around its rectangles */
} usage;

static void enclose(usage *used, const evener_zone *zone)
{
    for (const evener_block *r = zone->pieces; r < zone->pieces + zone->count; r++) {
        used->left = evener_min(used->left, r->columns.first);
        used->top = evener_min(used->top, r->rows.first);
        used->right = evener_max(used->right, evener_range_end(r->columns));
        used->bottom = evener_max(used->bottom, evener_range_end(r->rows));
    }
}

static evener_status use_of(const evener_cluster *cluster, const evener_zone parts[], size_t host, usage *used,
                            plan_needs *plan, evener_error *error)
{
    evener_status status = EVENER_OK;

    *used = (usage){.left = INT64_MAX, .top = INT64_MAX};
    for (size_t i = 0; i < cluster->count && !status; i++) {
        const evener_kind *kind = evener_kind_of(cluster, i);
        int64_t threads = 1;
        if (evener_host_of(cluster, i) != &cluster->hosts[host] || !parts[i].count)
            continue;
        if (kind->is_gpu)
            snprintf(plan->backend, sizeof plan->backend, "%s", evener_facts_get(&kind->model.facts, "backend"));
        else
            status = evener_facts_integer(&cluster->devices[i].rank->options, "threads", 1, EVENER_MOST_CORES, &threads,
                                          error);
        used->cores += threads;
        used->gpus += kind->is_gpu;
        used->processes += kind->is_gpu ? GPU_PROCESS : CPU_PROCESS;
        enclose(used, &parts[i]);
    }
    return status;
}

static void add_host(const usage *used, int64_t element_bytes, plan_needs *plan)
{
    evener_needs *needs = &plan->needs;
    int64_t matrices = 3 * element_bytes * (used->right - used->left) * (used->bottom - used->top);
    int64_t panels = evener_max(LEAST_PANELS, (int64_t)(PANEL_SHARE * (double)matrices));

    plan->unequal |= needs->nodes++ && (used->cores != needs->cores || used->gpus != needs->gpus);
    needs->cores = evener_max(needs->cores, used->cores);
    needs->gpus = evener_max(needs->gpus, used->gpus);
    needs->bytes = evener_max(needs->bytes, matrices + panels + used->processes);
}

static evener_status add_up(const evener_request *request, const evener_layout_plan *layout, int64_t repeat,
                            plan_needs *plan, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t host = 0; host < request->cluster->host_count && !status; host++) {
        usage used;
        if (!(status = use_of(request->cluster, layout->parts, host, &used, plan, error)) && used.cores)
            add_host(&used, evener_element_bytes(request->type), plan);
    }

    double seconds = START + (double)plan->needs.bytes / FILL_RATE + 1.5 * layout->time * (double)repeat;
    plan->needs.seconds = 60 * (int64_t)ceil(seconds / 60);
    return status;
}

evener_status needs_find(const char *folder, int64_t n, int64_t repeat, plan_needs *plan, evener_error *error)
{
    evener_cluster cluster = {0};
    evener_facts size = {0};
    evener_request request;
    evener_solution solution = {0};
    evener_status status = evener_cluster_add_run(&cluster, folder, NULL, NULL, error);

    *plan = (plan_needs){0};
    if (!status && !realpath(cluster.runs->folder, plan->models))
        status = evener_file_error(error, cluster.runs->folder);
    if (!status && !(status = evener_facts_set(&size, error, "n", "%" PRId64, n)) &&
        !(status = evener_request_make(&cluster, "mxm", &size, 0, &request, error)) &&
        !(status = evener_solve(&request, "optimal", NULL, &solution, error)))
        status = add_up(&request, &solution.plan, repeat, plan, error);
    if (!status && *solution.outcome.note)
        program_say("%s", solution.outcome.note);
    evener_solution_free(&solution);
    evener_facts_free(&size);
    evener_cluster_free(&cluster);
    return status;
}
