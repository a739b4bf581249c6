/* The small triangles that are left once a routine has been cut into gemms. They are done on the host. */
#ifndef EVENER_BLAS3_SMALL_TRIANGLE_H
#define EVENER_BLAS3_SMALL_TRIANGLE_H

#include "blas3/parts.h"

enum { EVENER_SMALL_TRIANGLE = 32 }; /* the longest side */

/* Only a routine that writes a triangle calls `gemm`, which must be done when it returns. */
void evener_multiply_small_triangle(const evener_product *product, evener_part_taker gemm, void *context);

/* Libraries multiply by the reciprocals of trsm's diagonal, which may overflow or lose digits where the quotients would
 * not. This tells whether the product is such a trsm. A small triangle divides. */
bool evener_needs_division(const evener_product *product);

#endif
