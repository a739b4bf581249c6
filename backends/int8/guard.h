/* Choosing the number of moduli from the data. doc/int8.md has the argument. */
#ifndef EVENER_INT8_GUARD_H
#define EVENER_INT8_GUARD_H

#include "entry.h"

/* The worst of each bound over these vectors. */
int8_summary int8_worst_summary(const int8_summary summaries[], int64_t count);

/* The fewest moduli with which rounding the vectors to integers provably moves no entry of their product by more than
 * allowance 2^-53 (|A||B|); 0 if no number will do. */
int int8_choose_moduli(const int8_summary *rows, const int8_summary *columns, int parts, int64_t depth,
                       double allowance);

#endif
