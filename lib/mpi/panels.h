/* The order in which a rank takes the terms of its sums. Terms with the same holders go together, so that in a
 * block-cyclic matrix a panel is one rectangle of one rank's array, however small the blocks are. */
#ifndef EVENER_MPI_PANELS_H
#define EVENER_MPI_PANELS_H

#include "mpi/atlas.h"

typedef struct {
    size_t count;
    evener_shadow *k;     /* of each panel, in the order in which they lie in it */
    evener_range *ranges; /* all of theirs */
    size_t longest;       /* of their lists */
} evener_panels;

/* For the block of C with these rows and columns. First come the terms that need nothing from others. The rest
 * start at a different place for each rank (Cannon 1969), so that not all ask one holder at once. Free it in any case.
 */
evener_status evener_panels_make(const evener_atlas *atlas, const evener_shadow block[2], int64_t deepest,
                                 evener_panels *panels, evener_error *error);
void evener_panels_free(evener_panels *panels);

#endif
