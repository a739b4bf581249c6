#include "partition/sums.h"

#include <stdlib.h>

#include "base/number.h"

bool evener_set_append(evener_set *set, evener_bounds range)
{
    evener_bounds *top = set->count ? &set->ranges[set->count - 1] : NULL;

    if (top && range.first <= top->last + 1) {
        top->last = evener_max(top->last, range.last);
        return true;
    }
    if (set->count == set->capacity) {
        evener_bounds *ranges = reallocarray(set->ranges, 2 * set->capacity + 1, sizeof *ranges);
        if (!ranges)
            return false;
        set->ranges = ranges;
        set->capacity = 2 * set->capacity + 1;
    }
    set->ranges[set->count++] = range;
    return true;
}

void evener_set_free(evener_set *set)
{
    free(set->ranges);
    *set = (evener_set){0};
}

/* The index of the first range that ends at `number` or above. */
static size_t first_reaching(const evener_set *set, int64_t number)
{
    size_t low = 0;

    for (size_t high = set->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->ranges[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sets `out` to the union of `old` and of what `set` plus `shift` has within the window. */
static bool unite(const evener_set *old, const evener_set *set, evener_bounds shift, evener_bounds window,
                  evener_set *out)
{
    size_t kept = 0;
    bool good = true;

    out->count = 0;
    for (size_t i = first_reaching(set, window.first - shift.last); i < set->count && good; i++) {
        evener_bounds range = {evener_max(set->ranges[i].first + shift.first, window.first),
                               evener_min(set->ranges[i].last + shift.last, window.last)};
        if (range.first > window.last)
            break;
        while (good && kept < old->count && old->ranges[kept].first < range.first)
            good = evener_set_append(out, old->ranges[kept++]);
        good = good && evener_set_append(out, range);
    }
    while (good && kept < old->count)
        good = evener_set_append(out, old->ranges[kept++]);
    return good;
}

static bool add(const evener_set *a, const evener_set *b, evener_bounds window, evener_set *sum)
{
    const evener_set *few = a->count < b->count ? a : b, *many = few == a ? b : a;
    evener_set spare = {0};
    bool good = true;

    for (size_t i = 0; i < few->count && good; i++) {
        evener_set old = *sum;
        good = unite(&old, many, few->ranges[i], window, &spare);
        *sum = spare;
        spare = old;
    }
    evener_set_free(&spare);
    return good;
}

/* Keeps the widest range of each of `most` runs of neighbours. */
static void thin(evener_set *set, size_t most)
{
    for (size_t run = 0; run < most; run++) {
        size_t start = run * set->count / most, end = (run + 1) * set->count / most;
        evener_bounds widest = set->ranges[start];
        for (size_t i = start; i < end; i++)
            if (set->ranges[i].last - set->ranges[i].first > widest.last - widest.first)
                widest = set->ranges[i];
        set->ranges[run] = widest;
    }
    set->count = most;
}

bool evener_sums_build(const evener_set terms[], size_t count, evener_bounds window, evener_effort *effort,
                       evener_set sums[])
{
    enum { FEWEST_KEPT = 8 };
    evener_set zero = {.count = 1, .ranges = &(evener_bounds){0, 0}};
    int64_t *needed = calloc(count, sizeof *needed);
    bool good = needed != NULL;

    for (size_t i = count; good && i-- > 0;) {
        needed[i] = window.first;
        if (terms[i].count)
            window.first = evener_max(0, window.first - terms[i].ranges[terms[i].count - 1].last);
    }
    for (size_t i = 0; i < count && good && terms[i].count; i++) {
        evener_set *before = i ? &sums[i - 1] : &zero;
        size_t most = effort->pairs / terms[i].count + FEWEST_KEPT;
        if (before->count > most) {
            thin(before, most);
            effort->lossy = true;
        }
        good = add(before, &terms[i], (evener_bounds){needed[i], window.last}, &sums[i]);
    }
    free(needed);
    return good;
}

/* The least number of `term` that leaves, of the total, a number of `before`. There is one. */
static int64_t least_part(const evener_set *term, const evener_set *before, int64_t total)
{
    for (const evener_bounds *range = term->ranges;; range++) {
        int64_t most = total - range->first;
        size_t at = first_reaching(before, most);
        if (at < before->count && before->ranges[at].first <= most)
            return range->first;
        if (at > 0 && total - before->ranges[at - 1].last <= range->last)
            return total - before->ranges[at - 1].last;
    }
}

void evener_sums_choose(const evener_set terms[], const evener_set sums[], size_t count, int64_t total,
                        int64_t chosen[])
{
    for (size_t i = count - 1; i > 0; i--) {
        chosen[i] = least_part(&terms[i], &sums[i - 1], total);
        total -= chosen[i];
    }
    chosen[0] = total;
}
