/* A rank's work on a tile of C: all the rows and some of the columns of one rank's part, its own or another's. */
#ifndef EVENER_MPI_TILE_H
#define EVENER_MPI_TILE_H

#include "mpi/distributed.h"
#include "mpi/panels.h"

/* Starts zeroed but for the first two fields. */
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

#endif
