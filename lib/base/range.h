/* Arithmetic on ranges and blocks. */
#ifndef EVENER_BASE_RANGE_H
#define EVENER_BASE_RANGE_H

#include <evener/range.h>

#include "base/number.h"

static inline int64_t evener_range_end(evener_range range)
{
    return range.first + range.count;
}

static inline evener_range evener_range_common(evener_range a, evener_range b)
{
    const int64_t first = evener_max(a.first, b.first);

    return (evener_range){first, evener_max(evener_min(evener_range_end(a), evener_range_end(b)) - first, 0)};
}

/* One of `slices` equal parts. */
static inline evener_range evener_range_slice(evener_range range, int64_t slice, int64_t slices)
{
    const int64_t before = range.count * slice / slices;

    return (evener_range){range.first + before, range.count * (slice + 1) / slices - before};
}

/* All of a matrix. */
static inline evener_block evener_block_of(int64_t rows, int64_t columns)
{
    return (evener_block){{0, rows}, {0, columns}};
}

static inline evener_block evener_block_common(evener_block a, evener_block b)
{
    return (evener_block){evener_range_common(a.rows, b.rows), evener_range_common(a.columns, b.columns)};
}

static inline int64_t evener_block_area(evener_block block)
{
    return block.rows.count * block.columns.count;
}

static inline int64_t evener_blocks_area(const evener_block blocks[], size_t count)
{
    int64_t area = 0;

    for (size_t i = 0; i < count; i++)
        area += evener_block_area(blocks[i]);
    return area;
}

#endif
