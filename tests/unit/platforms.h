/* Random platforms, and what a layout costs on them. Shared by the test of the zones and bench/layout_cost. */
#ifndef EVENER_TESTS_PLATFORMS_H
#define EVENER_TESTS_PLATFORMS_H

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "planner/request.h"

enum { MOST_NODES = 64 };
enum { UNIFORM, WIDE, GEOMETRIC, EQUAL, ONE_BIG, TWO_BIG, FAMILIES };

typedef struct {
    size_t count;
    double speeds[MOST_NODES];
} platform;

static inline platform random_platform(int family, unsigned short generator[3])
{
    platform p = {.count = (size_t)(2 * pow(MOST_NODES / 2., erand48(generator)))};
    double ratio = 1 + 7 * pow(erand48(generator), 2), total = 0;

    for (size_t i = 0; i < p.count; i++) {
        double random = erand48(generator);
        p.speeds[i] = family == WIDE        ? pow(1e4, random)
                      : family == GEOMETRIC ? pow(ratio, -(double)i)
                      : family == EQUAL     ? 1
                                            : 0.01 + random;
        size_t from_last = p.count - i;
        if ((family == ONE_BIG && from_last == 1) || (family == TWO_BIG && from_last <= 2))
            p.speeds[i] = (total + 1) * pow(100, random);
        total += p.speeds[i];
    }
    return p;
}

/* The rows and columns that the zones touch, over those that squares of the same areas would. NAN on failure. */
static inline double cost_over_bound(const evener_scheme *scheme, const platform *p)
{
    evener_zone zones[MOST_NODES];
    evener_error error;
    double cost = 0, bound = 0, total = 0;

    if (evener_zones_draw(scheme, p->speeds, p->count, EVENER_LONGEST_SIDE, zones, &error))
        return NAN;
    for (size_t i = 0; i < p->count; i++) {
        evener_block a = zones[i].pieces[0], b = zones[i].pieces[zones[i].count > 1];
        cost += (double)(evener_max(evener_range_end(a.columns), evener_range_end(b.columns)) -
                         evener_min(a.columns.first, b.columns.first) +
                         evener_max(evener_range_end(a.rows), evener_range_end(b.rows)) -
                         evener_min(a.rows.first, b.rows.first));
        bound += 2 * sqrt(p->speeds[i]);
        total += p->speeds[i];
    }
    return cost / EVENER_LONGEST_SIDE / (bound / sqrt(total));
}

/* Changes the speeds at random, keeping each change that makes the cost worse. Returns the worst. */
static inline double make_worse(const evener_scheme *scheme, platform p, int changes, unsigned short generator[3])
{
    double worst = cost_over_bound(scheme, &p);

    while (changes-- > 0) {
        platform next = p;
        next.speeds[(size_t)nrand48(generator) % p.count] *= exp(3 * pow(2 * erand48(generator) - 1, 5));
        double ratio = cost_over_bound(scheme, &next);
        if (ratio > worst) {
            worst = ratio;
            p = next;
        }
    }
    return worst;
}

#endif
