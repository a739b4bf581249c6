#include "guard.h"

#include "moduli.h"

enum { FEWEST_MODULI = 8 }; /* only zeros could do with fewer */

int8_summary int8_worst_summary(const int8_summary summaries[], int64_t count)
{
    int8_summary worst = summaries[0];

    for (const int8_summary *summary = summaries + 1; summary < summaries + count; summary++) {
        worst.sum = summary->sum > worst.sum ? summary->sum : worst.sum;
        for (int i = 0; i < INT8_LEVELS; i++) {
            worst.along[i] = summary->along[i] < worst.along[i] ? summary->along[i] : worst.along[i];
            worst.slope[i] = summary->slope[i] > worst.slope[i] ? summary->slope[i] : worst.slope[i];
        }
    }
    return worst;
}

/* A lower bound on |a|.|b|: their parts along (1, ..., 1) agree, and at worst their parts across it are opposed. */
static double least_overlap(const int8_summary *a, const int8_summary *b)
{
    double least = 0;

    for (int i = 0; i < INT8_LEVELS; i++)
        for (int j = 0; j < INT8_LEVELS; j++)
            least = fmax(least, (double)a->along[i] * b->along[j] * (1 - (double)a->slope[i] * b->slope[j]));
    return least;
}

int int8_choose_moduli(const int8_summary *rows, const int8_summary *columns, int parts, int64_t depth,
                       double allowance)
{
    const double overlap = least_overlap(rows, columns), sums = (double)rows->sum + columns->sum;

    /* Below this overlap, a result's underflow might count. */
    if (isinf(sums) || overlap < 0x1p-20)
        return 0;
    for (int count = FEWEST_MODULI; count <= int8_most_moduli(parts); count++) {
        /* How far an entry moves, over its vector's norm. The last digit covers the roundings here. */
        const double step = sqrt(parts) / 2 * 1.126 / int8_limit(parts, count);
        if (step * sums + (double)depth * step * step <= allowance * 0x1p-53 * overlap)
            return count;
    }
    return 0;
}
