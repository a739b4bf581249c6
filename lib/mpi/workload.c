#include "mpi/workload.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "engine/engine.h"
#include "mpi/job.h"
#include "mpi/triangle.h"
#include "partition/points.h"
#include "platform/hosts.h"

/* Bytes a second, where they are neither given nor measured. */
static const double usual_bandwidth = 2 * 0x1p30;

/* Predictions are rough, so another way must promise this fraction of the time or, in a near tie, of the traffic. */
static const double worthwhile = 0.85, near_tie = 1.05;

/* Where k is short, adding a triangle to C takes about as long as computing it. In several tiles the two overlap, but
 * each fetches its rows of A anew, so it is some times wider than k. */
enum { OVERLAPPING_TILES = 8, WIDER_THAN_K = 4 };

static bool narrow(evener_pool *pool, evener_index_set *set, evener_range positions)
{
    const evener_index_set whole = *set;

    if (positions.count < whole.size) {
        *set = (evener_index_set){
            .ranges = evener_take(pool, (size_t)evener_min((int64_t)whole.count, positions.count), evener_range)};
        if (set->ranges)
            evener_index_set_select(&whole, positions, set);
    }
    return set->ranges != NULL;
}

static bool make_room(evener_pool *pool, evener_workload *work)
{
    evener_tile *tiles =
        work->count < work->room ? work->tiles : evener_take(pool, work->room = 2 * work->count + 1, evener_tile);

    if (tiles && tiles != work->tiles && work->count > 0)
        memcpy(tiles, work->tiles, work->count * sizeof *tiles);
    work->tiles = tiles ? tiles : work->tiles;
    return tiles != NULL;
}

static int64_t count_cuts(const evener_planning *p, const evener_tile *whole, int axis, int64_t length)
{
    const int64_t needed =
        evener_divide_up(length, evener_tile_longest(p->handle, p->distribution, whole->block[!axis].size));
    const int64_t narrowest = evener_max(WIDER_THAN_K * whole->k.size, evener_tile_narrowest(p->handle));

    if (evener_writes_triangle(&p->distribution->shape))
        return evener_max(needed, evener_min(length / narrowest, OVERLAPPING_TILES));
    return evener_tile_is_in_place(p->distribution, whole) ? 1 : needed;
}

evener_status evener_workload_add_block(evener_pool *pool, evener_tile tile, evener_block positions,
                                        evener_workload *work, evener_error *error)
{
    if (!narrow(pool, &tile.block[EVENER_ROWS], positions.rows) ||
        !narrow(pool, &tile.block[EVENER_COLUMNS], positions.columns) || !make_room(pool, work))
        return evener_no_memory(error);
    work->tiles[work->count++] = tile;
    return EVENER_OK;
}

evener_status evener_workload_add(const evener_planning *p, const evener_tile *whole, int axis, evener_range along,
                                  evener_workload *work, evener_error *error)
{
    evener_status status = EVENER_OK;

    if (along.count == 0 || whole->block[!axis].size == 0 || whole->k.size == 0)
        return EVENER_OK;
    const int64_t cuts = count_cuts(p, whole, axis, along.count);
    for (int64_t cut = 0; cut < cuts && !status; cut++) {
        evener_block part = evener_block_of(whole->block[EVENER_ROWS].size, whole->block[EVENER_COLUMNS].size);
        *(axis == EVENER_ROWS ? &part.rows : &part.columns) = evener_range_slice(along, cut, cuts);
        part.rows =
            evener_range_common(part.rows, evener_written_rows(&p->distribution->shape, whole->block, part.columns));
        if (part.rows.count > 0)
            status = evener_workload_add_block(p->distribution->pool, *whole, part, work, error);
    }
    return status;
}

/* One rank partitions, as hosts may round differently. */
evener_status evener_share_units(const evener_matrix_distribution *distribution, int64_t units,
                                 const evener_point mine[EVENER_SHARE_POINTS], int64_t **shares, evener_error *error)
{
    const size_t ranks = (size_t)distribution->ranks;
    const int bytes = EVENER_SHARE_POINTS * sizeof *mine;
    evener_point *points =
        evener_take(distribution->pool, distribution->rank == 0 ? ranks * EVENER_SHARE_POINTS : 0, evener_point);
    int64_t *found = evener_take(distribution->pool, ranks, int64_t);
    evener_status status = evener_pool_check(distribution->pool, error);

    *shares = NULL;
    if (!evener_all_fine(distribution->comm, &status, error))
        return status;
    MPI_Gather(mine, bytes, MPI_BYTE, points, bytes, MPI_BYTE, 0, distribution->comm);
    if (distribution->rank == 0 &&
        evener_partition_points(units, ranks, points, EVENER_SHARE_POINTS, "geometric", found, &(evener_error){0}))
        found[0] = -1;
    MPI_Bcast(found, distribution->ranks, MPI_INT64_T, 0, distribution->comm);
    *shares = found[0] < 0 ? NULL : found;
    return EVENER_OK;
}

typedef evener_status way(const evener_planning *planning, evener_workload *work, evener_error *error);

static way *const ways[] = {[EVENER_KEEPS_C] = evener_keep_c,
                            [EVENER_KEEPS_GPU] = evener_keep_on_gpu,
                            [EVENER_KEEPS_NONE] = evener_keep_none,
                            [EVENER_KEEPS_A] = evener_keep_operand,
                            [EVENER_KEEPS_B] = evener_keep_operand};

