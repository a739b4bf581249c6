/* Turning a product in host memory into a GPU's schedule.
 *
 * C is cut into tiles that fit on the device. A tile's terms come in up to three stretches:
 *
 *   opening  only if beta is not 0: a sweep that brings in the old C
 *   panels   updates of the whole tile, thin at first so that the GPU starts early, deeper as the link gets ahead
 *   closing  a sweep that sends C home
 *
 * A sweep grows a square from the tile's corner, by a block of A's rows or of B's columns at a time. So the work that
 * is ready grows with the square of what has arrived, and C travels piece by piece beside the products.
 *
 * A matrix that is not pinned is staged: its copies go chunk by chunk through a ring of pinned slots. In int8
 * arithmetic, a survey follows each upload of A or B. */
#ifndef EVENER_BLAS3_GEMM_H
#define EVENER_BLAS3_GEMM_H

#include "blas3/gemm_workspace.h"
#include "runtime/copiers.h"
#include "runtime/graph.h"

/* What a schedule uses on the host. Any may be NULL if it is not needed, or the schedule will only be priced. */
typedef struct {
    char *ring;
    evener_mover *mover;
    evener_tally *tally;
} evener_host_side;

/* Replaces what the schedule holds. The matrices may be NULL if it will only be priced. */
void evener_plan(const evener_product *product, const evener_strategy *strategy, evener_host_side host,
                 evener_schedule *schedule);

#endif
