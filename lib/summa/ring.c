#include "summa/ring.h"

#include "base/number.h"

enum { ALL_SLOTS = 3 * EVENER_MOST_SLOTS };

evener_ring evener_ring_in(char *memory, size_t slots, int64_t slot_bytes)
{
    evener_ring ring = {.count = slots};

    for (size_t i = 0; i < slots; i++)
        ring.slots[i] = (evener_ring_slot){memory + (int64_t)i * slot_bytes, slot_bytes, slot_bytes};
    return ring;
}

void evener_ring_begin(evener_ring *ring, size_t slots)
{
    ring->count = slots;
    for (size_t i = 0; i < EVENER_MOST_SLOTS; i++)
        ring->slots[i].needed = 0;
}

void evener_ring_reserve(evener_ring *ring, size_t turn, int64_t bytes)
{
    evener_ring_slot *slot = &ring->slots[turn % ring->count];

    slot->needed = evener_max(slot->needed, bytes);
}

static evener_ring_slot *slot_of(evener_ring rings[3], int index)
{
    return &rings[index / EVENER_MOST_SLOTS].slots[index % EVENER_MOST_SLOTS];
}

static void release(evener_ring_slot *slot, evener_engine *engine)
{
    if (slot->data)
        evener_free(engine, slot->data);
    *slot = (evener_ring_slot){.needed = slot->needed};
}

evener_status evener_rings_allocate(evener_ring rings[3], evener_engine *engine, int64_t budget, evener_error *error)
{
    int64_t total = 0;

    for (int i = 0; i < ALL_SLOTS; i++)
        total += evener_max(slot_of(rings, i)->needed, slot_of(rings, i)->bytes);
    for (int i = 0; i < ALL_SLOTS; i++) {
        evener_ring_slot *slot = slot_of(rings, i);
        if (slot->bytes < slot->needed || (slot->bytes > slot->needed && total > budget))
            release(slot, engine);
    }
    for (int i = 0; i < ALL_SLOTS; i++) {
        evener_ring_slot *slot = slot_of(rings, i);
        if (!slot->data && slot->needed > 0 && !(slot->data = evener_alloc(engine, (size_t)slot->needed)))
            return evener_fail(error, EVENER_NO_ROOM, "no room for a buffer of %s",
                               evener_bytes_label((double)slot->needed).text);
        slot->bytes = evener_max(slot->bytes, slot->needed);
    }
    return EVENER_OK;
}

void evener_rings_free(evener_ring rings[3], evener_engine *engine)
{
    for (int i = 0; i < ALL_SLOTS; i++)
        release(slot_of(rings, i), engine);
}
