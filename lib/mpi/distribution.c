#include "mpi/distribution.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/job.h"

static const char *const axis_names[] = {"row", "column"};

/* What a rank tells the others first. Scalars are compared by their bits, so that a NaN agrees with itself. */
typedef struct {
    int64_t common[10];
    int64_t counts[3][2];
} summary;

static int64_t extent(const evener_shape *s, evener_matrix matrix, int axis)
{
    if (matrix == EVENER_RESULT)
        return axis == EVENER_ROWS ? s->m : s->n;
    return axis == evener_k_axis(s, matrix) ? s->k : matrix == EVENER_A ? s->m : s->n;
}

static evener_index_set listed(const evener_part *part, int axis)
{
    return axis == EVENER_ROWS ? (evener_index_set){part->row_ranges, (evener_range *)part->rows, 0}
                               : (evener_index_set){part->column_ranges, (evener_range *)part->columns, 0};
}

static evener_status check_shape(const evener_shape *s, evener_error *error)
{
    const double m = (double)s->m, n = (double)s->n, k = (double)s->k;

    if ((unsigned)s->trans_a > EVENER_CONJUGATED || (unsigned)s->trans_b > EVENER_CONJUGATED)
        return evener_fail(error, EVENER_BAD_INPUT, "the forms are %d and %d; they must be those of evener_form",
                           (int)s->trans_a, (int)s->trans_b);
    if (m < 0 || n < 0 || k < 0 || m * n + m * k + k * n > 0x1p56)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "m, n and k are %" PRId64 ", %" PRId64 " and %" PRId64
                           "; none may be negative, and the matrices may have 2^56 entries in all",
                           s->m, s->n, s->k);
    return EVENER_OK;
}

static evener_status check_part(const evener_shape *shape, evener_matrix matrix, const evener_part *part,
                                evener_error *error)
{
    const char name = "ABC"[matrix];
    int64_t sizes[2] = {0};

    for (int axis = 0; axis < 2; axis++) {
        const evener_index_set list = listed(part, axis);
        const int64_t end = extent(shape, matrix, axis);
        if (list.count > 0 && !list.ranges)
            return evener_fail(error, EVENER_BAD_INPUT, "the %s ranges of %c are NULL", axis_names[axis], name);
        for (size_t i = 0; i < list.count; i++) {
            const evener_range r = list.ranges[i];
            if (r.first < (i > 0 ? evener_range_end(list.ranges[i - 1]) : 0) || r.count < 0 || r.count > end - r.first)
                return evener_fail(error, EVENER_BAD_INPUT,
                                   "%s range %zu of %c is %" PRId64 " from %" PRId64
                                   "; ranges must rise without overlap, within its %" PRId64 " %ss",
                                   axis_names[axis], i, name, r.count, r.first, end, axis_names[axis]);
            sizes[axis] += r.count;
        }
    }
    if (sizes[0] > 0 && sizes[1] > 0 && !part->data)
        return evener_fail(error, EVENER_BAD_INPUT, "the data of %c is NULL, but its part is not empty", name);
    if (sizes[0] > 0 && sizes[1] > 0 && part->ld < sizes[0])
        return evener_fail(error, EVENER_BAD_INPUT, "ld of %c is %" PRId64 ", but its part has %" PRId64 " rows", name,
                           part->ld, sizes[0]);
    return EVENER_OK;
}

static summary summarise(const evener_matrix_distribution *distribution)
{
    const evener_shape *s = &distribution->shape;
    summary mine = {.common = {s->type, s->trans_a, s->trans_b, s->m, s->n, s->k}};

    memcpy(&mine.common[6], (double[]){s->alpha[0] + 0., s->alpha[1] + 0., s->beta[0] + 0., s->beta[1] + 0.},
           4 * sizeof(double));
    for (int matrix = 0; matrix < 3; matrix++)
        for (int axis = 0; axis < 2; axis++)
            mine.counts[matrix][axis] = (int64_t)listed(&distribution->parts[matrix], axis).count;
    return mine;
}

