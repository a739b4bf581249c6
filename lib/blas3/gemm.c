#include "blas3/gemm.h"

#include "base/number.h"

enum { RING = EVENER_BUFFERS - 1, EARLY_PIECES = 4 };

_Static_assert(1 + 2 * (EVENER_PANEL_SLOTS + EVENER_SWEEP_SLOTS) == RING, "each buffer has a history");

typedef struct {
    const evener_product *product;
    const evener_strategy *strategy;
    evener_schedule *schedule;
    evener_host_side host;
    evener_workspace space;
    int64_t chunks[2];                       /* so far, in and out */
    int64_t panels_done, sweeps_done, depth; /* of the next panel */
    evener_range rows, columns;              /* the tile in hand */
} planner;

static int64_t offset_in(const planner *p, const evener_gpu_matrix *in, int64_t row, int64_t column)
{
    return in->offset + evener_element_bytes(p->product->shape.type) * evener_element_at(in->form, in->ld, row, column);
}

static char *advanced(const void *memory, int64_t bytes)
{
    return memory ? (char *)memory + bytes : NULL;
}

/* Does a copy that fits in a slot by way of the next one. */
static void add_chunk(planner *p, evener_lane lane, evener_copy whole, evener_access on_device)
{
    const bool out = lane == EVENER_DOWNLOAD;
    const int64_t index = out * EVENER_RING_SLOTS / 2 + p->chunks[out]++ % (EVENER_RING_SLOTS / 2);
    const evener_block ring_slot = {{index, 1}, {0, 1}};
    evener_copy link = whole;

    link.host = advanced(p->host.ring, index * p->strategy->chunk);
    link.host_pitch = link.length;
    const evener_copy *to = out ? &whole : &link, *from = out ? &link : &whole;
    const evener_operation move = {out ? EVENER_SCATTER : EVENER_GATHER,
                                   .move = {evener_mover_perform, evener_mover_spawn, p->host.mover, to->host,
                                            from->host, to->host_pitch, from->host_pitch, whole.length, whole.columns,
                                            out}};
    if (!out)
        evener_schedule_add(p->schedule, move, &(evener_access){RING, ring_slot, true}, 1);
    evener_schedule_add(p->schedule, (evener_operation){lane, .copy = link},
                        (evener_access[]){on_device, {RING, ring_slot, out}}, 2);
    if (out)
        evener_schedule_add(p->schedule, move, &(evener_access){RING, ring_slot, false}, 1);
}

/* Copies a block of a buffer, whose corner (0, 0) is (row, column) of the host's matrix. */
static void copy(planner *p, evener_lane lane, evener_matrix matrix, const evener_gpu_matrix *own, evener_block block,
                 int64_t row, int64_t column)
{
    const evener_product *product = p->product;
    const void *const hosts[] = {product->a, product->b, product->c};
    const int64_t ld = (int64_t[]){product->shape.lda, product->shape.ldb, product->shape.ldc}[matrix];
    const int64_t size = evener_element_bytes(product->shape.type);
    const bool plain = own->form == EVENER_PLAIN, staged = p->strategy->staged >> matrix & 1;
    const int64_t length = size * (plain ? block.rows : block.columns).count;
    evener_range *stored = plain ? &block.columns : &block.rows;
    const int64_t end = evener_range_end(*stored),
                  most = staged ? p->strategy->chunk / evener_max(length, 1) : stored->count;

    for (; stored->first < end; stored->first += most) {
        stored->count = evener_min(most, end - stored->first);
        const int64_t start =
            size * evener_element_at(own->form, ld, row + block.rows.first, column + block.columns.first);
        const evener_copy what = {advanced(hosts[matrix], start),
                                  offset_in(p, own, block.rows.first, block.columns.first),
                                  size * ld,
                                  size * own->ld,
                                  length,
                                  stored->count};
        const evener_access access = {own->id, block, lane == EVENER_UPLOAD};
        if (staged)
            add_chunk(p, lane, what, access);
        else
            evener_schedule_add(p->schedule, (evener_operation){lane, .copy = what}, &access, 1);
    }
}

/* From here on, rows and columns count within the tile, and terms within the whole product. */

static evener_gpu_task task_on(const planner *p, const evener_operands *slot, evener_box box, evener_gpu_task_kind kind)
{
    evener_gpu_task task = {evener_shape_part(&p->product->shape, box), offset_in(p, &slot->a, box.rows.first, 0),
                            offset_in(p, &slot->b, 0, box.columns.first),
                            offset_in(p, &p->space.c, box.rows.first, box.columns.first), .kind = kind};

    /* Odd sizes get slow kernels. What the padding yields is never read. */
    const int64_t grain = p->strategy->grain, even = evener_min(grain & -grain, 16);
    task.shape.m = evener_round_up(task.shape.m, even);
    task.shape.n = evener_round_up(task.shape.n, even);
    task.shape.lda = slot->a.ld;
    task.shape.ldb = slot->b.ld;
    task.shape.ldc = p->space.c.ld;
    if (kind != EVENER_NATIVE_PRODUCT)
        task.int8 = evener_int8_place(&p->space, p->strategy, slot, box, p->host.tally);
    return task;
}

/* Of A if the box has rows, else of B. A survey counts as a write, so that the products wait for it. */
static void upload(planner *p, const evener_operands *into, evener_box box)
{
    const evener_range terms = {0, box.k.count};
    const evener_access access = box.rows.count ? (evener_access){into->a.id, {box.rows, terms}, true}
                                                : (evener_access){into->b.id, {terms, box.columns}, true};

    if (box.rows.count)
        copy(p, EVENER_UPLOAD, EVENER_A, &into->a, access.block, p->rows.first, box.k.first);
    else
        copy(p, EVENER_UPLOAD, EVENER_B, &into->b, access.block, box.k.first, p->columns.first);
    if (p->strategy->int8_side)
        evener_schedule_add(p->schedule,
                            (evener_operation){EVENER_MULTIPLY_TOO, .product = task_on(p, into, box, EVENER_SURVEY)},
                            &access, 1);
}

