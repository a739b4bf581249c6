/* A ring of buffers, so that the next panels arrive while one is multiplied. Each block takes the next slot in turn. */
#ifndef EVENER_SUMMA_RING_H
#define EVENER_SUMMA_RING_H

#include <evener/gemm.h>

enum { EVENER_MOST_SLOTS = 3 };

typedef struct {
    char *data;
    int64_t bytes, needed;
} evener_ring_slot;

/* Starts zeroed. */
typedef struct {
    size_t count;
    evener_ring_slot slots[EVENER_MOST_SLOTS];
} evener_ring;

static inline char *evener_ring_buffer(const evener_ring *ring, size_t turn)
{
    return ring->slots[turn % ring->count].data;
}

/* The steps that must be done before this step's slot is filled, in a ring of so many. */
static inline size_t evener_ring_reusable_after(size_t step, size_t slots)
{
    return step < slots ? 0 : step + 1 - slots;
}

/* A ring of equal slots in the caller's memory. */
evener_ring evener_ring_in(char *memory, size_t slots, int64_t slot_bytes);

/* Or in an engine's: begin, reserve room for each turn, then allocate. A ring that begins again keeps its buffers,
 * since new memory is slow to touch and to pin. */
void evener_ring_begin(evener_ring *ring, size_t slots);
void evener_ring_reserve(evener_ring *ring, size_t turn, int64_t bytes);
/* For the rings of A, B and C. Buffers that are larger than needed go only if all together would exceed the budget. */
evener_status evener_rings_allocate(evener_ring rings[3], evener_engine *engine, int64_t budget, evener_error *error);
void evener_rings_free(evener_ring rings[3], evener_engine *engine);

#endif
