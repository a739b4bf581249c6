/* Freivalds's check of C = A B in O(n^2): C x against A (B x), for a random x (Freivalds 1977).
 *
 * How large a difference rounding explains depends on the data. For our own random matrices it is known beforehand. For
 * any others, a bound that held for all data would let a large single-precision C of zeros pass. So there the
 * difference only finds the rows that are furthest off, and those are computed again. */
#ifndef EVENER_BLAS3_FREIVALDS_H
#define EVENER_BLAS3_FREIVALDS_H

#include "blas3/product.h"

enum {
    EVENER_FREIVALDS_SUSPECTS = 2,
    EVENER_FREIVALDS_BYTES = 112 /* at most, for each row, column and term of a panel */
};

typedef struct evener_freivalds evener_freivalds;

/* For panels no larger than `largest`. NULL when out of memory. */
evener_freivalds *evener_freivalds_open(const evener_shape *largest, int threads, uint64_t seed);
void evener_freivalds_close(evener_freivalds *check);

/* For matrices from evener_fill_random or evener_fill_normal, whole or distributed. */

/* What this process checks of A, B and C. Over all processes, the blocks cover each matrix once. */
typedef struct {
    const evener_host_block *blocks[3]; /* by evener_matrix */
    size_t count;                       /* of each */
    /* Adds up the arrays of all processes, in place; NULL if there is one process. */
    void (*sum)(double values[], int count);
} evener_freivalds_part;

/* The largest difference in a row that rounding can explain. Nothing in a wrong C can widen it. */
double evener_freivalds_tolerance(const evener_shape *shape);
/* The largest difference over that tolerance, so more than 1 is wrong. Infinite if C holds a NaN. */
double evener_freivalds_residual(evener_freivalds *check, const evener_shape *shape, const evener_freivalds_part *part);

/* For matrices of any size and sign, which pass by in panels of k. */

/* Call it before each panel is multiplied. One with beta = 0 starts a new C, and the others have beta = 1. Alpha is 1,
 * and nothing is conjugated. */
void evener_freivalds_add(evener_freivalds *check, const evener_product *panel);
/* After the last panel: the rows of its C that are to be computed again. Returns how many. */
int evener_freivalds_suspects(evener_freivalds *check, const evener_product *panel,
                              int64_t rows[EVENER_FREIVALDS_SUSPECTS]);

/* Takes the panels again, cut to one row. */
void evener_freivalds_recompute(evener_freivalds *check, const evener_product *row);
/* After the last of those: the row's largest error over its bound, so more than 1 is wrong. An entry that has a NaN or
 * Inf among its terms is never wrong, nor is a NaN or Inf where the sum may overflow. */
double evener_freivalds_row_error(const evener_freivalds *check, const evener_product *row);

#endif
