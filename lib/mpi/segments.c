#include "mpi/segments.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const evener_matrix_distribution *distribution;
    const evener_index_set *block, *k;
    int user;
} query;

static int by_owners(const void *left, const void *right)
{
    const evener_segment *a = left, *b = right;

    for (int i = 0; i < 2; i++)
        if (a->owners[i] != b->owners[i])
            return a->owners[i] - b->owners[i];
    return a->local != b->local ? a->local - b->local : (a->k.first > b->k.first) - (a->k.first < b->k.first);
}

/* The indices of k that a rank supplies to the block. */
static evener_index_set supplied(const query *q, int rank, evener_matrix matrix)
{
    const evener_index_set *axes = q->distribution->local[rank].axes[matrix];
    const int along = evener_k_axis(&q->distribution->shape, matrix);

    return evener_index_sets_meet(&q->block[matrix], &axes[!along]) ? axes[along] : (evener_index_set){0};
}

static int by_ranges(const void *left, const void *right)
{
    const evener_index_set *a = left, *b = right;

    if (a->count != b->count || a->count == 0)
        return (a->count > b->count) - (a->count < b->count);
    return memcmp(a->ranges, b->ranges, a->count * sizeof *a->ranges);
}

/* Makes a segment for each end of a range, and gives their number. On a grid most ranks repeat another's ranges, and
 * sorting those again would be most of the planning for a long k. */
static size_t list_edges(const query *q, evener_segments *s)
{
    const size_t count = 2 * (size_t)q->distribution->ranks + 1;
    evener_index_set *sets = calloc(count, sizeof *sets);
    size_t distinct = 0, edges = 0;

    if (!sets)
        return 0;
    for (size_t i = 0; i < count; i++)
        sets[i] = i + 1 < count ? supplied(q, (int)(i / 2), (evener_matrix)(i % 2)) : *q->k;
    qsort(sets, count, sizeof *sets, by_ranges);
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || by_ranges(&sets[distinct - 1], &sets[i]) != 0)
            edges += 2 * (sets[distinct++] = sets[i]).count;

    evener_segment *edge = s->segments = calloc(edges + 1, sizeof *s->segments);
    for (const evener_index_set *set = sets; edge && set < sets + distinct; set++)
        for (size_t j = 0; j < set->count; j++) {
            edge++->k.first = set->ranges[j].first;
            edge++->k.first = evener_range_end(set->ranges[j]);
        }
    free(sets);
    return edges;
}

static bool cut(const query *q, evener_segments *s)
{
    const size_t edges = list_edges(q, s);
    const evener_range *wanted = q->k->ranges, *last = wanted + q->k->count;

    if (!s->segments)
        return false;
    qsort(s->segments, edges, sizeof *s->segments, by_owners);
    for (size_t i = 0; i + 1 < edges; i++) {
        const int64_t first = s->segments[i].k.first, end = s->segments[i + 1].k.first;
        while (wanted < last && evener_range_end(*wanted) <= first)
            wanted++;
        if (end > first && wanted < last && wanted->first <= first)
            s->segments[s->count++] = (evener_segment){{first, end - first}, {-1, -1}, true};
    }
    return true;
}

static void find_owners(const query *q, int rank, evener_matrix matrix, evener_segments *s)
{
    const evener_index_set k = supplied(q, rank, matrix);
    evener_segment *at = s->segments, *end = at + s->count;

    for (size_t i = 0; i < k.count; i++)
        for (; at < end && at->k.first < evener_range_end(k.ranges[i]); at++)
            if (at->k.first >= k.ranges[i].first) {
                at->local &= rank == q->user;
                if (at->owners[matrix] < 0 || rank == q->user)
                    at->owners[matrix] = rank;
            }
}

bool evener_segments_find(const evener_matrix_distribution *distribution, const evener_index_set block[2],
                          const evener_index_set *k, int user, evener_segments *s)
{
    const query q = {distribution, block, k, user};

    *s = (evener_segments){0};
    if (!cut(&q, s) || !(s->groups = calloc(s->count + 1, sizeof *s->groups)))
        return false;
    for (int i = 0; i < 2 * distribution->ranks; i++)
        find_owners(&q, i / 2, (evener_matrix)(i % 2), s);
    qsort(s->segments, s->count, sizeof *s->segments, by_owners);
    for (const evener_segment *at = s->segments; at < s->segments + s->count; at++) {
        if (at == s->segments || at->owners[0] != at[-1].owners[0] || at->owners[1] != at[-1].owners[1] ||
            at->local != at[-1].local)
            s->groups[s->group_count++].first = at;
        s->groups[s->group_count - 1].size += at->k.count;
    }
    return true;
}

void evener_segments_free(evener_segments *segments)
{
    free(segments->segments);
    free(segments->groups);
}

void evener_segment_group_select(const evener_segment_group *group, evener_range positions, evener_index_set *list)
{
    for (const evener_segment *at = group->first; evener_range_end(positions) > 0; positions.first -= at++->k.count) {
        const evener_range common = evener_range_common(positions, (evener_range){0, at->k.count});
        evener_index_set_append(list, (evener_range){at->k.first + common.first, common.count});
    }
}
