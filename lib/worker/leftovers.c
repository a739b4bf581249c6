#include "worker/leftovers.h"

#include <stdlib.h>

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
        list->overflow(list->context, part);
    }
    pthread_mutex_unlock(&list->lock);
}

static void add_block(evener_leftovers *list, const evener_product *product, evener_block block)
{
    const evener_product part =
        evener_product_part(product, (evener_box){block.rows, block.columns, {0, product->shape.k}});

    evener_leftovers_add(list, &part);
}

/* A block goes through the ring a few columns at a time, and is put together again here. */
static void add_unstaged(evener_leftovers *list, const evener_product *product, const evener_graph *graph, size_t from)
{
    evener_block block = {0};

    for (const evener_operation *copy = graph->operations + from; copy < graph->operations + graph->count; copy++) {
        const evener_block next = copy->views[1].stored;
        if (copy->stream != EVENER_STAGE_OUT)
            continue;
        if (next.rows.first == block.rows.first && next.rows.count == block.rows.count &&
            next.columns.first == evener_range_end(block.columns)) {
            block.columns.count += next.columns.count;
        } else {
            add_block(list, product, block);
            block = next;
        }
    }
    add_block(list, product, block);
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
        add_unstaged(list, product, graph, progress->next[EVENER_STAGE_OUT]);
    else if (!staged && has_begun(graph, progress, EVENER_DOWNLOAD) && evener_reads_c(&product->shape))
        list->lost = true;
    else
        evener_leftovers_add(list, product);
}
