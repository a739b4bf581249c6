/* partition.dist: what each rank does. */
#ifndef EVENER_PARTITION_DISTRIBUTION_H
#define EVENER_PARTITION_DISTRIBUTION_H

#include <evener/facts.h>

#include "base/range.h"

#define EVENER_DISTRIBUTION_FILE "partition.dist"

typedef struct {
    char *host;
    evener_facts device; /* the rank's suboptions in the builder, with its model's backend and rate.* facts */
    int64_t d;
    double time; /* predicted */
    size_t count;
    evener_block *rectangles; /* in elements */
} evener_rank_part;

typedef struct {
    evener_facts facts; /* routine, algorithm, layout */
    int64_t units;      /* D */
    int64_t k, side;    /* a block's and the matrix's, in elements; 0 without a layout */
    size_t count;
    evener_rank_part *parts; /* in the order of the ranks */
} evener_distribution;

/* Refuses shares that do not sum to D, and rectangles that do not cover the matrix exactly once. */
evener_status evener_distribution_read(const char *path, evener_distribution *distribution, evener_error *error);
evener_status evener_distribution_write(const char *path, const evener_distribution *distribution, evener_error *error);
void evener_distribution_free(evener_distribution *distribution);

#endif
