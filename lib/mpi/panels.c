#include "mpi/tile.h"

#include <stdlib.h>

#include "summa/panel.h"

/* Indices of k with different owners share a panel up to this depth. */
enum { MOST_JOINED = 4096 };

/* A range of k within which no rank's part of A or B begins or ends. */
typedef struct {
    evener_range k;
    int owners[2]; /* one of those that supply them from A, and from B: this rank if it can be */
    bool local;    /* no other rank does */
} segment;

typedef struct {
    const evener_matrix_distribution *distribution;
    const evener_index_set *block;
    segment *segments;
    size_t count;
} segment_list;

static int by_owners(const void *left, const void *right)
{
    const segment *a = left, *b = right;

    for (int i = 0; i < 2; i++)
        if (a->owners[i] != b->owners[i])
            return a->owners[i] - b->owners[i];
    return a->local != b->local ? a->local - b->local : (a->k.first > b->k.first) - (a->k.first < b->k.first);
}

/* The indices of k that a rank supplies to the block. */
static evener_index_set supplied(const segment_list *s, int rank, evener_matrix matrix)
{
    const evener_index_set *axes = s->distribution->local[rank].axes[matrix];
    const int along = evener_k_axis(&s->distribution->shape, matrix);

    return evener_index_sets_meet(&s->block[matrix], &axes[!along]) ? axes[along] : (evener_index_set){0};
}

static bool cut_segments(segment_list *s)
{
    size_t edges = 0;

    for (int i = 0; i < 2 * s->distribution->ranks; i++)
        edges += 2 * supplied(s, i / 2, (evener_matrix)(i % 2)).count;
    if (!(s->segments = calloc(edges + 1, sizeof *s->segments)))
        return false;
    segment *next = s->segments;
    for (int i = 0; i < 2 * s->distribution->ranks; i++) {
        const evener_index_set k = supplied(s, i / 2, (evener_matrix)(i % 2));
        for (size_t j = 0; j < k.count; j++) {
            next++->k.first = k.ranges[j].first;
            next++->k.first = evener_range_end(k.ranges[j]);
        }
    }
    qsort(s->segments, edges, sizeof *s->segments, by_owners);
    for (size_t i = 0; i + 1 < edges; i++) {
        const int64_t first = s->segments[i].k.first, end = s->segments[i + 1].k.first;
        if (end > first)
            s->segments[s->count++] = (segment){{first, end - first}, {-1, -1}, true};
    }
    return true;
}

static void find_owners(segment_list *s, int rank, evener_matrix matrix)
{
    const evener_index_set k = supplied(s, rank, matrix);
    segment *at = s->segments, *end = at + s->count;

    for (size_t i = 0; i < k.count; i++)
        for (; at < end && at->k.first < evener_range_end(k.ranges[i]); at++)
            if (at->k.first >= k.ranges[i].first) {
                at->local &= rank == s->distribution->rank;
                if (at->owners[matrix] < 0 || rank == s->distribution->rank)
                    at->owners[matrix] = rank;
            }
}

/* Segments with the same owners. */
typedef struct {
    const segment *first;
    int64_t size;
} group;

static size_t form_groups(const segment_list *s, group groups[])
{
    size_t count = 0;

    for (const segment *at = s->segments; at < s->segments + s->count; at++) {
        if (count == 0 || at->owners[0] != at[-1].owners[0] || at->owners[1] != at[-1].owners[1] ||
            at->local != at[-1].local)
            groups[count++].first = at;
        groups[count - 1].size += at->k.count;
    }
    return count;
}

static size_t first_held(const segment_list *s, const group groups[], size_t count, evener_matrix matrix)
{
    for (size_t i = 0; i < count; i++)
        if (groups[i].first->owners[matrix] == s->distribution->rank)
            return i;
    return 0;
}

/* Cuts the group into panels. One that is small may join the last. */
static void add_group(evener_panels *p, const group *g, int64_t deepest)
{
    const segment *at = g->first;
    evener_range rest = at->k;

    for (int64_t left = g->size; left > 0;) {
        int64_t depth = evener_panel_depth(left, deepest);
        const evener_index_set *last = p->count > 0 ? &p->k[p->count - 1] : NULL;

        if (!last || last->size + depth > evener_min(deepest, MOST_JOINED))
            p->k[p->count++] = (evener_index_set){.ranges = last ? last->ranges + last->count : p->ranges};
        evener_index_set *panel = &p->k[p->count - 1];
        for (left -= depth; depth > 0;) {
            rest = rest.count > 0 ? rest : (++at)->k;
            const int64_t taken = evener_min(rest.count, depth);
            evener_index_set_append(panel, (evener_range){rest.first, taken});
            rest = (evener_range){rest.first + taken, rest.count - taken};
            depth -= taken;
        }
        p->longest = panel->count > p->longest ? panel->count : p->longest;
    }
}

evener_status evener_panels_make(const evener_matrix_distribution *distribution, const evener_index_set block[2],
                                 int64_t deepest, evener_panels *panels, evener_error *error)
{
    segment_list s = {.distribution = distribution, .block = block};
    const bool cut = cut_segments(&s);
    const size_t room = s.count + (size_t)(distribution->shape.k / deepest) + 1;
    group *groups = calloc(s.count + 1, sizeof *groups);

    *panels = (evener_panels){.k = evener_take(distribution->pool, room, evener_index_set),
                              evener_take(distribution->pool, room, evener_range)};
    const bool fine = cut && groups && panels->k && panels->ranges;
    if (fine) {
        for (int i = 0; i < 2 * distribution->ranks; i++)
            find_owners(&s, i / 2, (evener_matrix)(i % 2));
        qsort(s.segments, s.count, sizeof *s.segments, by_owners);
        const size_t count = form_groups(&s, groups);
        const size_t start = first_held(&s, groups, count, EVENER_A) + first_held(&s, groups, count, EVENER_B);
        for (size_t i = 0; i < 2 * count; i++) {
            const group *g = &groups[(start + i) % count];
            if (g->size > 0 && g->first->local == (i < count))
                add_group(panels, g, deepest);
        }
    }
    free(groups);
    free(s.segments);
    return fine ? EVENER_OK : evener_no_memory(error);
}