static void copy_c(planner *p, evener_lane lane, evener_box box)
{
    copy(p, lane, EVENER_RESULT, &p->space.c, (evener_block){box.rows, box.columns}, p->rows.first, p->columns.first);
}

/* Int8 products share their residues and sums, so they keep to one lane. */
static void multiply(planner *p, evener_lane lane, const evener_operands *from, evener_box box)
{
    const bool int8 = p->strategy->int8_side > 0;
    const evener_gpu_task task = task_on(p, from, box, int8 ? EVENER_INT8_PRODUCT : EVENER_NATIVE_PRODUCT);
    const evener_range rows = {box.rows.first, task.shape.m}, columns = {box.columns.first, task.shape.n},
                       terms = {0, box.k.count};

    evener_schedule_add(p->schedule, (evener_operation){int8 ? EVENER_MULTIPLY : lane, .product = task},
                        (evener_access[]){{from->a.id, {rows, terms}, false},
                                          {from->b.id, {terms, columns}, false},
                                          {p->space.c.id, {rows, columns}, true}},
                        3);
}

static void add_panels(planner *p)
{
    const evener_strategy *strategy = p->strategy;
    const int64_t end = p->space.opening + p->space.panels;
    evener_box box = {.rows = {0, p->rows.count}, .k = {p->space.opening, 0}};

    for (; box.k.first < end; box.k.first += box.k.count) {
        const int64_t pieces = p->panels_done < strategy->early_panels ? EARLY_PIECES : 1;
        const int64_t width = evener_round_up(evener_divide_up(p->columns.count, pieces), strategy->grain);
        const evener_operands *in = &p->space.panel_slots[p->panels_done++ % EVENER_PANEL_SLOTS];
        const int64_t left = end - box.k.first;

        box.k.count =
            left <= evener_min(strategy->panel, p->depth * 3 / 2) ? left : evener_take_terms(strategy, left, p->depth);
        upload(p, in, (evener_box){.rows = box.rows, .k = box.k});
        for (int64_t first = 0; first < p->columns.count; first += width) {
            box.columns = (evener_range){first, evener_min(width, p->columns.count - first)};
            upload(p, in, (evener_box){.columns = box.columns, .k = box.k});
            multiply(p, first / width % 2 ? EVENER_MULTIPLY_TOO : EVENER_MULTIPLY, in, box);
        }
        p->depth = evener_next_depth(strategy, p->depth);
    }
}

/* The rows in equal blocks: a narrow one would be slow to copy, as its columns are short. */
static evener_range next_rows(const evener_strategy *strategy, int64_t done, int64_t size)
{
    const int64_t left = size - done, each = left / evener_divide_up(left, strategy->block_rows);

    return (evener_range){done, evener_min(evener_round_up(each, strategy->grain), left)};
}

/* Blocks of columns narrow towards the edge, since nothing hides the journey of the last one. */
static evener_range next_columns(const evener_strategy *strategy, int64_t done, int64_t size)
{
    const int64_t left = size - done, half = evener_round_up(left / 2, strategy->grain);
    const int64_t count = evener_min(strategy->block_columns, evener_max(half, 2 * strategy->grain));

    return (evener_range){done, left < count + strategy->grain ? left : count};
}

static void add_sweep(planner *p, evener_range terms)
{
    const evener_operands *in = &p->space.sweep_slots[p->sweeps_done++ % p->space.sweep_slot_count];
    evener_range rows = {0, 0}, columns = {0, 0};

    for (int step = 0; rows.count < p->rows.count || columns.count < p->columns.count; step++) {
        evener_box box = {rows, columns, terms};

        if (columns.count == p->columns.count || (rows.count <= columns.count && rows.count < p->rows.count)) {
            box.rows = next_rows(p->strategy, rows.count, p->rows.count);
            rows.count += box.rows.count;
            upload(p, in, (evener_box){.rows = box.rows, .k = terms});
        } else {
            box.columns = next_columns(p->strategy, columns.count, p->columns.count);
            columns.count += box.columns.count;
            upload(p, in, (evener_box){.columns = box.columns, .k = terms});
        }
        if (box.columns.count == 0)
            continue;
        if (terms.first == 0 && evener_reads_c(&p->product->shape))
            copy_c(p, EVENER_UPLOAD, box);
        multiply(p, step % 2 ? EVENER_MULTIPLY : EVENER_MULTIPLY_TOO, in, box);
        if (terms.first + terms.count == p->product->shape.k)
            copy_c(p, EVENER_DOWNLOAD, box);
    }
}

void evener_plan(const evener_product *product, const evener_strategy *strategy, evener_host_side host,
                 evener_schedule *schedule)
{
    const evener_shape *s = &product->shape;
    planner p = {product, strategy, schedule, host, evener_workspace_of(s, strategy), .depth = strategy->first_panel};

    evener_schedule_clear(schedule);
    for (int64_t column = 0; column < s->n; column += strategy->tile_n)
        for (int64_t row = 0; row < s->m && !schedule->overflowed; row += strategy->tile_m) {
            p.rows = (evener_range){row, evener_min(strategy->tile_m, s->m - row)};
            p.columns = (evener_range){column, evener_min(strategy->tile_n, s->n - column)};
            if (p.space.opening > 0)
                add_sweep(&p, (evener_range){0, p.space.opening});
            add_panels(&p);
            add_sweep(&p, (evener_range){s->k - p.space.closing, p.space.closing});
        }
}
