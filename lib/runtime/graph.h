/* A GPU's list of operations. Each says which parts of the workspace it reads and writes, and its dependencies follow
 * from that, so that whoever writes the list can think of it as running in order. */
#ifndef EVENER_RUNTIME_GRAPH_H
#define EVENER_RUNTIME_GRAPH_H

#include "blas3/product.h"

enum { EVENER_BUFFERS = 12, EVENER_MOST_OPERATIONS = 1 << 20 };

/* A rectangle in one of the workspace's matrices, which do not overlap, or slots of the ring. */
typedef struct {
    int buffer;
    evener_block block;
    bool writes;
} evener_access;

typedef struct {
    evener_access access;
    size_t operation;
    evener_lane lane;
} evener_use;

typedef struct {
    evener_use *uses;
    size_t count, room;
} evener_history;

/* Starts zeroed. */
typedef struct {
    evener_operation *operations;
    size_t count, room;
    bool overflowed; /* too many operations, or no memory for them: the list is incomplete */
    evener_history histories[EVENER_BUFFERS];
    size_t awaited[EVENER_LANES][EVENER_LANES];
} evener_schedule;

/* Appends the operation, and sets its `after`. */
void evener_schedule_add(evener_schedule *schedule, evener_operation operation, const evener_access accesses[],
                         size_t count);
/* Empties it, but keeps its memory. */
void evener_schedule_clear(evener_schedule *schedule);
void evener_schedule_free(evener_schedule *schedule);

#endif
