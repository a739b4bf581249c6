/* Ranges of indices, and rectangles of them. */
#ifndef EVENER_RANGE_H
#define EVENER_RANGE_H

#include <stdint.h>

typedef struct {
    int64_t first, count;
} evener_range;

typedef struct {
    evener_range rows, columns;
} evener_block;

#endif
