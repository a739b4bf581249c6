/* The predicted time of a rank's work in the distributed call. */
#include "mpi/workload.h"

#include <math.h>

#include "engine/engine.h"
#include "engine/stepping.h"
#include "model/network.h"
#include "mpi/triangle.h"

static double engine_seconds(const evener_planning *p, const evener_shape *shape)
{
    return p->guesses ? evener_guess_seconds(shape, p->handle->threads) : p->handle->predict(p->handle, shape);
}

static double solve_seconds(const evener_planning *p, const evener_tile *tile)
{
    evener_shape s = p->distribution->shape;

    s.m = s.ldc = tile->block[EVENER_ROWS].size;
    s.n = tile->block[EVENER_COLUMNS].size;
    s.lda = s.m;
    s.ldb = s.k;
    return engine_seconds(p, &s);
}

/* The GPU's other sharers, which are outside the communicator, are taken to do likewise. */
static double sharers_seconds(const evener_planning *p, const evener_tile *tile, evener_shape step, int64_t steps)
{
    evener_engine *engine = p->handle->engine;
    const int64_t turns = evener_divide_up(evener_engine_sharers(engine), tile->sharers);
    const int64_t depth = step.k, together = evener_writes_triangle(&p->distribution->shape) ? 1 : steps;

    step.k = step.ldb = depth * together;
    step.beta[0] = steps > together;
    return (double)turns * evener_stepping_predict(engine, &step, depth) / (double)together;
}

/* A triangle's strips count as equal. */
static double step_seconds(const evener_planning *p, const evener_tile *tile, int64_t steps)
{
    const evener_shape *s = &p->distribution->shape;
    const int64_t columns = tile->block[EVENER_COLUMNS].size;
    int64_t rows = tile->block[EVENER_ROWS].size, strips = 1;

    if (evener_is_trsm(p->distribution))
        return solve_seconds(p, tile) / (double)steps;
    if (evener_writes_triangle(s) && tile->block[EVENER_COLUMNS].count == 0) {
        rows = evener_divide_up(rows, 2);
    } else if (evener_writes_triangle(s)) {
        strips = evener_triangle_strips(s, tile->block, evener_tile_narrowest(p->handle));
        rows = 0;
        for (int64_t i = 0; i < strips; i++)
            rows += evener_triangle_strip(s, tile->block, i, strips).rows.count;
        rows = evener_max(rows / strips, 1);
    }
    evener_shape step =
        evener_plain_shape(s->type, rows, evener_divide_up(columns, strips), evener_divide_up(tile->k.size, steps));

    step.beta[0] = steps > 1 || (evener_reads_c(s) && !evener_tile_is_added(p->distribution, tile));
    return (double)strips *
           (tile->sharers && !p->guesses ? sharers_seconds(p, tile, step, steps) : engine_seconds(p, &step));
}

/* The entries of these rows and columns that this rank holds. */
static double held(const evener_matrix_distribution *distribution, evener_matrix matrix, int axis,
                   const evener_index_set *along, const evener_index_set *across)
{
    const evener_index_set *own = distribution->local[distribution->rank].axes[matrix];

    return (double)evener_index_sets_common(along, &own[axis]) * (double)evener_index_sets_common(across, &own[!axis]);
}

static double link_seconds(const evener_planning *p, double entries)
{
    return entries * (double)evener_element_bytes(p->distribution->shape.type) / p->bandwidth;
}

