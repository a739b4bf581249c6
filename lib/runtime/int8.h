/* Turning a product into the operations of int8 arithmetic. */
#ifndef EVENER_RUNTIME_INT8_H
#define EVENER_RUNTIME_INT8_H

#include "runtime/graph.h"

/* Adds the scan of this product's A (operand 0) or B (1). It counts as a write, so that the products wait for it. */
static inline void evener_graph_scan(evener_graph *graph, const evener_operation *product, int operand)
{
    evener_operation scan = *product;
    evener_view *a = &scan.views[0], *b = &scan.views[1];
    const evener_range none = {0}, depth = {0, evener_view_columns(a)};

    scan.opcode = EVENER_INT8_SCAN;
    scan.stream = EVENER_COMPUTE_TOO;
    scan.writes = 1U << operand;
    scan.views[!operand] = operand ? evener_view_part(a, none, depth) : evener_view_part(b, depth, none);
    scan.views[2].stored = (evener_block){0};
    evener_graph_add(graph, &scan);
}

/* Int8 products share their residues and sums, so they keep to one stream. The host reads the scans' summaries to
 * choose their moduli. */
static inline evener_operation evener_in_int8(evener_operation product)
{
    product.opcode = EVENER_INT8_GEMM;
    product.stream = EVENER_COMPUTE;
    product.inspects = 1 << EVENER_COMPUTE_TOO;
    return product;
}

#endif
