/* A node's one copy of its part of A, B and C. All the threads of its ranks share every pass over it. */
#include "mxm_col.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"

static void sum_over_ranks(double values[], int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void number_threads(multiplication *m)
{
    int threads = m->job.binding.threads, through_mine;

    MPI_Scan(&threads, &through_mine, 1, MPI_INT, MPI_SUM, m->cluster.ranks);
    m->threads = (evener_range){through_mine - threads, threads};
    MPI_Allreduce(&threads, &m->node_threads, 1, MPI_INT, MPI_SUM, m->cluster.ranks);
}

static evener_status all_threads_do(multiplication *m, void (*task)(void *, int), evener_error *error)
{
    evener_parallel((int)m->threads.count, task, m);
    return evener_agree(m->job.all, EVENER_OK, error);
}

static void populate(void *context, int thread)
{
    const multiplication *m = context;

    evener_shared_populate(&m->shared, (int)m->threads.first + thread, m->node_threads);
}

evener_status matrices_allocate(multiplication *m, evener_error *error)
{
    cluster *c = &m->cluster;
    const bool leads = c->rank == 0;
    evener_status status = leads ? evener_shared_create((int64_t)c->node.bytes, &m->shared, error) : EVENER_OK;
    evener_shared_key key = m->shared.key;

    if ((status = evener_agree(m->job.all, status, error)))
        return status;
    MPI_Bcast(&key, sizeof key, MPI_BYTE, 0, c->ranks);
    status = leads ? EVENER_OK : evener_shared_attach(key, &m->shared, error);
    if (!status)
        evener_node_attach(&c->node, m->shared.memory);
    if (leads && !(status = cluster_list_pieces(m, error)))
        m->outcome.buffer_bytes = (double)(key.bytes + evener_exchange_buffer_bytes(c->exchange) -
                                           3 * evener_element_bytes(m->shape.type) *
                                               evener_blocks_area(c->node.region->blocks, c->node.region->count));
    if ((status = evener_agree(m->job.all, status, error)))
        return status;
    number_threads(m);
    return all_threads_do(m, populate, error);
}

/* A and B are one random sequence, whatever the layout. C is NaN. */
static void write_columns(const multiplication *m, evener_matrix matrix, int thread)
{
    const evener_node *node = &m->cluster.node;

    for (const evener_block *block = node->region->blocks; block < node->region->blocks + node->region->count;
         block++) {
        const evener_range mine = evener_range_slice(block->columns, m->threads.first + thread, m->node_threads);
        for (int64_t j = mine.first; j < evener_range_end(mine); j++) {
            char *column = evener_node_own(node, matrix, (evener_block){block->rows, {j, 1}}).data;
            const evener_range places = {(matrix * m->shape.n + j) * m->shape.m + block->rows.first, block->rows.count};
            if (matrix == EVENER_RESULT)
                memset(column, 0xff, (size_t)(places.count * evener_element_bytes(node->type)));
            else
                (m->arguments.settings.normal ? evener_fill_normal : evener_fill_random)(
                    node->type, column, places, (uint64_t)m->arguments.settings.seed);
        }
    }
}

static void fill(void *context, int thread)
{
    write_columns(context, EVENER_A, thread);
    write_columns(context, EVENER_B, thread);
}

static void erase(void *context, int thread)
{
    write_columns(context, EVENER_RESULT, thread);
}

evener_status matrices_fill(multiplication *m, evener_error *error)
{
    return all_threads_do(m, fill, error);
}

void matrices_erase_result(multiplication *m)
{
    evener_error none;

    all_threads_do(m, erase, &none);
}

evener_status matrices_pin(multiplication *m, evener_error *error)
{
    const evener_device *device = &m->worker.device;

    if (evener_device_pins(device) && m->node_worker.count > 0) {
        m->pinned = evener_device_pin(device, m->shared.memory, m->shared.key.bytes);
        if (!m->pinned)
            program_say("rank %d on %s: warning: cannot pin the matrices, so copies to the GPU will be slow",
                        m->job.rank, m->job.host);
    }
    return evener_agree(m->job.all, EVENER_OK, error);
}

/* In the rank that has C's last entry: zeroes up to 32 x 32 entries, or adds NaN or a millionth of C's RMS to one. */
static void spoil(const multiplication *m, int64_t how)
{
    const evener_range last = {m->shape.m - 32, 32};
    const double change = how == SPOIL_NAN ? NAN : 1e-6 * sqrt((double)m->shape.k) / 3;

    for (const evener_block *own = m->node_worker.blocks; own < m->node_worker.blocks + m->node_worker.count; own++) {
        if (evener_range_end(own->rows) < m->shape.m || evener_range_end(own->columns) < m->shape.n)
            continue;
        evener_product tile =
            evener_node_product(&m->cluster.node, 0, evener_block_common(*own, (evener_block){last, last}));
        if (how == SPOIL_TILE)
            evener_product_scale(&tile);
        else if (evener_is_single(m->shape.type))
            *(float *)tile.c += (float)change;
        else
            *(double *)tile.c += change;
    }
}

/* The columns of a block that fall to this rank's threads. */
static evener_block own_columns(const multiplication *m, evener_block block)
{
    const evener_range first = evener_range_slice(block.columns, m->threads.first, m->node_threads);
    const evener_range last = evener_range_slice(block.columns, evener_range_end(m->threads) - 1, m->node_threads);

    return (evener_block){block.rows, {first.first, evener_range_end(last) - first.first}};
}

evener_status matrices_check(multiplication *m, evener_error *error)
{
    const settings *given = &m->arguments.settings;
    const evener_region *region = m->cluster.node.region;
    /* x must not be A's first column, so it has another seed. */
    evener_freivalds *check = evener_freivalds_open(&m->shape, (int)m->threads.count, ~(uint64_t)given->seed);
    evener_host_block *blocks = calloc(3 * region->count + 1, sizeof *blocks);
    evener_freivalds_part part = {.count = region->count, .sum = sum_over_ranks};

    if (given->spoil)
        spoil(m, given->spoil);
    evener_status status = evener_agree(m->job.all, check && blocks ? EVENER_OK : evener_no_memory(error), error);
    if (blocks && !status) {
        for (evener_matrix matrix = EVENER_A; matrix <= EVENER_RESULT; matrix++) {
            evener_host_block *own = blocks + matrix * region->count;
            for (size_t i = 0; i < region->count; i++)
                own[i] = evener_node_own(&m->cluster.node, matrix, own_columns(m, region->blocks[i]));
            part.blocks[matrix] = own;
        }
        m->residual = evener_freivalds_residual(check, &m->shape, &part);
    }
    evener_freivalds_close(check);
    free(blocks);
    return status;
}

void matrices_free(multiplication *m)
{
    if (m->pinned)
        m->worker.device.backend->unpin(m->worker.device.handle, m->shared.memory);
    evener_shared_close(&m->shared);
}
