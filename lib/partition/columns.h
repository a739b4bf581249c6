/* The best arrangement of areas in columns (Beaumont, Boudet, Rastello, Robert 2001). */
#ifndef EVENER_PARTITION_COLUMNS_H
#define EVENER_PARTITION_COLUMNS_H

#include "base/array.h"

typedef struct {
    size_t count;
    size_t *members; /* the areas that are not empty, largest first */
    size_t *starts;  /* column c has the members from starts[c] to before starts[c + 1] */
} evener_columns;

/* With room for this many areas. */
static inline evener_columns evener_columns_take(evener_pool *pool, size_t areas)
{
    return (evener_columns){0, evener_take(pool, areas, size_t), evener_take(pool, areas + 1, size_t)};
}

/* Makes the sum of the rectangles' widths and heights least. The areas sum to 1, and fill a rectangle whose height is
 * `tallness` times its width. */
evener_status evener_columns_arrange(const double areas[], size_t count, double tallness, evener_columns *columns,
                                     evener_error *error);

#endif
