/* A rank's work in the distributed call: its tiles of C, and their panels of k. */
#ifndef EVENER_MPI_TILE_H
#define EVENER_MPI_TILE_H

#include "mpi/distributed.h"

/* A rank's panels of k, in order. Indices with the same owners go together, so that in a
 * block-cyclic matrix a panel is one rectangle of one rank's array, however small the blocks are. */

typedef struct {
    size_t count;
    evener_index_set *k;  /* of each panel, in the order in which they lie in it */
    evener_range *ranges; /* all of theirs */
    size_t longest;       /* of their lists */
} evener_panels;

/* For the block of C with these rows and columns. First come the panels that need nothing from others. The rest
 * start at a different place for each rank (Cannon 1969), so that not all ask one owner at once. */
evener_status evener_panels_make(const evener_matrix_distribution *distribution, const evener_index_set block[2],
                                 int64_t deepest, evener_panels *panels, evener_error *error);

/* All the rows and some of the columns of one rank's part of C, its own or another's. Starts zeroed but for the first
 * two fields. */
typedef struct {
    int owner;
    evener_range columns; /* of the owner's array */

    evener_index_set block[2]; /* its rows and columns in C */
    evener_panels panels;
    evener_index_run *scratch[2];
} evener_tile;

/* The seconds that this rank would take over a tile of this size; infinite if there is no telling. */
double evener_tile_predict(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                           int64_t rows, int64_t columns, bool remote);
/* The most columns of another rank's part that fit in the buffer for them. */
int64_t evener_tile_widest(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                           int64_t rows);

/* Plans the tile, and reserves room for it in the handle's rings. */
evener_status evener_tile_plan(evener_distributed *handle, const evener_matrix_distribution *distribution,
                               evener_tile *tile, evener_error *error);
/* Lists the planned tile's pieces for the exchange. It has a step for each panel, from `first` on, and then one in
 * which another rank's C goes back to its owner. */
void evener_tile_list(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                      const evener_tile *tile, size_t first);
evener_product evener_tile_product(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                                   const evener_tile *tile, size_t panel);

/* Who computes what of C. Each rank computes its own part, unless the predicted times say that slow ranks should hand
 * their last columns to fast ones. */

/* Starts empty, with infinite seconds. */
typedef struct {
    size_t count;
    evener_tile *tiles; /* this rank's, none of them empty */
    double seconds;     /* the slowest rank's predicted time; infinite if there is none */
} evener_workload;

/* Collective, with an agreed status. k is positive. Free the tiles in any case. */
evener_status evener_rebalance(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                               evener_workload *work, evener_error *error);

#endif
