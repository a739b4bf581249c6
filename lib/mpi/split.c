/* The ways in which C travels: ranks multiply their own part of A or B, or split k among them. */
#include "mpi/workload.h"

#include <stdlib.h>

#include "mpi/segments.h"

static evener_tile whole_product(const evener_matrix_distribution *distribution)
{
    return (evener_tile){
        EVENER_ANY_OWNER,
        {evener_whole_side(distribution, EVENER_ROWS), evener_whole_side(distribution, EVENER_COLUMNS)},
        .k = evener_whole_side(distribution, EVENER_K)};
}

static evener_status add_whole(const evener_planning *p, const evener_tile *tile, int axis, evener_workload *work,
                               evener_error *error)
{
    return evener_workload_add(p, tile, axis, (evener_range){0, tile->block[axis].size}, work, error);
}

/* The other operand's side is cut, so that nothing is fetched twice. */
evener_status evener_keep_operand(const evener_planning *p, evener_workload *work, evener_error *error)
{
    const evener_matrix_distribution *distribution = p->distribution;
    const evener_matrix matrix = work->kept == EVENER_KEEPS_A ? EVENER_A : EVENER_B;
    const evener_index_set *own = distribution->local[distribution->rank].axes[matrix];
    const int along = evener_k_axis(&distribution->shape, matrix);
    evener_tile tile = whole_product(distribution);

    work->sums = true;
    tile.k = own[along];
    tile.block[matrix] = own[!along];
    return add_whole(p, &tile, !matrix, work, error);
}

/* Collective, with an agreed status. Shares of a side of the product, or of k, with which the ranks end together. */
static evener_status share_side(const evener_planning *p, int side, int64_t **shares, evener_error *error)
{
    const evener_matrix_distribution *distribution = p->distribution;
    const evener_range whole = distribution->sides[side];
    const int64_t equal = evener_divide_up(whole.count, distribution->ranks);
    evener_point points[EVENER_SHARE_POINTS] = {{.d = equal / 8}, {.d = equal}, {.d = whole.count}};
    evener_tile tile = {.owner = EVENER_ANY_OWNER};
    evener_index_set *const sides[] = {&tile.block[EVENER_ROWS], &tile.block[EVENER_COLUMNS], &tile.k};
    int64_t *equals = evener_take(distribution->pool, (size_t)distribution->ranks, int64_t);

    for (evener_point *point = points; point < points + EVENER_SHARE_POINTS; point++) {
        for (int i = 0; i < 3; i++)
            sides[i]->size = i == side ? point->d : distribution->sides[i].count;
        point->time = evener_tile_predict(p, &tile).seconds;
    }
    const evener_status status = evener_share_units(distribution, whole.count, points, shares, error);
    for (int rank = 0; !status && rank < distribution->ranks; rank++)
        equals[rank] = evener_range_slice(whole, rank, distribution->ranks).count;
    *shares = *shares ? *shares : equals;
    return status;
}

/* A rank that holds so many rows of A and columns of B in a group of segments. */
typedef struct {
    int64_t held;
    size_t group;
    int rank;
} holder;

static int most_held_first(const void *left, const void *right)
{
    const holder *a = left, *b = right;

    if (a->held != b->held)
        return a->held > b->held ? -1 : 1;
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group) : a->rank - b->rank;
}

typedef struct {
    const evener_matrix_distribution *distribution;
    evener_segments segments;
    int64_t *wanted, *given; /* by rank, and by group */
    holder *holders;
    size_t holder_count;
    evener_index_set mine;
} dealer;

/* A group's first index stands for all, as it does exactly on a grid. */
static bool list_holders(dealer *d)
{
    for (size_t group = 0; group < d->segments.group_count; group++)
        for (int rank = 0; rank < d->distribution->ranks; rank++) {
            holder found = {0, group, rank};
            for (evener_matrix matrix = EVENER_A; matrix <= EVENER_B; matrix++) {
                const evener_index_set *axes = d->distribution->local[rank].axes[matrix];
                const int along = evener_k_axis(&d->distribution->shape, matrix);
                if (evener_index_set_position(&axes[along], d->segments.groups[group].first->k.first) >= 0)
                    found.held += axes[!along].size;
            }
            if (found.held > 0 && !evener_grow(d->holders, d->holder_count))
                return false;
            if (found.held > 0)
                d->holders[d->holder_count++] = found;
        }
    return true;
}

/* As much of the group as the rank still wants. Then one of the two is exhausted. */
static void give(dealer *d, size_t group, int rank)
{
    const evener_segment_group *from = &d->segments.groups[group];
    const evener_range positions = {d->given[group], evener_min(from->size - d->given[group], d->wanted[rank])};

    if (rank == d->distribution->rank && positions.count > 0)
        evener_segment_group_select(from, positions, &d->mine);
    d->given[group] += positions.count;
    d->wanted[rank] -= positions.count;
}

/* Each rank gets its share from the indices of which it holds most. All ranks deal alike, and keep their own. */
static evener_status deal_k(const evener_matrix_distribution *distribution, int64_t shares[], evener_tile *tile,
                            evener_error *error)
{
    dealer d = {distribution, .wanted = shares};
    const bool fine = evener_segments_find(distribution, tile->block, &tile->k, -1, &d.segments) &&
                      (d.given = evener_take(distribution->pool, d.segments.group_count, int64_t)) &&
                      (d.mine.ranges = evener_take(distribution->pool, d.segments.count, evener_range)) &&
                      list_holders(&d);

    if (fine) {
        if (d.holder_count > 0)
            qsort(d.holders, d.holder_count, sizeof *d.holders, most_held_first);
        for (size_t i = 0; i < d.holder_count; i++)
            give(&d, d.holders[i].group, d.holders[i].rank);
        for (size_t group = 0, rank = 0; group < d.segments.group_count && rank < (size_t)distribution->ranks;) {
            give(&d, group, (int)rank);
            ++*(shares[rank] == 0 ? &rank : &group);
        }
        evener_index_set_sort(&d.mine);
    }
    tile->k = d.mine;
    free(d.holders);
    evener_segments_free(&d.segments);
    return fine ? EVENER_OK : evener_no_memory(error);
}

evener_status evener_keep_none(const evener_planning *p, evener_workload *work, evener_error *error)
{
    const evener_matrix_distribution *distribution = p->distribution;
    const evener_shape *s = &distribution->shape;
    const int side = !evener_is_trsm(distribution) ? EVENER_K : s->side == EVENER_LEFT ? EVENER_COLUMNS : EVENER_ROWS;
    evener_tile tile = whole_product(distribution);
    int64_t *shares, before = 0;
    evener_status status = share_side(p, side, &shares, error);

    if (status)
        return status;
    if ((work->sums = side == EVENER_K))
        return (status = deal_k(distribution, shares, &tile, error))
                   ? status
                   : add_whole(p, &tile, s->m > s->n ? EVENER_ROWS : EVENER_COLUMNS, work, error);
    for (int rank = 0; rank < distribution->rank; rank++)
        before += shares[rank];
    return evener_workload_add(p, &tile, side, (evener_range){before, shares[distribution->rank]}, work, error);
}
