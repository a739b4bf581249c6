/* The part of the matrices that a node owns: the same rectangles of A, B and C. */
#ifndef EVENER_SUMMA_REGION_H
#define EVENER_SUMMA_REGION_H

#include "blas3/product.h"

/* Some rows, columns or indices of k, as ranges with gaps between them; `size` is their total. */
typedef struct {
    size_t count;
    evener_range *ranges;
    int64_t size;
} evener_index_set;

/* Adds a range, unless it is empty, at the end of a list that has room for it. */
void evener_index_set_append(evener_index_set *list, evener_range range);
/* Here and in evener_index_sets_common, the ranges of `a` need not rise. */
bool evener_index_sets_meet(const evener_index_set *a, const evener_index_set *b);
/* Where a row or column lies once the gaps are closed; -1 if it is in a gap. */
int64_t evener_index_set_position(const evener_index_set *set, int64_t index);
/* The row or column that lies at this position. */
int64_t evener_index_set_at(const evener_index_set *set, int64_t position);
/* How many come before this index, and how many are in both sets. */
int64_t evener_index_set_below(const evener_index_set *set, int64_t index);
int64_t evener_index_sets_common(const evener_index_set *a, const evener_index_set *b);
/* Appends those that lie at these positions to a list that has room for them. */
void evener_index_set_select(const evener_index_set *set, evener_range positions, evener_index_set *list);
/* Puts ranges that do not overlap in rising order. */
void evener_index_set_sort(evener_index_set *list);

/* Starts zeroed. */
typedef struct {
    size_t count;
    evener_block *blocks;
    evener_index_set rows, columns; /* after evener_region_finish */
} evener_region;

/* The block must not overlap the region. */
evener_status evener_region_add(evener_region *region, evener_block block, evener_error *error);
/* Joins blocks that share a whole side, and works out the index sets. */
evener_status evener_region_finish(evener_region *region, evener_error *error);
void evener_region_free(evener_region *region);

/* Where a block of the region lies once the gaps are closed. */
evener_block evener_region_place(const evener_region *region, evener_block block);

/* The bytes that a node may take for buffers. With the holes in its arrays they stay within 15% of its part of the
 * three matrices or 256 MB, whichever is more. Negative if the holes alone take more. */
double evener_region_buffer_limit(const evener_region *region, evener_type type);

/* The elements of A and B that the region's node needs from others, for matrices of this side. */
double evener_region_needs(const evener_region *region, int64_t side);

#endif
