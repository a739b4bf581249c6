/* Reading partition.dist, in which the partitioner says what each rank does. doc/formats.md describes the file. */
#ifndef EVENER_DISTRIBUTION_H
#define EVENER_DISTRIBUTION_H

#include <evener/facts.h>
#include <evener/range.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EVENER_DISTRIBUTION_FILE "partition.dist"

typedef struct {
    char *host;
    evener_facts device;      /* the rank's suboptions in the builder, with its model's backend and rate.* facts */
    int64_t d;                /* its share, in units; may be 0 */
    double time;              /* predicted, in seconds */
    size_t count;             /* of rectangles; 0 without a layout */
    evener_block *rectangles; /* in elements */
} evener_rank_part;

typedef struct {
    evener_facts facts; /* routine, algorithm, layout */
    int64_t units;      /* D */
    int64_t k, side;    /* a block's and the matrix's, in elements; 0 without a layout */
    size_t count;
    evener_rank_part *parts; /* in the order of the ranks */
} evener_distribution;

/* Refuses shares that do not sum to D, and rectangles that do not cover the matrix exactly once. After a failure the
 * distribution is empty. */
evener_status evener_distribution_read(const char *path, evener_distribution *distribution, evener_error *error);
/* Leaves it empty. */
void evener_distribution_free(evener_distribution *distribution);

#ifdef __cplusplus
}
#endif

#endif
