#include "summa/node.h"

#include "base/clock.h"
#include "base/number.h"

/* The memory holds the loop's progress, the work queues, the three matrices and the ring. */
static int64_t queues_start(const evener_node *node)
{
    return evener_round_up((int64_t)((EVENER_SUMMA_WORDS + node->workers) * sizeof(atomic_ullong)), 128);
}

static int64_t matrices_start(const evener_node *node)
{
    return evener_round_up(queues_start(node) + (int64_t)evener_work_queues_bytes(node->workers), 4096);
}

/* Columns start on a cache line, and not a multiple of 2 KiB apart, which would put a row in few cache sets. */
static int64_t padded(const evener_node *node, int64_t rows)
{
    const int64_t size = evener_element_bytes(node->type), bytes = evener_round_up(rows * size, 128);

    return (bytes > 0 && bytes % 2048 == 0 ? bytes + 128 : bytes) / size;
}

static bool needs_ring(const evener_node *node, size_t step, evener_matrix matrix)
{
    const evener_index_set *stored = matrix == EVENER_A ? &node->region->columns : &node->region->rows;

    return evener_index_set_position(stored, node->steps->k[step].first) < 0;
}

static int64_t panel_elements(const evener_node *node, size_t step, evener_matrix matrix)
{
    const int64_t width = (matrix == EVENER_A ? node->region->rows : node->region->columns).size;

    return evener_round_up(width * node->steps->k[step].count, 32);
}

static int64_t buffer_elements(const evener_node *node, size_t step, evener_matrix matrix)
{
    return needs_ring(node, step, matrix) ? panel_elements(node, step, matrix) : 0;
}

void evener_node_lay_out(evener_node *node)
{
    node->ld = padded(node, node->region->rows.size);
    node->slot = 0;
    for (size_t step = 0; step < node->steps->count; step++)
        node->slot =
            evener_max(node->slot, buffer_elements(node, step, EVENER_A) + buffer_elements(node, step, EVENER_B));

    const double elements =
        3 * (double)node->ld * (double)node->region->columns.size + EVENER_NODE_RING * (double)node->slot;
    node->bytes = (double)matrices_start(node) + elements * (double)evener_element_bytes(node->type);
}

char *evener_node_matrix(const evener_node *node, evener_matrix matrix)
{
    return node->memory + matrices_start(node) +
           matrix * node->region->columns.size * node->ld * evener_element_bytes(node->type);
}

void evener_node_attach(evener_node *node, char *memory)
{
    const int64_t size = evener_element_bytes(node->type);

    node->memory = memory;
    node->ring = evener_ring_in(evener_node_matrix(node, EVENER_RESULT) + node->region->columns.size * node->ld * size,
                                EVENER_NODE_RING, node->slot * size);
}

static evener_host_block view_in(const evener_node *node, char *array, int64_t ld, evener_block place,
                                 evener_block block)
{
    return (evener_host_block){
        block, array + (place.columns.first * ld + place.rows.first) * evener_element_bytes(node->type), ld};
}

evener_host_block evener_node_own(const evener_node *node, evener_matrix matrix, evener_block block)
{
    return view_in(node, evener_node_matrix(node, matrix), node->ld, evener_region_place(node->region, block), block);
}

/* The buffers have no padding, so a message from one owner can land in them without being unpacked. */
evener_host_block evener_node_destination(const evener_node *node, size_t step, evener_matrix matrix,
                                          evener_block piece)
{
    if (!needs_ring(node, step, matrix))
        return evener_node_own(node, matrix, piece);

    const evener_range k = node->steps->k[step];
    const int64_t before = matrix == EVENER_B ? buffer_elements(node, step, EVENER_A) : 0;
    char *buffer = evener_ring_buffer(&node->ring, step) + before * evener_element_bytes(node->type);
    evener_block place = evener_region_place(node->region, piece);

    if (matrix == EVENER_A)
        place.columns.first = piece.columns.first - k.first;
    else
        place.rows.first = piece.rows.first - k.first;
    return view_in(node, buffer, matrix == EVENER_A ? node->region->rows.size : k.count, place, piece);
}

evener_product evener_node_product(const evener_node *node, size_t step, evener_block block)
{
    const evener_range k = node->steps->k[step];
    const evener_host_block a = evener_node_destination(node, step, EVENER_A, (evener_block){block.rows, k});
    const evener_host_block b = evener_node_destination(node, step, EVENER_B, (evener_block){k, block.columns});
    const evener_host_block c = evener_node_own(node, EVENER_RESULT, block);

    return (evener_product){{node->type, .m = block.rows.count, .n = block.columns.count, .k = k.count, .alpha = {1},
                             .beta = {step > 0}, .lda = a.ld, .ldb = b.ld, .ldc = c.ld},
                            a.data,
                            b.data,
                            c.data};
}

/* All of the region's rows by all of its columns. The workers' parts cover just the region. */
static evener_product whole_product(const evener_node *node, size_t step)
{
    const evener_index_set *rows = &node->region->rows, *columns = &node->region->columns;

    return evener_node_product(
        node, step, (evener_block){{rows->ranges[0].first, rows->size}, {columns->ranges[0].first, columns->size}});
}

evener_summa evener_node_summa(const evener_node *node)
{
    return (evener_summa){(atomic_ullong *)node->memory, node->workers, node->steps->count};
}

/* Others may take over from the first block, so it is posted only when none is at work on a piece of it. */
static void post(void *context, size_t step)
{
    evener_node_worker *worker = context;
    const evener_block own = evener_region_place(worker->node->region, worker->blocks[0]);
    const evener_product whole = whole_product(worker->node, step);

    evener_team_post(&worker->member, &whole.shape, (evener_box){own.rows, own.columns, {0, whole.shape.k}});
}

static evener_status multiply(void *context, size_t step, evener_error *error)
{
    evener_node_worker *worker = context;
    evener_team_member *me = &worker->member;
    evener_status status = EVENER_OK;

    for (size_t i = worker->fixed ? 0 : 1; i < worker->count && !status; i++) {
        const evener_product part = evener_node_product(worker->node, step, worker->blocks[i]);
        status = evener_worker_multiply(me->worker, &part, error);
        me->volume += (double)evener_block_area(worker->blocks[i]) * (double)part.shape.k;
        me->ended = evener_now();
    }
    if (status || worker->fixed)
        return status;

    const evener_product whole = whole_product(worker->node, step);
    return evener_team_work(me, &whole, error);
}

evener_summa_worker evener_node_begin(const evener_node *node, evener_node_worker *worker)
{
    worker->node = node;
    worker->member.queues = (evener_work_queues *)(node->memory + queues_start(node));
    worker->member.count = node->workers;
    if (worker->count > 0 && !worker->fixed)
        post(worker, 0);
    evener_summa_reset(evener_node_summa(node), worker->member.number, worker->count == 0);
    return (evener_summa_worker){worker->member.number, worker->fixed ? NULL : post, multiply, worker};
}
