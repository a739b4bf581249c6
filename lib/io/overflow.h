/* Refusing, before the work, a product that its type cannot hold. */
#ifndef EVENER_IO_OVERFLOW_H
#define EVENER_IO_OVERFLOW_H

#include "io/out_of_core.h"

/* For one block of C = A B, computed in `type`. A product of integers must be exact in any order of summation, and in
 * int8 arithmetic if that may be used. If the type is narrower than a factor's, neither the factors nor the sums may
 * overflow it. Only in those cases does it prepare and read the factors. */
evener_status evener_check_overflow(evener_matrix_file *a, evener_matrix_file *b, evener_block block, evener_type type,
                                    bool int8, const evener_out_of_core_settings *settings, evener_error *error);

#endif
