#include "runtime/staging.h"

#include "base/range.h"

evener_status evener_staging_prepare(evener_staging *staging, const evener_device *device, int64_t chunk,
                                     evener_error *error)
{
    if (!staging->copiers && !(staging->copiers = evener_copiers_start(staging->threads, staging->cpus)))
        return evener_no_memory(error);
    if (EVENER_RING_SLOTS * chunk <= staging->ring.bytes)
        return EVENER_OK;
    return evener_pinned_replace(&staging->ring, device, EVENER_RING_SLOTS * chunk, error);
}

void evener_staging_close(evener_staging *staging, const evener_device *device)
{
    evener_copiers_stop(staging->copiers);
    staging->copiers = NULL;
    evener_pinned_free(&staging->ring, device);
}

/* The next slot in this direction, holding the chunk with no gaps. */
static evener_view next_slot(evener_staging_ring *ring, bool out, const evener_view *chunk)
{
    const int slot = out * EVENER_RING_SLOTS / 2 + (int)(ring->chunks[out]++ % (EVENER_RING_SLOTS / 2));
    const evener_buffer buffer = {ring->first_buffer + slot, EVENER_PINNED,
                                  .host = ring->memory ? ring->memory + slot * ring->chunk : NULL};
    const int64_t rows = chunk->stored.rows.count;

    return evener_view_of(buffer, chunk->type, EVENER_PLAIN, rows, rows, chunk->stored.columns.count);
}

static evener_view stored_columns(evener_view view, int64_t first, int64_t count)
{
    view.stored.columns = (evener_range){view.stored.columns.first + first, count};
    return view;
}

static void add_copy(evener_graph *graph, evener_stream stream, evener_view from, evener_view to)
{
    const evener_operation copy = evener_copy(stream, from, to);

    evener_graph_add(graph, &copy);
}

void evener_graph_transfer(evener_graph *graph, evener_staging_ring *ring, evener_view from, evener_view to)
{
    const bool out = from.buffer.place == EVENER_ON_DEVICE;
    const int64_t columns = from.stored.columns.count;

    if (evener_block_area(from.stored) == 0)
        return;
    if (!ring || (out ? to : from).buffer.place == EVENER_PINNED) {
        add_copy(graph, out ? EVENER_DOWNLOAD : EVENER_UPLOAD, from, to);
        return;
    }
    for (int64_t first = 0, most = ring->chunk / evener_view_length(&from); first < columns; first += most) {
        const int64_t count = evener_min(most, columns - first);
        const evener_view chunk = stored_columns(from, first, count), slot = next_slot(ring, out, &chunk);
        add_copy(graph, out ? EVENER_DOWNLOAD : EVENER_STAGE_IN, chunk, slot);
        add_copy(graph, out ? EVENER_STAGE_OUT : EVENER_UPLOAD, slot, stored_columns(to, first, count));
    }
}
