#include "mpi/panels.h"

#include "mpi/segments.h"
#include "summa/panel.h"

/* Indices of k with different owners share a panel up to this depth. */
enum { MOST_JOINED = 4096 };

/* Each cut makes one more range. */
static evener_status make_room(evener_pool *pool, size_t ranges, int64_t cuts, evener_panels *p, evener_error *error)
{
    const size_t room = ranges + (size_t)cuts + 1;

    *p = (evener_panels){.k = evener_take(pool, room, evener_index_set), evener_take(pool, room, evener_range)};
    return p->k && p->ranges ? EVENER_OK : evener_no_memory(error);
}

static evener_index_set *add_panel(evener_panels *p)
{
    const evener_index_set *last = p->count > 0 ? &p->k[p->count - 1] : NULL;

    p->k[p->count] = (evener_index_set){.ranges = last ? last->ranges + last->count : p->ranges};
    return &p->k[p->count++];
}

static void find_longest(evener_panels *p)
{
    for (size_t i = 0; i < p->count; i++)
        p->longest = p->k[i].count > p->longest ? p->k[i].count : p->longest;
}

static size_t first_held(const evener_segments *s, int rank, evener_matrix matrix)
{
    for (size_t i = 0; i < s->group_count; i++)
        if (s->groups[i].first->owners[matrix] == rank)
            return i;
    return 0;
}

/* Cuts the group into panels. One that is small may join the last. */
static void add_group(evener_panels *p, evener_segment_group rest, int64_t deepest)
{
    for (int64_t skipped = 0, depth; rest.size > 0; rest.size -= depth) {
        depth = evener_panel_depth(rest.size, deepest);
        const bool joins = p->count > 0 && p->k[p->count - 1].size + depth <= evener_min(deepest, MOST_JOINED);

        while (skipped >= rest.first->k.count)
            skipped -= rest.first++->k.count;
        evener_segment_group_select(&rest, (evener_range){skipped, depth}, joins ? &p->k[p->count - 1] : add_panel(p));
        skipped += depth;
    }
}

evener_status evener_panels_by_owners(const evener_matrix_distribution *distribution, const evener_index_set block[2],
                                      const evener_index_set *k, int64_t deepest, evener_panels *panels,
                                      evener_error *error)
{
    const int rank = distribution->rank;
    evener_segments s;
    const evener_status status = evener_segments_find(distribution, block, k, rank, &s)
                                     ? make_room(distribution->pool, s.count, k->size / deepest, panels, error)
                                     : evener_no_memory(error);

    if (!status) {
        const size_t start = first_held(&s, rank, EVENER_A) + first_held(&s, rank, EVENER_B);
        for (int local = 1; local >= 0; local--)
            for (size_t i = 0; i < s.group_count; i++) {
                const evener_segment_group group = s.groups[(start + i) % s.group_count];
                if (group.first->local == local)
                    add_group(panels, group, deepest);
            }
        find_longest(panels);
    }
    evener_segments_free(&s);
    return status;
}

evener_status evener_panels_in_order(evener_pool *pool, const evener_index_set *k, int64_t deepest,
                                     evener_panels *panels, evener_error *error)
{
    const evener_status status = make_room(pool, k->count, k->size / deepest, panels, error);

    for (int64_t i = 0; !status && i < evener_divide_up(k->size, deepest); i++)
        evener_index_set_select(k, evener_panel_at(k->size, deepest, i), add_panel(panels));
    find_longest(panels);
    return status;
}

/* Adds what the group has of the range, which follows the last one, and drops the segments that end in it. */
static void take_from(evener_segment_group *rest, evener_range k, evener_index_set *panel)
{
    for (; rest->size > 0; rest->size -= rest->first++->k.count) {
        const evener_range common = evener_range_common(rest->first->k, k);
        if (common.count > 0)
            evener_index_set_append(panel, common);
        if (evener_range_end(rest->first->k) > evener_range_end(k))
            return;
    }
}

evener_status evener_panels_from_all(const evener_matrix_distribution *distribution, const evener_index_set block[2],
                                     int64_t first, int64_t deepest, evener_panels *panels, evener_error *error)
{
    const evener_index_set k = evener_whole_side(distribution, EVENER_K);
    evener_segments s;
    const evener_status status = evener_segments_find(distribution, block, &k, -1, &s)
                                     ? make_room(distribution->pool, s.count, k.size / deepest + 1, panels, error)
                                     : evener_no_memory(error);

    for (evener_range next = {0, 0}; !status && (next.first += next.count) < k.size;) {
        evener_index_set *panel = add_panel(panels);
        next.count = next.first == 0 && first > 0 ? first : evener_panel_depth(k.size - next.first, deepest);
        for (size_t i = 0; i < s.group_count; i++)
            take_from(&s.groups[i], next, panel);
    }
    if (!status)
        find_longest(panels);
    evener_segments_free(&s);
    return status;
}
