/* Who holds what of a distributed product's matrices. Every rank has the whole atlas. */
#ifndef EVENER_MPI_ATLAS_H
#define EVENER_MPI_ATLAS_H

#include <evener/distributed.h>

#include "mpi/piece.h"

enum { EVENER_ROWS, EVENER_COLUMNS };

typedef struct {
    evener_shadow axes[3][2]; /* by evener_matrix, then rows and columns as stored */
} evener_lot;

typedef struct {
    MPI_Comm comm;
    int rank, ranks;
    evener_shape shape;   /* without leading dimensions; k is 0 if alpha is */
    evener_part parts[3]; /* this rank's */

    evener_lot *holdings; /* by rank */
    evener_range *ranges; /* all of theirs */
    size_t longest;       /* of their lists */
} evener_atlas;

/* Collective, with an agreed status. Checks the fields up to `parts` and fills in the rest. `status` is that of the
 * caller's own checks. Free the atlas in any case. */
evener_status evener_atlas_gather(evener_atlas *atlas, evener_status status, evener_error *error);
void evener_atlas_free(evener_atlas *atlas);

/* The axis of A or B, as stored, that the terms of the sums run along. */
static inline int evener_term_axis(const evener_shape *shape, evener_matrix matrix)
{
    return (matrix == EVENER_A ? shape->trans_a == EVENER_PLAIN : shape->trans_b != EVENER_PLAIN) ? EVENER_COLUMNS
                                                                                                  : EVENER_ROWS;
}

static inline evener_array evener_held(const evener_atlas *atlas, evener_matrix matrix)
{
    return (evener_array){atlas->parts[matrix].data, atlas->parts[matrix].ld, EVENER_HELD};
}

static inline int64_t evener_held_entries(const evener_atlas *atlas, int rank, evener_matrix matrix)
{
    const evener_shadow *axes = atlas->holdings[rank].axes[matrix];

    return axes[EVENER_ROWS].size * axes[EVENER_COLUMNS].size;
}

#endif
