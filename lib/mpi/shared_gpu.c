/* The way for ranks that share a GPU: the first multiplies for all, and the others only copy. So an entry of A or B is
 * copied and uploaded once however many of them need it, and they do not take turns on the GPU. */
#include "mpi/workload.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "engine/engine.h"
#include "mpi/job.h"
#include "platform/hosts.h"
#include "summa/panel.h"

/* The same for the ranks that work together; 0 for one that works for itself. One whose part of C overlaps another's
 * does, since a tile's result goes to every holder. */
static uint64_t own_key(const evener_planning *p)
{
    const evener_matrix_distribution *distribution = p->distribution;
    const bool takes_part = evener_local_entries(distribution, distribution->rank, EVENER_RESULT) > 0 &&
                            evener_overlapping_rank(distribution, EVENER_RESULT) < 0;
    const uint64_t gpus = takes_part ? evener_engine_shared_gpus(p->handle->engine) : 0;

    return gpus ? evener_hash_text(gpus, evener_this_host().text) : 0;
}

/* The two have no index in common. False when out of memory. */
static bool unite(evener_pool *pool, evener_index_set *set, const evener_index_set *more, bool sorted)
{
    const size_t count = set->count + more->count;
    evener_index_set both = {count, evener_take(pool, count, evener_range), set->size + more->size};

    if (!both.ranges)
        return false;
    memcpy(both.ranges, set->ranges, set->count * sizeof *both.ranges);
    memcpy(both.ranges + set->count, more->ranges, more->count * sizeof *both.ranges);
    if (sorted)
        evener_index_set_sort(&both);
    *set = (evener_index_set){.ranges = both.ranges};
    for (size_t i = 0; i < count; i++)
        evener_index_set_append(set, both.ranges[i]);
    return true;
}

/* Joins, along one axis, the tiles that are equal along the other. On a grid, both axes in turn make one tile of whole
 * rows or columns of ranks. Each rank's rows stay together, as long runs are copied faster, unless a triangle needs
 * them in order. False when out of memory. */
static bool join(const evener_matrix_distribution *distribution, int axis, evener_tile tiles[], size_t *count)
{
    const bool sorted = axis == EVENER_COLUMNS || evener_writes_triangle(&distribution->shape);

    for (size_t i = 0; i < *count; i++)
        for (size_t j = *count - 1; j > i; j--) {
            const evener_index_set *own = &tiles[i].block[!axis], *other = &tiles[j].block[!axis];
            if (own->size != other->size || evener_index_sets_common(own, other) < own->size)
                continue;
            if (!unite(distribution->pool, &tiles[i].block[axis], &tiles[j].block[axis], sorted))
                return false;
            tiles[j] = tiles[--*count];
        }
    return true;
}

/* The GPU waits for the first panel, so that is thin, unless one more step costs more than it saves. */
static void start_early(const evener_planning *p, evener_tile *tile)
{
    evener_tile early = *tile;

    early.first_depth = evener_round_up(evener_panel_depth(tile->k.size, tile->depth) / 3, 16);
    if (early.first_depth <= evener_min(tile->depth, tile->k.size - 1) &&
        evener_tile_predict(p, &early).seconds < evener_tile_predict(p, tile).seconds)
        *tile = early;
}

/* The others need no buffers, so it has theirs too. */
static evener_status drive(const evener_planning *p, const uint64_t keys[], int sharers, evener_workload *work,
                           evener_error *error)
{
    const evener_matrix_distribution *distribution = p->distribution;
    evener_tile *tiles = evener_take(distribution->pool, (size_t)sharers, evener_tile);
    evener_distributed handle = *p->handle;
    evener_planning for_all = *p;
    evener_status status = EVENER_OK;
    size_t count = 0;

    handle.budget *= handle.capped ? 1 : sharers;
    for_all.handle = &handle;
    for (int rank = 0; tiles && rank < distribution->ranks; rank++) {
        const evener_index_set *part = distribution->local[rank].axes[EVENER_RESULT];
        if (keys[rank] == keys[distribution->rank])
            tiles[count++] = (evener_tile){EVENER_ANY_OWNER,
                                           {part[EVENER_ROWS], part[EVENER_COLUMNS]},
                                           evener_whole_side(distribution, EVENER_K),
                                           .sharers = sharers};
    }
    if (!tiles || !join(distribution, EVENER_COLUMNS, tiles, &count) || !join(distribution, EVENER_ROWS, tiles, &count))
        return evener_no_memory(error);
    for (const evener_tile *tile = tiles; !status && tile < tiles + count; tile++) {
        const int longer =
            tile->block[EVENER_ROWS].size > tile->block[EVENER_COLUMNS].size ? EVENER_ROWS : EVENER_COLUMNS;
        status = evener_workload_add(&for_all, tile, longer, (evener_range){0, tile->block[longer].size}, work, error);
    }
    for (size_t i = 0; !status && i < work->count; i++)
        work->tiles[i].depth = evener_tile_depth(&handle, distribution, &work->tiles[i]);
    if (!status && work->count > 0)
        start_early(p, work->tiles);
    return status;
}

evener_status evener_keep_on_gpu(const evener_planning *p, evener_workload *work, evener_error *error)
{
    const evener_matrix_distribution *distribution = p->distribution;
    const uint64_t mine = own_key(p);
    int sharers = 0;

    work->driver = distribution->rank;
    work->offloaded = evener_take(distribution->pool, (size_t)distribution->ranks, int);
    evener_status status = evener_pool_check(distribution->pool, error);
    uint64_t *keys = evener_gather(distribution->comm, &mine, sizeof mine, &status, error);
    if (!keys)
        return status;
    for (int rank = 0; mine && rank < distribution->ranks; rank++)
        if (keys[rank] == mine && sharers++ == 0)
            work->driver = rank;

    work->sums = sharers > 1 && evener_reads_c(&distribution->shape);
    if (work->driver == distribution->rank)
        status = sharers > 1 ? drive(p, keys, sharers, work, error) : evener_keep_c(p, work, error);
    free(keys);
    return status;
}
