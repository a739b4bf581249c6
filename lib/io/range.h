/* Refusing, before the work, a product that its type cannot hold. */
#ifndef EVENER_IO_RANGE_H
#define EVENER_IO_RANGE_H

#include "io/stream.h"

/* For one block of C = A B, computed in `type`. A product of integers must be exact in any order of summation, and in
 * int8 arithmetic if that may be used. If the type is narrower than a factor's, neither the factors nor the sums may
 * overflow it. Only in those cases does it prepare and read the factors. */
evener_status evener_check_range(evener_matrix_file *a, evener_matrix_file *b, evener_block block, evener_type type,
                                 bool int8, const evener_stream_settings *settings, evener_error *error);

#endif
