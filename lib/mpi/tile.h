/* A unit of a rank's work in the distributed call: a block of C and some of k. */
#ifndef EVENER_MPI_TILE_H
#define EVENER_MPI_TILE_H

#include "blas3/parts.h"
#include "mpi/distributed.h"
#include "mpi/panels.h"

enum { EVENER_ANY_OWNER = -1 };

typedef struct {
    /* The rank of whose part of C it has some columns, with all of k. With EVENER_ANY_OWNER, each holder of one of its
     * entries gets the result. */
    int owner;
    evener_index_set block[2], k; /* its rows and columns in C */
    /* If it has all of k for the parts of ranks that share a GPU: their number, the depth of its panels, and that of a
     * thinner first one if it has such. Else 0. */
    int sharers;
    int64_t depth, first_depth;

    /* Set by evener_tile_plan. */
    size_t index, first_step;
    evener_panels panels;
    evener_index_run *scratch[2];
} evener_tile;

static inline bool evener_is_trsm(const evener_matrix_distribution *distribution)
{
    return distribution->shape.routine == EVENER_TRSM;
}

/* Whether the tile is computed in a buffer, from zero, and then added to C. A triangle's is, since its edge in a
 * rank's array is no straight line. One for sharers is the only term, and so replaces a C that is not read. */
static inline bool evener_tile_is_added(const evener_matrix_distribution *distribution, const evener_tile *tile)
{
    const evener_shape *s = &distribution->shape;

    return evener_writes_triangle(s) ||
           (tile->sharers ? evener_reads_c(s) : tile->owner == EVENER_ANY_OWNER && !evener_is_trsm(distribution));
}

/* Whether it is computed where it lies in this rank's C. */
static inline bool evener_tile_is_in_place(const evener_matrix_distribution *distribution, const evener_tile *tile)
{
    return tile->owner == distribution->rank && !evener_tile_is_added(distribution, tile);
}

/* Whether the tile takes panels of A, or of B. A solve has them of its triangle alone, and a syrk whose rows are its
 * columns uses those of A twice. */
bool evener_tile_has_panels(const evener_matrix_distribution *distribution, const evener_tile *tile,
                            evener_matrix matrix);
/* Whether C's old entries travel to the tile's buffer. */
bool evener_tile_fetches_c(const evener_matrix_distribution *distribution, const evener_tile *tile);
/* The most indices of k that a step takes, or solves for. */
int64_t evener_tile_depth(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                          const evener_tile *tile);
/* The longest that a tile in a buffer may be, if its other side is so long. */
int64_t evener_tile_longest(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                            int64_t side);
/* The narrowest strip of C that keeps the engine near its speed. */
int64_t evener_tile_narrowest(const evener_distributed *handle);

/* Makes the panels of a tile whose index and first step are set, and reserves room for it in the handle's rings.
 * `in_order` is for a tile that has this rank's part of A or B. */
evener_status evener_tile_plan(evener_distributed *handle, const evener_matrix_distribution *distribution,
                               evener_tile *tile, bool in_order, evener_error *error);
/* Lists the planned tile's pieces for the exchange. It has a step for each panel. `heir` is the next tile with the same
 * buffer for C, or NULL. */
void evener_tile_list(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                      const evener_tile *tile, const evener_tile *heir);
/* The products of one panel's step. */
void evener_tile_step(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                      const evener_tile *tile, size_t panel, evener_part_taker take, void *context);

#endif
