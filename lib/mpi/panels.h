/* A tile's panels of k, in order. */
#ifndef EVENER_MPI_PANELS_H
#define EVENER_MPI_PANELS_H

#include "mpi/distribution.h"

typedef struct {
    size_t count;
    evener_index_set *k;      /* of each panel, in the order in which they lie in it */
    evener_range *ranges;     /* all of theirs */
    size_t longest;           /* of their lists */
    evener_index_set *solved; /* in a solve, the rows or columns of C that each panel finishes; else NULL */
} evener_panels;

/* For the block of C with these rows and columns. Indices with the same owners go together, so that in a block-cyclic
 * matrix a panel is one rectangle of one rank's array, however small the blocks are. First come the panels that need
 * nothing from others. The rest start at a different place for each rank (Cannon 1969), so that not all ask one owner
 * at once. */
evener_status evener_panels_by_owners(const evener_matrix_distribution *distribution, const evener_index_set block[2],
                                      const evener_index_set *k, int64_t deepest, evener_panels *panels,
                                      evener_error *error);

/* Simply one after the other, so that a rank's own indices stay a rectangle of its array. */
evener_status evener_panels_in_order(evener_pool *pool, const evener_index_set *k, int64_t deepest,
                                     evener_panels *panels, evener_error *error);

/* All of k, one range after the other, so that on a grid all owners copy for every panel. Within one, the indices with
 * the same owners lie together. The first has the depth `first`, unless that is 0. */
evener_status evener_panels_from_all(const evener_matrix_distribution *distribution, const evener_index_set block[2],
                                     int64_t first, int64_t deepest, evener_panels *panels, evener_error *error);

#endif
