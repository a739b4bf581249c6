/* The program's BLACS, and the distributed call on one of its grids. */
#ifndef EVENER_DROPIN_GRID_H
#define EVENER_DROPIN_GRID_H

#include <evener/backend.h>

#include "../common/own.h"
#include "../common/setting.h"
#include "descriptor.h"

typedef struct {
    const char *name;
    const own_routine *own;
    int row; /* of the account */
    evener_shape shape;
    submatrix matrices[3];
    const void *data[3];
    /* grid_offload sets these for a product that is large enough to time. */
    int cores;
    bool holds_c;     /* else this process may leave ScaLAPACK at once, and its times say nothing */
    evener_error why; /* it was not offloaded */
} grid_product;

/* Whether the options had offload=always at the first call; -1 before that. */
extern int grid_always __attribute__((visibility("hidden")));

static inline bool grid_takes_all(void)
{
    if (grid_always < 0)
        grid_always = has_option("offload=always");
    return grid_always;
}

/* Collective over the grid, for arguments that are the same and valid on all its processes, as far as that can be told
 * without the grid. They all give the same answer. If it is no, the program's ScaLAPACK takes over. */
bool grid_offload(grid_product *product);
/* Notes how long that took. */
void grid_passed(const grid_product *product, double seconds);

#endif
