#include "mpi/tile.h"

#include <math.h>
#include <stdlib.h>

#include "engine/worth.h"
#include "mpi/job.h"
#include "partition/points.h"

/* Predictions are rough, so a move must promise this fraction of the time without it. */
static const double worthwhile = 0.85;

/* Of a rank's model, whose units are entries of C. */
enum { POINTS = 5 };

static const evener_index_set *part_of(const evener_matrix_distribution *distribution, int rank)
{
    return distribution->local[rank].axes[EVENER_RESULT];
}

static int64_t all_entries(const evener_matrix_distribution *distribution)
{
    int64_t total = 0;

    for (int rank = 0; rank < distribution->ranks; rank++)
        total += evener_local_entries(distribution, rank, EVENER_RESULT);
    return total;
}

static double longest(const evener_matrix_distribution *distribution, double seconds)
{
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, distribution->comm);
    return seconds;
}

/* Another rank's columns come in as many equal tiles as the buffer demands. */
static evener_status add_tiles(const evener_distributed *h, const evener_matrix_distribution *distribution, int home,
                               evener_range columns, evener_workload *work, evener_error *error)
{
    const int64_t rows = part_of(distribution, home)[EVENER_ROWS].size;

    if (rows == 0 || columns.count == 0)
        return EVENER_OK;
    const int64_t cuts =
        home == distribution->rank ? 1 : evener_divide_up(columns.count, evener_tile_widest(h, distribution, rows));
    evener_tile *more = reallocarray(work->tiles, work->count + (size_t)cuts, sizeof *more);
    if (!more)
        return evener_no_memory(error);
    work->tiles = more;
    for (int64_t cut = 0; cut < cuts; cut++)
        more[work->count++] = (evener_tile){.owner = home, .columns = evener_range_slice(columns, cut, cuts)};
    return EVENER_OK;
}

static double predict_work(const evener_distributed *h, const evener_matrix_distribution *distribution,
                           const evener_workload *work)
{
    double seconds = 0;

    for (const evener_tile *tile = work->tiles; tile < work->tiles + work->count; tile++)
        seconds += evener_tile_predict(h, distribution, part_of(distribution, tile->owner)[EVENER_ROWS].size,
                                       tile->columns.count, tile->owner != distribution->rank);
    return seconds;
}

/* Up to its own part, and then with tiles like the largest part on top of that. A point with d = 0 is left out. */
static void model_rank(const evener_distributed *h, const evener_matrix_distribution *distribution, double own_seconds,
                       evener_point points[POINTS])
{
    const evener_index_set *own = part_of(distribution, distribution->rank);
    const int64_t rows = own[EVENER_ROWS].size, columns = own[EVENER_COLUMNS].size;
    int largest = 0;

    for (int rank = 1; rank < distribution->ranks; rank++)
        if (evener_local_entries(distribution, rank, EVENER_RESULT) >
            evener_local_entries(distribution, largest, EVENER_RESULT))
            largest = rank;
    const int64_t tall = part_of(distribution, largest)[EVENER_ROWS].size;
    const int64_t wide =
        evener_min(part_of(distribution, largest)[EVENER_COLUMNS].size, evener_tile_widest(h, distribution, tall));
    const int64_t narrow = evener_divide_up(wide, 4), many = evener_divide_up(all_entries(distribution), tall * wide);
    const double tile = evener_tile_predict(h, distribution, tall, wide, true);

    points[0] =
        (evener_point){rows * (columns / 4), .time = evener_tile_predict(h, distribution, rows, columns / 4, false)};
    points[1] = (evener_point){rows * columns, .time = own_seconds};
    points[2] = (evener_point){points[1].d + tall * narrow,
                               .time = own_seconds + evener_tile_predict(h, distribution, tall, narrow, true)};
    points[3] = (evener_point){points[1].d + tall * wide, .time = own_seconds + tile};
    points[4] = (evener_point){points[1].d + many * tall * wide, .time = own_seconds + (double)many * tile};
}

