/* Cutting a square into a zone for each node, so that the zones touch few rows and columns. */
#ifndef EVENER_PARTITION_ZONES_H
#define EVENER_PARTITION_ZONES_H

#include "partition/distribution.h"

/* A rectangle, or an L whose larger piece comes first. */
typedef struct {
    size_t count;
    evener_block pieces[2];
} evener_zone;

/* Ignores an empty piece. */
void evener_zone_add(evener_zone *zone, evener_block piece);
int64_t evener_zone_area(const evener_zone *zone);

typedef struct {
    const char *name;
    /* Adds to the empty zones. The areas sum to 1, and some may be 0. */
    evener_status (*draw)(const double areas[], size_t count, evener_block square, evener_zone zones[],
                          evener_error *error);
} evener_scheme;

extern const evener_scheme evener_in_columns, evener_square_corner, evener_nrrp;

enum { EVENER_SCHEMES = 3 };
/* The plainest first. */
extern const evener_scheme *const evener_schemes[EVENER_SCHEMES];

evener_status evener_scheme_find(const char *name, const evener_scheme **scheme, evener_error *error);

/* The zones tile the square, and keep to the areas as closely as whole elements allow. The areas are in any unit, and
 * not all 0. */
evener_status evener_zones_draw(const evener_scheme *scheme, const double areas[], size_t count, int64_t side,
                                evener_zone zones[], evener_error *error);

/* The scheme "columns", which also fills a rectangle. */
evener_status evener_zones_in_columns(const double areas[], size_t count, evener_block whole, evener_zone zones[],
                                      evener_error *error);
/* For a scheme: gives `owner` all of `whole` but a square of this area in its last corner, and returns the square. */
evener_block evener_zone_around_square(evener_zone *owner, evener_block whole, double area);

#endif
