#include "worker/leftovers.h"

#include <stdlib.h>

#include "blas3/parts.h"

void evener_leftovers_add(evener_leftovers *list, const evener_product *part)
{
    if (!list || evener_flops(&part->shape) == 0)
        return;
    pthread_mutex_lock(&list->lock);
    evener_product *parts = reallocarray(list->parts, list->count + 1, sizeof *parts);
    if (parts) {
        list->parts = parts;
        parts[list->count++] = *part;
    } else {
        for (size_t i = 0; i < list->count; i++)
            list->overflow(list->context, &list->parts[i]);
        list->count = 0;
        list->overflow(list->context, part);
    }
    pthread_mutex_unlock(&list->lock);
}

static void add_part(void *list, const evener_product *part)
{
    evener_leftovers_add(list, part);
}

static bool adjoins(evener_block block, evener_block next)
{
    return next.rows.first == block.rows.first && next.rows.count == block.rows.count &&
           (next.columns.first == evener_range_end(block.columns) ||
            evener_range_end(next.columns) == block.columns.first);
}

/* A block goes through the ring a few columns at a time, and is put together again here. */
static void add_unstaged(evener_leftovers *list, const evener_product *product, const evener_graph *graph, size_t from)
{
    evener_block block = {0};

    for (const evener_operation *copy = graph->operations + from; copy < graph->operations + graph->count; copy++) {
        const evener_block next = copy->views[1].stored;
        if (copy->stream != EVENER_STAGE_OUT || copy->views[1].buffer.host != product->c)
            continue;
        if (adjoins(block, next)) {
            block.columns = (evener_range){evener_min(block.columns.first, next.columns.first),
                                           block.columns.count + next.columns.count};
        } else {
            evener_parts_of_block(product, block, add_part, list);
            block = next;
        }
    }
    evener_parts_of_block(product, block, add_part, list);
}

/* The product that was leaving, and all that follow it. */
static void add_rest_of_batch(evener_leftovers *list, const evener_product *batch, const evener_graph *graph,
                              size_t from)
{
    for (int64_t i = 0; i < batch->shape.count && from < graph->count; i++) {
        const evener_product item = evener_batch_item(batch, i);
        if (item.c == graph->operations[from].views[1].buffer.host) {
            const evener_product rest = evener_strip(batch, (evener_range){i + 1, batch->shape.count - i - 1});
            add_unstaged(list, &item, graph, from);
            evener_leftovers_add(list, &rest);
            return;
        }
    }
}

static bool has_begun(const evener_graph *graph, const evener_progress *progress, evener_stream stream)
{
    for (size_t i = 0; i < progress->next[stream]; i++)
        if (graph->operations[i].stream == stream)
            return true;
    return false;
}

/* A staged block reaches C only after the GPU has confirmed it. A direct copy that was begun may have written anything.
 */
void evener_leftovers_add_undelivered(evener_leftovers *list, const evener_product *product, const evener_graph *graph,
                                      const evener_progress *progress)
{
    const bool staged = graph->last[EVENER_STAGE_OUT] > 0;

    if (!list)
        return;
    if (has_begun(graph, progress, EVENER_STAGE_OUT))
        (product->shape.count ? add_rest_of_batch : add_unstaged)(list, product, graph,
                                                                  progress->next[EVENER_STAGE_OUT]);
    else if (!staged && has_begun(graph, progress, EVENER_DOWNLOAD) && evener_reads_c(&product->shape))
        list->lost = true;
    else
        evener_leftovers_add(list, product);
}
