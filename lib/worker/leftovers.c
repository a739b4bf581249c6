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

static evener_box destination(const evener_product *product, const evener_move *move)
{
    const evener_shape *s = &product->shape;
    const int64_t size = evener_element_bytes(s->type), at = (move->to - (const char *)product->c) / size;

    return (evener_box){{at % s->ldc, move->length / size}, {at / s->ldc, move->columns}, {0, s->k}};
}

static void add_box(evener_leftovers *list, const evener_product *product, evener_box box)
{
    const evener_product part = evener_product_part(product, box);

    evener_leftovers_add(list, &part);
}

/* A block goes through the ring a few columns at a time, and is put together again here. */
static void add_unscattered(evener_leftovers *list, const evener_product *product, evener_cursor rest)
{
    evener_box block = {0};

    for (size_t *i = &rest.next[EVENER_SCATTER]; *i < rest.count; evener_cursor_seek(&rest, EVENER_SCATTER, *i + 1)) {
        const evener_box next = destination(product, &rest.operations[*i].move);
        if (next.rows.first == block.rows.first && next.rows.count == block.rows.count &&
            next.columns.first == evener_range_end(block.columns)) {
            block.columns.count += next.columns.count;
        } else {
            add_box(list, product, block);
            block = next;
        }
    }
    add_box(list, product, block);
}

/* A staged block reaches C only after the GPU has confirmed it. A direct copy that was begun may have written anything.
 */
void evener_leftovers_add_undelivered(evener_leftovers *list, const evener_product *product,
                                      const evener_cursor *cursor)
{
    const evener_cursor start = evener_cursor_start(cursor->operations, cursor->count);
    const bool staged = start.next[EVENER_SCATTER] < start.count;

    if (!list)
        return;
    if (staged && cursor->next[EVENER_SCATTER] > start.next[EVENER_SCATTER])
        add_unscattered(list, product, *cursor);
    else if (!staged && cursor->next[EVENER_DOWNLOAD] > start.next[EVENER_DOWNLOAD] && evener_reads_c(&product->shape))
        list->lost = true;
    else
        evener_leftovers_add(list, product);
}
