/* Where a block meets a triangle whose diagonal crosses row 0 in the column `diagonal`. */
#ifndef EVENER_RUNTIME_TRIANGLE_H
#define EVENER_RUNTIME_TRIANGLE_H

#include <evener/operation.h>

#include "base/range.h"

/* The smallest block that holds all the block's entries in the triangle. */
static inline evener_block evener_trim_to_triangle(evener_uplo uplo, int64_t diagonal, evener_block block)
{
    const int64_t bottom = evener_range_end(block.rows), right = evener_range_end(block.columns);

    if (uplo == EVENER_LOWER) {
        const int64_t top = block.columns.first - diagonal;
        return evener_block_common(block, (evener_block){{top, bottom - top}, {0, bottom + diagonal}});
    }
    const int64_t left = block.rows.first + diagonal;
    return evener_block_common(block, (evener_block){{0, right - diagonal}, {left, right - left}});
}

/* Of these stored rows and columns, those that a copy of the view touches. */
static inline evener_block evener_view_trim(const evener_view *view, evener_block block)
{
    return view->triangular ? evener_trim_to_triangle(view->uplo, view->diagonal, block) : block;
}

#endif
