#include "descriptor.h"

#include <stdlib.h>

#include "blas3/product.h"

/* The second type has 11 integers: the sizes of the first block stand before those of the others. */
enum { BLOCK_CYCLIC = 1, WITH_FIRST_BLOCK = 2 };

bool submatrix_read(const int descriptor[], int row, int column, int rows, int columns, submatrix *sub)
{
    if (descriptor[0] != BLOCK_CYCLIC && descriptor[0] != WITH_FIRST_BLOCK)
        return false;
    const int *rest = descriptor + (descriptor[0] == BLOCK_CYCLIC ? 4 : 6);
    const evener_range wanted[] = {{(int64_t)row - 1, rows}, {(int64_t)column - 1, columns}};
    bool valid = true;

    *sub = (submatrix){descriptor[1], .ld = rest[4]};
    for (int i = 0; i < 2; i++) {
        const cyclic_axis *a = &sub->axes[i];
        sub->axes[i] = (cyclic_axis){descriptor[2 + i], descriptor[4 + i], rest[i], rest[2 + i], wanted[i]};
        valid &= a->first_block > 0 && a->block > 0 && a->source >= -1 && a->wanted.first >= 0 && a->wanted.count > 0 &&
                 evener_range_end(a->wanted) <= a->size;
    }
    return valid;
}

/* Block 0 is the first. */
static int64_t block_of(const cyclic_axis *a, int64_t index)
{
    return index < a->first_block ? 0 : 1 + (index - a->first_block) / a->block;
}

static evener_range block_at(const cyclic_axis *a, int64_t block)
{
    return block == 0 ? (evener_range){0, a->first_block}
                      : (evener_range){a->first_block + (block - 1) * a->block, a->block};
}

/* The first block from this one on that the process holds. */
static int64_t next_held(const cyclic_axis *a, int processes, int mine, int64_t block)
{
    return block + ((mine - a->source - block) % processes + processes) % processes;
}

/* How many of those before `index` the process holds. */
static int64_t held_before(const cyclic_axis *a, int processes, int mine, int64_t index)
{
    if (a->source < 0)
        return index;
    const int64_t first = next_held(a, processes, mine, 0), last = block_of(a, index);
    const int64_t next = next_held(a, processes, mine, last), whole = (next - first) / processes;

    return whole * a->block + (first == 0 && whole > 0 ? a->first_block - a->block : 0) +
           (next == last ? index - block_at(a, last).first : 0);
}

bool submatrix_fits(const submatrix *sub, const grid_place *grid)
{
    int64_t held[2];

    for (int i = 0; i < 2; i++) {
        if (sub->axes[i].source >= grid->sizes[i])
            return false;
        held[i] = held_before(&sub->axes[i], grid->sizes[i], grid->mine[i], sub->axes[i].size);
    }
    return sub->ld >= 1 && (sub->ld >= held[0] || held[1] == 0);
}

/* Counted from the submatrix's corner. */
static size_t list_ranges(const cyclic_axis *a, int processes, int mine, bool all_copies, evener_range ranges[])
{
    const int64_t last = block_of(a, evener_range_end(a->wanted) - 1);
    size_t count = 0;

    if (a->source < 0 || processes == 1) {
        ranges[0] = (evener_range){0, a->wanted.count};
        return all_copies || mine == 0;
    }
    for (int64_t block = next_held(a, processes, mine, block_of(a, a->wanted.first)); block <= last;
         block += processes) {
        ranges[count] = evener_range_common(block_at(a, block), a->wanted);
        ranges[count++].first -= a->wanted.first;
    }
    return count;
}

evener_part submatrix_part(const submatrix *sub, const grid_place *grid, bool all_copies, const void *data,
                           int64_t element_bytes)
{
    int64_t room[2], before[2];

    for (int i = 0; i < 2; i++) {
        room[i] = sub->axes[i].wanted.count / sub->axes[i].block / grid->sizes[i] + 2;
        before[i] = held_before(&sub->axes[i], grid->sizes[i], grid->mine[i], sub->axes[i].wanted.first);
    }
    evener_range *ranges = calloc((size_t)(room[0] + room[1]), sizeof *ranges);
    if (!ranges)
        return (evener_part){0};
    evener_part part = {
        ranges, ranges + room[0], list_ranges(&sub->axes[0], grid->sizes[0], grid->mine[0], all_copies, ranges),
        list_ranges(&sub->axes[1], grid->sizes[1], grid->mine[1], all_copies, ranges + room[0]), .ld = sub->ld};
    if (data && part.row_ranges > 0 && part.column_ranges > 0)
        part.data = (char *)data + (before[0] + before[1] * sub->ld) * element_bytes;
    return part;
}