/* Where no partition can be had, as when a rank cannot predict others' tiles, the shares are the ranks' parts. */
static void partition(const evener_matrix_distribution *distribution, const evener_point points[], int64_t shares[])
{
    if (evener_partition_points(all_entries(distribution), (size_t)distribution->ranks, points, POINTS, "geometric",
                                shares, &(evener_error){0}))
        for (int rank = 0; rank < distribution->ranks; rank++)
            shares[rank] = evener_local_entries(distribution, rank, EVENER_RESULT);
}

/* Pairs the ranks that have too much with those that have too little, in order and in whole columns. */
static evener_status deal(const evener_distributed *h, const evener_matrix_distribution *distribution, int64_t shares[],
                          evener_workload *work, evener_error *error)
{
    int64_t *wanted = shares, kept = 0;
    evener_status status = EVENER_OK;

    for (int rank = 0; rank < distribution->ranks; rank++)
        wanted[rank] -= evener_local_entries(distribution, rank, EVENER_RESULT);
    for (int home = 0, taker = 0; !status && home < distribution->ranks; home++) {
        const int64_t rows = part_of(distribution, home)[EVENER_ROWS].size;
        int64_t end = part_of(distribution, home)[EVENER_COLUMNS].size;

        while (!status && rows > 0 && -wanted[home] > rows / 2 && taker < distribution->ranks) {
            const int64_t columns = (evener_min(-wanted[home], wanted[taker]) + (rows - 1) / 2) / rows;
            if (columns <= 0) {
                taker++;
                continue;
            }
            end -= columns;
            wanted[home] = evener_min(wanted[home] + columns * rows, 0);
            wanted[taker] = evener_max(wanted[taker] - columns * rows, 0);
            if (taker == distribution->rank)
                status = add_tiles(h, distribution, home, (evener_range){end, columns}, work, error);
        }
        kept = home == distribution->rank ? end : kept;
    }
    return status ? status : add_tiles(h, distribution, distribution->rank, (evener_range){0, kept}, work, error);
}

/* Collective. One rank partitions, as hosts may round differently. */
static evener_status propose(const evener_distributed *h, const evener_matrix_distribution *distribution,
                             double own_seconds, evener_workload *work, evener_error *error)
{
    evener_point mine[POINTS],
        *points = evener_take(distribution->pool, (size_t)distribution->ranks * POINTS, evener_point);
    int64_t *shares = evener_take(distribution->pool, (size_t)distribution->ranks, int64_t);
    evener_status status = evener_pool_check(distribution->pool, error);

    if (!evener_all_fine(distribution->comm, &status, error))
        return status;
    model_rank(h, distribution, own_seconds, mine);
    MPI_Gather(mine, sizeof mine, MPI_BYTE, points, sizeof mine, MPI_BYTE, 0, distribution->comm);
    if (distribution->rank == 0)
        partition(distribution, points, shares);
    MPI_Bcast(shares, distribution->ranks, MPI_INT64_T, 0, distribution->comm);
    return evener_agree(distribution->comm, deal(h, distribution, shares, work, error), error);
}

evener_status evener_rebalance(const evener_distributed *h, const evener_matrix_distribution *distribution,
                               evener_workload *work, evener_error *error)
{
    const evener_range columns = {0, part_of(distribution, distribution->rank)[EVENER_COLUMNS].size};
    evener_status status = add_tiles(h, distribution, distribution->rank, columns, work, error);
    const bool small =
        !h->predicts_all && !evener_repays(evener_guess_seconds(&distribution->shape, 1), EVENER_AGREEING);

    /* If there is anything to measure, one rank of a host does so undisturbed, and the others find it in the cache. */
    if (!small && h->leads)
        evener_engine_measure(h->engine, distribution->shape.type, &(evener_error){0});
    if (!evener_all_fine(distribution->comm, &status, error) || small)
        return status;
    const double own = predict_work(h, distribution, work);
    work->seconds = longest(distribution, own);
    if (!isfinite(work->seconds) || -longest(distribution, -own) >= worthwhile * work->seconds)
        return EVENER_OK;

    evener_workload other = {0};
    status = propose(h, distribution, own, &other, error);
    if (!status &&
        (other.seconds = longest(distribution, predict_work(h, distribution, &other))) < worthwhile * work->seconds) {
        free(work->tiles);
        *work = other;
    } else {
        free(other.tiles);
    }
    return status;
}