static evener_status compare(const summary *mine, const summary *first, evener_error *error)
{
    static const char *const names[] = {"the type", "trans_a", "trans_b", "m",    "n",
                                        "k",        "alpha",   "alpha",   "beta", "beta"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (mine->common[i] != first->common[i])
            return evener_fail(error, EVENER_BAD_INPUT, "%s differs from that of the first rank", names[i]);
    return EVENER_OK;
}

/* Points the local parts into one array, and sets MPI's counts and offsets in integers. */
static evener_status make_room(evener_matrix_distribution *distribution, const summary summaries[], int counts[],
                               int offsets[], evener_error *error)
{
    size_t total = 0;

    for (int pass = 0; pass < 2; pass++) {
        if (pass == 1 &&
            (total > INT_MAX / 2 || !(distribution->ranges = evener_take(distribution->pool, total, evener_range))))
            return evener_fail(error, EVENER_NO_ROOM, "no room for the ranks' %zu ranges", total);
        total = 0;
        for (int rank = 0; rank < distribution->ranks; rank++) {
            offsets[rank] = (int)(2 * total);
            for (int i = 0; i < 6; i++) {
                const size_t count = (size_t)summaries[rank].counts[i / 2][i % 2];
                if (pass == 1)
                    distribution->local[rank].axes[i / 2][i % 2] =
                        (evener_index_set){count, distribution->ranges + total, 0};
                total += count;
            }
            counts[rank] = (int)(2 * total - (size_t)offsets[rank]);
        }
    }
    return EVENER_OK;
}

/* Drops empty ranges, joins those that touch, and sums them. */
static void tidy(evener_index_set *list)
{
    const size_t count = list->count;

    list->count = 0;
    for (size_t i = 0; i < count; i++)
        evener_index_set_append(list, list->ranges[i]);
}

static void exchange_ranges(evener_matrix_distribution *distribution, const int counts[], const int offsets[])
{
    for (int i = 0; i < 6; i++) {
        const evener_index_set list = listed(&distribution->parts[i / 2], i % 2);
        if (list.count > 0)
            memcpy(distribution->local[distribution->rank].axes[i / 2][i % 2].ranges, list.ranges,
                   list.count * sizeof *list.ranges);
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT64_T, distribution->ranges, counts, offsets, MPI_INT64_T,
                   distribution->comm);
    for (int rank = 0; rank < distribution->ranks; rank++)
        for (int i = 0; i < 6; i++) {
            evener_index_set *list = &distribution->local[rank].axes[i / 2][i % 2];
            tidy(list);
            distribution->longest = list->count > distribution->longest ? list->count : distribution->longest;
        }
}

int evener_overlapping_rank(const evener_matrix_distribution *distribution, evener_matrix matrix)
{
    const evener_index_set *mine = distribution->local[distribution->rank].axes[matrix];

    for (int rank = 0; rank < distribution->ranks; rank++) {
        const evener_index_set *theirs = distribution->local[rank].axes[matrix];
        if (rank != distribution->rank && evener_index_sets_meet(&mine[0], &theirs[0]) &&
            evener_index_sets_meet(&mine[1], &theirs[1]))
            return rank;
    }
    return -1;
}

/* If no rank's part overlaps another's, their entries add up to the matrix just when they cover it. */
static evener_status check_cover(const evener_matrix_distribution *distribution, evener_matrix matrix,
                                 evener_error *error)
{
    const int other = evener_overlapping_rank(distribution, matrix);
    int64_t left =
        extent(&distribution->shape, matrix, EVENER_ROWS) * extent(&distribution->shape, matrix, EVENER_COLUMNS);

    if (other >= 0)
        return evener_fail(error, EVENER_BAD_INPUT, "its part of %c overlaps that of rank %d", "AB"[matrix], other);
    for (int rank = 0; rank < distribution->ranks; rank++)
        left = evener_max(left - evener_local_entries(distribution, rank, matrix), 0);
    return left > 0 ? evener_fail(error, EVENER_BAD_INPUT, "the parts of %c lack %" PRId64 " of its entries",
                                  "AB"[matrix], left)
                    : EVENER_OK;
}

evener_status evener_matrix_distribution_gather(evener_matrix_distribution *distribution, evener_status status,
                                                evener_error *error)
{
    const size_t ranks = (size_t)distribution->ranks;
    const bool unread = distribution->shape.alpha[0] == 0 && distribution->shape.alpha[1] == 0;
    summary *summaries = evener_take(distribution->pool, ranks, summary);
    int *counts = evener_take(distribution->pool, 2 * ranks, int);

    distribution->local = evener_take(distribution->pool, ranks, evener_local_parts);
    if (!status && !(status = evener_pool_check(distribution->pool, error)))
        status = check_shape(&distribution->shape, error);
    if (unread)
        distribution->parts[EVENER_A] = distribution->parts[EVENER_B] = (evener_part){0};
    for (evener_matrix matrix = EVENER_A; !status && matrix <= EVENER_RESULT; matrix++)
        status = check_part(&distribution->shape, matrix, &distribution->parts[matrix], error);
    if (!evener_all_fine(distribution->comm, &status, error))
        return status;

    const summary mine = summarise(distribution);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, summaries, sizeof mine, MPI_BYTE, distribution->comm);
    status = compare(&mine, &summaries[0], error);
    if (!status)
        status = make_room(distribution, summaries, counts, counts + ranks, error);
    if (!evener_all_fine(distribution->comm, &status, error))
        return status;

    exchange_ranges(distribution, counts, counts + ranks);
    distribution->shape.k = unread ? 0 : distribution->shape.k;
    distribution->sides[EVENER_ROWS].count = distribution->shape.m;
    distribution->sides[EVENER_COLUMNS].count = distribution->shape.n;
    distribution->sides[EVENER_K].count = distribution->shape.k;
    for (evener_matrix matrix = EVENER_A; !status && matrix <= EVENER_B; matrix++)
        status = check_cover(distribution, matrix, error);
    return evener_agree(distribution->comm, status, error);
}