/* Collective, with an agreed status. Also gives the fastest rank's time. */
static evener_status fill(const evener_planning *p, way *how, evener_workload *work, double *shortest,
                          evener_error *error)
{
    evener_status status = how(p, work, error);

    if (!evener_all_fine(p->distribution->comm, &status, error))
        return status;
    const evener_tile_cost cost = evener_workload_predict(p, work);
    double extremes[] = {cost.seconds, -cost.seconds};
    /* As an integer, the sum is the same on all ranks. */
    int64_t moved = (int64_t)fmin(cost.fetched + cost.returned, 0x1p62 / p->distribution->ranks);

    MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_DOUBLE, MPI_MAX, p->distribution->comm);
    MPI_Allreduce(MPI_IN_PLACE, &moved, 1, MPI_INT64_T, MPI_SUM, p->distribution->comm);
    work->seconds = extremes[0];
    work->moved = (double)moved;
    *shortest = -extremes[1];
    return EVENER_OK;
}

/* Collective, with an agreed status. */
static evener_status consider(const evener_planning *p, way *how, evener_kept kept, evener_workload *best,
                              evener_error *error)
{
    evener_workload other = {.kept = kept};
    const evener_status status = fill(p, how, &other, &(double){0}, error);
    const bool better =
        !status && (other.seconds < worthwhile * best->seconds ||
                    (other.seconds < near_tie * best->seconds && other.moved < worthwhile * best->moved));

    *best = better ? other : *best;
    return status;
}

/* Collective, with an agreed status. A way is not even predicted if the terms of C alone would be more traffic than
 * keeping C is, and more than half of A and B. */
static evener_status choose(const evener_planning *p, evener_kept wanted, evener_workload *work, evener_error *error)
{
    const evener_shape *s = &p->distribution->shape;
    double shortest = 0;

    *work = (evener_workload){.kept = wanted == EVENER_KEEPS_ANY ? EVENER_KEEPS_C : wanted};
    evener_status status = fill(p, ways[work->kept], work, &shortest, error);
    if (status || !isfinite(work->seconds) || work->kept != EVENER_KEEPS_C || p->distribution->ranks == 1)
        return status;

    const double most = fmax(work->moved, (double)(s->m + s->n) * (double)s->k / 2);
    const evener_kept last = p->distribution->in_files ? EVENER_KEEPS_NONE : EVENER_KEEPS_B;
    if (!p->guesses && !p->distribution->in_files && shortest < worthwhile * work->seconds)
        status = consider(p, evener_rebalance, EVENER_KEEPS_C, work, error);
    if (!status && wanted == EVENER_KEEPS_ANY && p->shares_gpus && !p->guesses && !p->distribution->in_files)
        status = consider(p, evener_keep_on_gpu, EVENER_KEEPS_GPU, work, error);
    for (evener_kept kept = EVENER_KEEPS_NONE; !status && wanted == EVENER_KEEPS_ANY && kept <= last; kept++)
        if (evener_terms_per_entry(p->distribution, kept) * (double)s->m * (double)s->n < most)
            status = consider(p, ways[kept], kept, work, error);
    return status;
}

/* Collective. If all ranks share memory, a piece's owner copies it once, as its threads do in staging. */
static void find_what_is_shared(evener_planning *p)
{
    const evener_distributed *h = p->handle;
    const int64_t host = (int64_t)(evener_hash_text(0, evener_this_host().text) / 2);
    int64_t most[] = {host, -host, !h->arena.shared, evener_engine_shared_gpus(h->engine) != 0};

    MPI_Allreduce(MPI_IN_PLACE, most, 4, MPI_INT64_T, MPI_MAX, p->distribution->comm);
    p->in_memory = most[0] == -most[1] && !most[2] && h->bandwidth == 0;
    p->shares_gpus = most[3];
    if (p->in_memory)
        p->bandwidth = fmax(p->bandwidth, evener_engine_staging_rate(h->engine));
}

evener_status evener_workload_choose(const evener_distributed *h, const evener_matrix_distribution *distribution,
                                     evener_workload *work, evener_error *error)
{
    evener_planning p = {h, distribution,
                         !h->predicts_all &&
                             !evener_repays(evener_guess_seconds(&distribution->shape, 1), EVENER_AGREEING),
                         .bandwidth = h->bandwidth > 0 ? h->bandwidth : usual_bandwidth};
    int wanted = (int)(evener_is_trsm(distribution) ? EVENER_KEEPS_NONE : h->kept);

    MPI_Allreduce(MPI_IN_PLACE, &wanted, 1, MPI_INT, MPI_MAX, distribution->comm);
    if (!p.guesses) {
        /* If there is anything to measure, one rank of a host does so undisturbed, and the others find it in the cache.
         */
        if (h->leads)
            evener_engine_measure(h->engine, distribution->shape.type, &(evener_error){0});
        evener_agree(distribution->comm, EVENER_OK, error);
        evener_engine_measure(h->engine, distribution->shape.type, &(evener_error){0});
        find_what_is_shared(&p);
    }
    evener_status status = choose(&p, (evener_kept)wanted, work, error);
    if (!status && !isfinite(work->seconds)) {
        p.guesses = true;
        status = choose(&p, (evener_kept)wanted, work, error);
    }
    work->seconds = status || p.guesses ? INFINITY : work->seconds;
    return status;
}
