/* The moduli, and the constants that take integers to residues and back. */
#ifndef EVENER_INT8_MODULI_H
#define EVENER_INT8_MODULI_H

#include <stdbool.h>

#include "entry.h"

/* The moduli that there are for entries of 1 or 2 parts. */
int int8_most_moduli(int parts);

/* The largest norm of two vectors of integers whose product the first `count` moduli still tell. */
double int8_limit(int parts, int count);

/* `left` is for A. */
int8_encoding int8_make_encoding(int parts, int count, bool left);
int8_decoding int8_make_decoding(int parts, int count);

#endif
