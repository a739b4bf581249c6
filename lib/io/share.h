/* Sharing C out between nodes that read their factors from files. */
#ifndef EVENER_IO_SHARE_H
#define EVENER_IO_SHARE_H

#include <evener/model.h>

#include "io/matrix.h"

enum { EVENER_PREDICTED_SIZES = 12 };

/* A node's predicted seconds for all of C, for half of it, a quarter and so on. Plain data, to be sent between ranks.
 */
typedef struct {
    evener_point points[EVENER_PREDICTED_SIZES];
} evener_node_times;

evener_status evener_node_times_predict(evener_engine *engine, const evener_shape *whole, evener_node_times *times,
                                        evener_error *error);

/* Tiles `whole` with a block for each node, such that they are predicted to finish together. A block may be empty. */
evener_status evener_share_blocks(evener_block whole, const evener_node_times times[], size_t nodes,
                                  evener_block blocks[], evener_error *error);

#endif
