/* A node's SUMMA steps: its panels of k in order, and the pieces of A and B that each step needs from others.
 * It is a pure function of the node's region, so the partitioner can predict its time. */
#ifndef EVENER_SUMMA_STEPS_H
#define EVENER_SUMMA_STEPS_H

#include "summa/region.h"

/* Step s may be fetched once step s - EVENER_NODE_RING is done. */
enum { EVENER_NODE_RING = 3 };

/* A step's range of k lies wholly inside or wholly outside each of the region's index sets. */
typedef struct {
    size_t count;
    evener_range *k;
} evener_steps;

/* First the parts of k that need nothing from others. Then the rest in panels, from the node's own columns onwards, so
 * that nodes do not all ask one owner at once. */
evener_status evener_steps_make(const evener_region *region, int64_t side, evener_type type, bool has_gpu,
                                evener_steps *steps, evener_error *error);
void evener_steps_free(evener_steps *steps);

/* The same steps in a few entries, however long k is. Each of `first` stands for `repeats` steps of one kind and depth
 * that follow each other along k. The very first stands alone. */
typedef struct {
    evener_steps first;
    size_t *repeats, step_count;
} evener_stretches;

/* Free them after a failure too. */
evener_status evener_stretches_make(const evener_region *region, int64_t side, evener_type type, bool has_gpu,
                                    evener_stretches *stretches, evener_error *error);
void evener_stretches_free(evener_stretches *stretches);

/* The range of k of a stretch's step. */
static inline evener_range evener_stretch_step(const evener_stretches *stretches, size_t stretch, size_t step)
{
    const evener_range k = stretches->first.k[stretch];

    return (evener_range){k.first + (int64_t)step * k.count, k.count};
}

typedef void evener_piece_visitor(void *context, evener_matrix matrix, evener_block piece);

/* Visits what `owner` holds of the A and B that `user` needs for this range of k. */
void evener_steps_pieces(const evener_region *user, evener_range k, const evener_region *owner,
                         evener_piece_visitor *visit, void *context);
/* The elements in those pieces. */
int64_t evener_steps_elements(const evener_region *user, evener_range k, const evener_region *owner);

#endif
