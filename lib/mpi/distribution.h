/* The distribution of a product's matrices over the ranks. Every rank knows all of it. */
#ifndef EVENER_MPI_DISTRIBUTION_H
#define EVENER_MPI_DISTRIBUTION_H

#include <evener/distributed.h>

#include "base/array.h"
#include "mpi/piece.h"

/* A matrix has the first two axes, and a product all three sides. */
enum { EVENER_ROWS, EVENER_COLUMNS, EVENER_K };

typedef struct {
    evener_index_set axes[3][2]; /* by evener_matrix, then rows and columns as stored */
} evener_local_parts;

typedef struct {
    MPI_Comm comm;
    int rank, ranks;
    evener_shape shape;   /* without leading dimensions; k is 0 if alpha is */
    evener_part parts[3]; /* this rank's */
    evener_pool *pool;    /* for all that lasts as long as the call */

    evener_local_parts *local; /* by rank */
    evener_range *ranges;      /* all of theirs */
    size_t longest;            /* of their lists */
    evener_range sides[3];     /* all of m, n and k */
    /* No rank holds A or B, the parts of C already follow the ranks' speeds, and each rank knows only its own. */
    bool in_files;
} evener_matrix_distribution;

/* Collective, with an agreed status. Checks the fields up to `parts` and fills in the rest. `status` is that of the
 * caller's own checks. */
evener_status evener_matrix_distribution_gather(evener_matrix_distribution *distribution, evener_status status,
                                                evener_error *error);

/* The first other rank that holds an entry of this rank's part too; -1 if none does. */
int evener_overlapping_rank(const evener_matrix_distribution *distribution, evener_matrix matrix);

static inline evener_index_set evener_whole_side(const evener_matrix_distribution *distribution, int side)
{
    const evener_range *range = &distribution->sides[side];

    return (evener_index_set){range->count > 0, (evener_range *)range, range->count};
}

/* The axis of A or B, as stored, that k runs along. */
static inline int evener_k_axis(const evener_shape *shape, evener_matrix matrix)
{
    return (matrix == EVENER_A ? shape->trans_a == EVENER_PLAIN : shape->trans_b != EVENER_PLAIN) ? EVENER_COLUMNS
                                                                                                  : EVENER_ROWS;
}

static inline evener_array evener_local_array(const evener_matrix_distribution *distribution, evener_matrix matrix)
{
    return (evener_array){distribution->parts[matrix].data, distribution->parts[matrix].ld, EVENER_AT_OWNER};
}

static inline int64_t evener_local_entries(const evener_matrix_distribution *distribution, int rank,
                                           evener_matrix matrix)
{
    const evener_index_set *axes = distribution->local[rank].axes[matrix];

    return axes[EVENER_ROWS].size * axes[EVENER_COLUMNS].size;
}

#endif
