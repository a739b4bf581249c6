/* Non-rectangular recursive partitioning (Beaumont, Eyraud-Dubois, Lambert 2016). The smallest areas are cut off
 * together as soon as they make a rectangle that is not too long. If even all but the largest do not, they become a
 * square in its corner, or a strip beside it. The zones' widths and heights sum to at most 2 / sqrt(3) of what squares
 * would need. */
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/number.h"
#include "partition/algorithm.h"
#include "partition/zones.h"

#define LONGEST 2.5 /* the aspect ratio up to which a rectangle is good to cut further */

/* Rising areas that are to fill a rectangle. */
typedef struct {
    const evener_ranked *areas;
    size_t count;
    evener_block whole;
} task;

static void fill(task t, evener_zone zones[]);

static double sum_of(const task *t, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += t->areas[i].key;
    return sum;
}

/* Cuts a length off the far end of the width, or else of the height. */
static evener_block cut_off(evener_block *from, bool of_width, double length)
{
    evener_block end = *from;
    evener_range *kept = of_width ? &from->columns : &from->rows, *taken = of_width ? &end.columns : &end.rows;

    taken->count = evener_min(llround(length), kept->count);
    kept->count -= taken->count;
    taken->first = evener_range_end(*kept);
    return end;
}

/* The second largest area takes the end of the rectangle but for a square, which holds the smaller ones. It is then
 * wider than the square, and the largest fills the notch. */
static void superpose(task t, double square, double second, evener_zone zones[])
{
    bool wide = t.whole.columns.count >= t.whole.rows.count;
    evener_zone *largest = &zones[t.areas[t.count - 1].index];
    evener_block end =
        cut_off(&t.whole, wide, second / ((double)evener_min(t.whole.columns.count, t.whole.rows.count) - square));
    evener_block notch = cut_off(&end, !wide, square), corner = cut_off(&notch, wide, square);

    evener_zone_add(largest, t.whole);
    evener_zone_add(largest, notch);
    evener_zone_add(&zones[t.areas[t.count - 2].index], end);
    fill((task){t.areas, t.count - 2, corner}, zones);
}

/* Whether that costs the two largest less than a strip of this thickness, with the square inside the second. */
static bool superposing_pays(double breadth, double thickness, double square, double second)
{
    return square * square * LONGEST < thickness * thickness && second / (breadth - square) < 2 * square;
}

static void fill(task t, evener_zone zones[])
{
    bool wide = t.whole.columns.count >= t.whole.rows.count;
    double length = (double)evener_max(t.whole.columns.count, t.whole.rows.count),
           breadth = (double)evener_min(t.whole.columns.count, t.whole.rows.count);

    if (t.count == 1)
        evener_zone_add(&zones[t.areas[0].index], t.whole);
    if (t.count <= 1 || breadth == 0)
        return;

    double scale = length * breadth / sum_of(&t, t.count), small = 0;
    size_t taken = 0;
    while (taken < t.count - 1 && small * LONGEST < breadth * breadth)
        small += scale * t.areas[taken++].key;

    if (small * LONGEST < breadth * breadth) {
        /* The largest zone may span the rectangle if it then keeps within the bound, or in a strip, where the
         * neighbour's zone has room to spare. */
        if (length > LONGEST * breadth ||
            length * breadth - small >= 3 * (length + breadth) * (length + breadth) / 16) {
            t.whole = evener_zone_around_square(&zones[t.areas[--t.count].index], t.whole, small);
            fill(t, zones);
            return;
        }
        double square = sqrt(scale * sum_of(&t, t.count - 2)), second = scale * t.areas[t.count - 2].key;
        if (superposing_pays(breadth, small / breadth, square, second)) {
            superpose(t, square, second, zones);
            return;
        }
    }
    fill((task){t.areas, taken, cut_off(&t.whole, wide, small / breadth)}, zones);
    fill((task){t.areas + taken, t.count - taken, t.whole}, zones);
}

static evener_status draw(const double areas[], size_t count, evener_block square, evener_zone zones[],
                          evener_error *error)
{
    evener_ranked *order = calloc(count, sizeof *order);
    size_t used = 0;

    if (!order)
        return evener_no_memory(error);
    for (size_t i = 0; i < count; i++)
        if (areas[i] > 0)
            order[used++] = (evener_ranked){areas[i], i};
    evener_rank(order, used);
    fill((task){order, used, square}, zones);
    free(order);
    return EVENER_OK;
}

const evener_scheme evener_nrrp = {"nrrp", draw};