evener_tile_cost evener_tile_predict(const evener_planning *p, const evener_tile *tile)
{
    const evener_matrix_distribution *distribution = p->distribution;
    const double area = (double)tile->block[EVENER_ROWS].size * (double)tile->block[EVENER_COLUMNS].size;
    const double part = evener_is_trsm(distribution) ? 0.5 : 1;
    evener_tile_cost cost = {0};

    if (area == 0 || tile->k.size == 0)
        return cost;
    for (evener_matrix matrix = EVENER_A; matrix <= EVENER_B; matrix++)
        if (evener_tile_has_panels(distribution, tile, matrix)) {
            const double own =
                held(distribution, matrix, evener_k_axis(&distribution->shape, matrix), &tile->k, &tile->block[matrix]);
            cost.used += part * own;
            cost.fetched += part * ((double)tile->block[matrix].size * (double)tile->k.size - own);
        }
    if (tile->owner != distribution->rank)
        cost.returned =
            area - (tile->owner == EVENER_ANY_OWNER ? held(distribution, EVENER_RESULT, EVENER_ROWS,
                                                           &tile->block[EVENER_ROWS], &tile->block[EVENER_COLUMNS])
                                                    : 0);

    const int64_t rest = evener_divide_up(tile->k.size - tile->first_depth,
                                          evener_tile_depth(p->handle, distribution, tile)),
                  steps = rest + (tile->first_depth > 0);
    const double seconds = step_seconds(p, tile, steps),
                 element = (double)evener_element_bytes(distribution->shape.type);
    const double old = evener_tile_fetches_c(distribution, tile) ? cost.returned : 0;
    /* In shared memory each owner's threads copy its own pieces. */
    const double copiers = p->in_memory && tile->sharers ? tile->sharers : 1;
    evener_timeline timeline = {.link.bandwidth = copiers * p->bandwidth, .buffers = EVENER_CALL_RING};
    const double first = (double)tile->first_depth / (double)tile->k.size, later = (1 - first) / (double)rest;

    if (isfinite(seconds) && first > 0)
        evener_timeline_step(&timeline, first * element * cost.fetched, 0, first * (double)steps * seconds);
    if (isfinite(seconds))
        evener_timeline_steps(&timeline, (size_t)rest, later * element * cost.fetched, 0,
                              later * (double)steps * seconds);
    cost.fetched += old;
    cost.seconds = isfinite(seconds) ? timeline.time + link_seconds(p, old + cost.returned) / copiers : INFINITY;
    return cost;
}

double evener_terms_per_entry(const evener_matrix_distribution *distribution, evener_kept kept)
{
    const evener_matrix matrix = kept == EVENER_KEEPS_A ? EVENER_A : EVENER_B;
    const int across = !evener_k_axis(&distribution->shape, matrix);
    double lines = 0;

    if (kept == EVENER_KEEPS_C || kept == EVENER_KEEPS_GPU || evener_is_trsm(distribution))
        return 0;
    if (kept == EVENER_KEEPS_NONE)
        return distribution->ranks;
    for (int rank = 0; rank < distribution->ranks; rank++)
        if (evener_local_entries(distribution, rank, matrix) > 0)
            lines += (double)distribution->local[rank].axes[matrix][across].size;
    return lines / (double)evener_max(matrix == EVENER_A ? distribution->shape.m : distribution->shape.n, 1);
}

/* A rank must also send what others need of its A and B, at least once, and take in the terms of its C. */
evener_tile_cost evener_workload_predict(const evener_planning *p, const evener_workload *work)
{
    const evener_matrix_distribution *distribution = p->distribution;
    const int rank = distribution->rank;
    const double operands = (double)(evener_local_entries(distribution, rank, EVENER_A) +
                                     evener_local_entries(distribution, rank, EVENER_B));
    const double terms = evener_terms_per_entry(distribution, work->kept) *
                         (double)evener_local_entries(distribution, rank, EVENER_RESULT);
    evener_tile_cost sum = {0};

    for (size_t i = 0; i < work->count; i++) {
        const evener_tile_cost cost = evener_tile_predict(p, &work->tiles[i]);
        sum = (evener_tile_cost){sum.seconds + cost.seconds, sum.fetched + cost.fetched, sum.returned + cost.returned,
                                 sum.used + cost.used};
    }
    /* syrk has its one operand twice, and a solve reads half of its triangle's square. */
    const double served = operands / (distribution->shape.routine == EVENER_GEMM ? 1 : 2) - sum.used;
    sum.seconds = fmax(sum.seconds, link_seconds(p, served)) + link_seconds(p, fmax(terms - sum.returned, 0));
    return sum;
}
