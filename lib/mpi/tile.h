/* A rank's work on a tile of C: all the rows and some of the columns of one rank's part, its own or another's. */
#ifndef EVENER_MPI_TILE_H
#define EVENER_MPI_TILE_H

#include "mpi/distributed.h"
#include "mpi/panels.h"

/* Starts zeroed but for the first two fields. */
typedef struct {
    int home;
    evener_range columns; /* of the home's array */

    evener_shadow block[2]; /* its rows and columns in C */
    evener_panels panels;
    evener_streak *scratch[2];
} evener_tile;

/* The seconds that this rank would take over a tile of this size; infinite if there is no telling. */
double evener_tile_price(const evener_distributed *handle, const evener_atlas *atlas, int64_t rows, int64_t columns,
                         bool guest);
/* The most columns of another rank's part that fit in the buffer for them. */
int64_t evener_tile_widest(const evener_distributed *handle, const evener_atlas *atlas, int64_t rows);

/* Plans the tile, and raises `needs` to the bytes that each of the handle's buffers must have. */
evener_status evener_tile_plan(const evener_distributed *handle, const evener_atlas *atlas, evener_tile *tile,
                               int64_t needs[EVENER_DISTRIBUTED_BUFFERS], evener_error *error);
/* Lists the planned tile's pieces for the courier. It has a step for each panel, from `first` on, and then one in which
 * another rank's C goes home. */
void evener_tile_list(const evener_distributed *handle, const evener_atlas *atlas, const evener_tile *tile,
                      size_t first);
evener_product evener_tile_product(const evener_distributed *handle, const evener_atlas *atlas, const evener_tile *tile,
                                   size_t panel);
void evener_tile_free(evener_tile *tile);

#endif
