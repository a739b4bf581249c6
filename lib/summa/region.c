#include "summa/region.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

void evener_index_set_append(evener_index_set *list, evener_range range)
{
    if (list->count > 0 && evener_range_end(list->ranges[list->count - 1]) == range.first)
        list->ranges[list->count - 1].count += range.count;
    else if (range.count > 0)
        list->ranges[list->count++] = range;
    list->size += range.count;
}

/* Stops once it has found `enough`. */
static int64_t count_common(const evener_index_set *a, const evener_index_set *b, int64_t enough)
{
    int64_t count = 0;

    for (size_t i = 0, j = 0; i < a->count && count < enough; i++) {
        while (j > 0 && evener_range_end(b->ranges[j - 1]) > a->ranges[i].first)
            j--;
        for (; j < b->count && b->ranges[j].first < evener_range_end(a->ranges[i]) && count < enough; j++)
            count += evener_range_common(a->ranges[i], b->ranges[j]).count;
    }
    return count;
}

bool evener_index_sets_meet(const evener_index_set *a, const evener_index_set *b)
{
    return count_common(a, b, 1) > 0;
}

int64_t evener_index_sets_common(const evener_index_set *a, const evener_index_set *b)
{
    return count_common(a, b, INT64_MAX);
}

int64_t evener_index_set_below(const evener_index_set *set, int64_t index)
{
    return evener_index_sets_common(set, &(evener_index_set){1, &(evener_range){0, index}, index});
}

int64_t evener_index_set_at(const evener_index_set *set, int64_t position)
{
    const evener_range *range = set->ranges;

    for (; position >= range->count; range++)
        position -= range->count;
    return range->first + position;
}

void evener_index_set_select(const evener_index_set *set, evener_range positions, evener_index_set *list)
{
    for (size_t i = 0; i < set->count; positions.first -= set->ranges[i++].count) {
        const evener_range common = evener_range_common(positions, (evener_range){0, set->ranges[i].count});
        evener_index_set_append(list, (evener_range){set->ranges[i].first + common.first, common.count});
    }
}

evener_status evener_region_add(evener_region *region, evener_block block, evener_error *error)
{
    if (!evener_grow(region->blocks, region->count))
        return evener_no_memory(error);
    region->blocks[region->count++] = block;
    return EVENER_OK;
}

static evener_range *side_of(evener_block *block, bool rows)
{
    return rows ? &block->rows : &block->columns;
}

/* Joins blocks that follow each other down the rows, or along the columns. True if any did. */
static bool join(evener_region *region, bool down)
{
    const size_t before = region->count;

    for (size_t i = 0; i < region->count; i++)
        for (size_t j = 0; j < region->count && i < region->count; j++) {
            evener_block *a = &region->blocks[i], *b = &region->blocks[j];
            const evener_range across = *side_of(a, !down), other = *side_of(b, !down);
            if (across.first == other.first && across.count == other.count &&
                evener_range_end(*side_of(a, down)) == side_of(b, down)->first) {
                side_of(a, down)->count += side_of(b, down)->count;
                *b = region->blocks[--region->count];
            }
        }
    return region->count < before;
}

static int by_first(const void *a, const void *b)
{
    const int64_t x = ((const evener_range *)a)->first, y = ((const evener_range *)b)->first;

    return (x > y) - (x < y);
}

void evener_index_set_sort(evener_index_set *list)
{
    qsort(list->ranges, list->count, sizeof *list->ranges, by_first);
}

static evener_status project(const evener_region *region, bool rows, evener_index_set *set, evener_error *error)
{
    evener_range *ranges = calloc(region->count + 1, sizeof *ranges);

    if (!ranges)
        return evener_no_memory(error);
    *set = (evener_index_set){.ranges = ranges};
    for (size_t i = 0; i < region->count; i++)
        ranges[i] = *side_of(&region->blocks[i], rows);
    qsort(ranges, region->count, sizeof *ranges, by_first);

    int64_t end = 0;
    for (size_t i = 0; i < region->count; i++) {
        const evener_range fresh = evener_range_common(ranges[i], (evener_range){end, INT64_MAX - end});
        evener_index_set_append(set, fresh);
        end = evener_range_end(fresh);
    }
    return EVENER_OK;
}

evener_status evener_region_finish(evener_region *region, evener_error *error)
{
    while (join(region, true) || join(region, false))
        ;
    evener_status status = project(region, true, &region->rows, error);
    return status ? status : project(region, false, &region->columns, error);
}

void evener_region_free(evener_region *region)
{
    free(region->blocks);
    free(region->rows.ranges);
    free(region->columns.ranges);
    *region = (evener_region){0};
}

int64_t evener_index_set_position(const evener_index_set *set, int64_t index)
{
    int64_t before = 0;

    for (size_t i = 0; i < set->count && set->ranges[i].first <= index; before += set->ranges[i++].count)
        if (index < evener_range_end(set->ranges[i]))
            return before + index - set->ranges[i].first;
    return -1;
}

evener_block evener_region_place(const evener_region *region, evener_block block)
{
    return (evener_block){{evener_index_set_position(&region->rows, block.rows.first), block.rows.count},
                          {evener_index_set_position(&region->columns, block.columns.first), block.columns.count}};
}

double evener_region_buffer_limit(const evener_region *region, evener_type type)
{
    const double size = 3 * (double)evener_element_bytes(type),
                 area = (double)evener_blocks_area(region->blocks, region->count);

    return fmax(0.15 * size * area, 256e6) - size * ((double)region->rows.size * (double)region->columns.size - area);
}

double evener_region_needs(const evener_region *region, int64_t side)
{
    return (double)side * (double)(region->rows.size + region->columns.size) -
           2 * (double)evener_blocks_area(region->blocks, region->count);
}
