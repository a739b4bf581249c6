#include "partition/zones.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "partition/columns.h"

void evener_zone_add(evener_zone *zone, evener_block piece)
{
    if (evener_block_area(piece) == 0)
        return;
    size_t at = zone->count++;
    if (at > 0 && evener_block_area(piece) > evener_block_area(zone->pieces[0]))
        zone->pieces[at--] = zone->pieces[0];
    zone->pieces[at] = piece;
}

int64_t evener_zone_area(const evener_zone *zone)
{
    return evener_block_area(zone->pieces[0]) + evener_block_area(zone->pieces[1]);
}

evener_block evener_zone_around_square(evener_zone *owner, evener_block whole, double area)
{
    const int64_t side = evener_min(llround(sqrt(area)), evener_min(whole.rows.count, whole.columns.count));
    const evener_range above = {whole.rows.first, whole.rows.count - side};
    const evener_range left = {whole.columns.first, whole.columns.count - side};
    const evener_block square = {{evener_range_end(above), side}, {evener_range_end(left), side}};

    evener_zone_add(owner, (evener_block){whole.rows, left});
    evener_zone_add(owner, (evener_block){above, square.columns});
    return square;
}

/* Equal areas stand in a grid if there is one at most twice as long as wide. It costs up to 5% more than columns of
 * unequal length, but all the nodes then have the same steps and the same traffic. */
static void prefer_grid(const double areas[], evener_columns *columns)
{
    size_t used = columns->starts[columns->count], across = (size_t)sqrt((double)used);

    while (used % across)
        across--;
    if (areas[columns->members[used - 1]] < 0.999 * areas[columns->members[0]] || used / across > 2 * across)
        return;
    columns->count = used > 2 ? across : used;
    for (size_t c = 0; c <= columns->count; c++)
        columns->starts[c] = c * (used / columns->count);
}

static double sum_of(const double areas[], const size_t *first, const size_t *end)
{
    double sum = 0;

    while (first < end)
        sum += areas[*first++];
    return sum;
}

static void place_columns(const double areas[], const evener_columns *columns, evener_block whole, evener_zone zones[])
{
    const size_t *member = columns->members;
    double total = sum_of(areas, member, member + columns->starts[columns->count]), before = 0;
    int64_t x = 0;

    for (size_t c = 0; c < columns->count; c++) {
        const size_t *end = columns->members + columns->starts[c + 1];
        double column = sum_of(areas, member, end), above = 0;
        before += column;
        const int64_t width = llround(before / total * (double)whole.columns.count) - x;
        for (int64_t y = 0, height; member < end; member++, y += height) {
            above += areas[*member];
            height = llround(above / column * (double)whole.rows.count) - y;
            evener_zone_add(&zones[*member],
                            (evener_block){{whole.rows.first + y, height}, {whole.columns.first + x, width}});
        }
        x += width;
    }
}

evener_status evener_zones_in_columns(const double areas[], size_t count, evener_block whole, evener_zone zones[],
                                      evener_error *error)
{
    evener_pool pool = {0};
    evener_columns columns = evener_columns_take(&pool, count);
    evener_status status = evener_pool_check(&pool, error);

    if (!status && !(status = evener_columns_arrange(
                         areas, count, (double)whole.rows.count / (double)whole.columns.count, &columns, error))) {
        if (whole.columns.count == whole.rows.count)
            prefer_grid(areas, &columns);
        place_columns(areas, &columns, whole, zones);
    }
    evener_pool_free(&pool);
    return status;
}

/* The largest zone surrounds a square, which the others share in columns (Becker, Lastovetsky 2006). */
static evener_status draw_corner(const double areas[], size_t count, evener_block square, evener_zone zones[],
                                 evener_error *error)
{
    double *others = calloc(count, sizeof *others), rest = 0;
    size_t largest = 0;

    if (!others)
        return evener_no_memory(error);
    for (size_t i = 0; i < count; i++)
        largest = areas[i] > areas[largest] ? i : largest;
    for (size_t i = 0; i < count; i++) {
        others[i] = i == largest ? 0 : areas[i];
        rest += others[i];
    }
    for (size_t i = 0; i < count && rest > 0; i++)
        others[i] /= rest;

    evener_block corner = evener_zone_around_square(&zones[largest], square, rest * (double)evener_block_area(square));
    evener_status status =
        corner.columns.count ? evener_zones_in_columns(others, count, corner, zones, error) : EVENER_OK;
    free(others);
    return status;
}

const evener_scheme evener_in_columns = {"columns", evener_zones_in_columns},
                    evener_square_corner = {"corner", draw_corner};
const evener_scheme *const evener_schemes[EVENER_SCHEMES] = {&evener_in_columns, &evener_square_corner, &evener_nrrp};

evener_status evener_scheme_find(const char *name, const evener_scheme **scheme, evener_error *error)
{
    for (size_t i = 0; i < EVENER_SCHEMES; i++)
        if (strcasecmp(name, (*scheme = evener_schemes[i])->name) == 0)
            return EVENER_OK;
    return evener_fail(error, EVENER_BAD_INPUT, "unknown layout '%s'; choose columns, corner or nrrp", name);
}

evener_status evener_zones_draw(const evener_scheme *scheme, const double areas[], size_t count, int64_t side,
                                evener_zone zones[], evener_error *error)
{
    double *fractions = calloc(count, sizeof *fractions), total = 0;

    if (!fractions)
        return evener_no_memory(error);
    for (size_t i = 0; i < count; i++)
        total += areas[i];
    for (size_t i = 0; i < count; i++)
        fractions[i] = areas[i] / total;
    memset(zones, 0, count * sizeof *zones);
    evener_status status = scheme->draw(fractions, count, evener_block_of(side, side), zones, error);
    free(fractions);
    return status;
}
