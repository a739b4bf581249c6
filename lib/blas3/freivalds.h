/* Checking C = A B in O(n^2) on data of any size and sign, as A and B pass by in panels of k.
 *
 * C x against A (B x), for a random x, only finds the rows that are furthest off: a bound on that difference which held
 * for all data would let a large single-precision C of zeros pass. The verdict comes from computing those rows again,
 * each entry against the most that rounding can do to it in any order of summation, ((1 + u)^k - 1) |A| |B|.
 *
 * For a long sum of mixed signs that outgrows the entry itself. So the error must also stay under an eighth of the
 * entry's scale: its largest partial sum or, if that is more, the size that random signs would give it. Sums of
 * consecutive terms cannot round that far while k u < 1/16, and a longer sum that does has no right digit. */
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

/* Call it before each panel is multiplied. One with beta = 0 starts a new C, and the others have beta = 1. Alpha is 1,
 * and nothing is conjugated. */
void evener_freivalds_add(evener_freivalds *check, const evener_product *panel);
/* After the last panel: the rows of its C that need a verdict. Returns how many. */
int evener_freivalds_suspects(evener_freivalds *check, const evener_product *panel,
                              int64_t rows[EVENER_FREIVALDS_SUSPECTS]);

/* Takes the panels again, cut to one row. */
void evener_freivalds_recompute(evener_freivalds *check, const evener_product *row);
/* After the last of those: the row's largest error over its bound, so more than 1 is wrong. An entry that has a NaN or
 * Inf among its terms is never wrong, nor is a NaN or Inf where the sum may overflow. */
double evener_freivalds_row_error(const evener_freivalds *check, const evener_product *row);

#endif
