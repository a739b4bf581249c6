/* Freivalds's check in O(n^2): C x against A (B x), for a random x. For C = A B on the numbers of evener_fill_random or
 * _normal, whose known size sets the tolerance, so that nothing in a wrong C can widen it. */
#ifndef EVENER_BLAS3_CHECK_H
#define EVENER_BLAS3_CHECK_H

#include "blas3/product.h"

/* What a node holds of a matrix. Over all nodes, the views cover it once. */
typedef struct {
    const evener_host_block *views;
    size_t count;
} evener_holding;

/* The threads that share a pass over a node's matrices: this process has `own` of `all`. */
typedef struct {
    evener_range own;
    int all;
    /* Adds up the arrays of all processes on all nodes, in place; NULL if there is one process. */
    void (*sum)(double values[], int count);
} evener_crew;

/* The doubles of scratch space that evener_check needs. */
size_t evener_check_scratch(const evener_shape *shape, const evener_crew *crew);

/* The largest difference in a row that rounding can explain. */
double evener_check_tolerance(const evener_shape *shape);

/* The largest difference over the tolerance: C passes at 1 or less. Infinite if C holds a NaN. */
double evener_check(const evener_shape *shape, const evener_holding abc[3], const evener_crew *crew, uint64_t seed,
                    double scratch[]);

#endif
