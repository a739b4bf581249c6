/* From the ranks' rectangles to nodes and their steps. */
#include "mxm_col.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "platform/memory.h"

static evener_block block_of(evener_rectangle r)
{
    return (evener_block){{r.y, r.h}, {r.x, r.w}};
}

static void group_ranks(multiplication *m, int group)
{
    cluster *c = &m->cluster;
    int seats, place[2] = {0};

    MPI_Comm_split(m->job.node, group, m->job.rank, &c->ranks);
    MPI_Comm_rank(c->ranks, &c->seat);
    MPI_Comm_size(c->ranks, &seats);
    MPI_Comm_split(m->job.all, c->seat == 0 ? 0 : MPI_UNDEFINED, m->job.rank, &c->leaders);
    if (c->seat == 0) {
        MPI_Comm_rank(c->leaders, &place[0]);
        MPI_Comm_size(c->leaders, &place[1]);
    }
    MPI_Bcast(place, 2, MPI_INT, 0, c->ranks);
    c->index = place[0];
    c->count = place[1];
    c->node = (evener_node){.type = m->shape.type, .seats = (size_t)seats};
}

typedef struct {
    int node, uses_gpu;
} membership;

static evener_status plan_node(multiplication *m, const membership members[], int node, evener_error *error)
{
    evener_region *region = &m->cluster.regions[node];
    evener_status status = EVENER_OK;
    bool has_gpu = false;

    for (int rank = 0; rank < m->job.size; rank++) {
        const evener_rank_part *part = &m->distribution.parts[rank];
        for (size_t i = 0; members[rank].node == node && i < part->count && !status; i++) {
            status = evener_region_add(region, block_of(part->rectangles[i]), error);
            has_gpu |= members[rank].uses_gpu;
        }
    }
    if (status || (status = evener_region_finish(region, error)))
        return status;
    return evener_steps_make(region, m->shape.k, m->shape.type, has_gpu, &m->cluster.steps[node], error);
}

static evener_status plan(multiplication *m, evener_error *error)
{
    cluster *c = &m->cluster;
    const evener_rank_part *part = &m->distribution.parts[m->job.rank];
    const membership mine = {c->index,
                             evener_backend_is_gpu(evener_backend_chosen(&m->arguments.options, DEFAULT_BACKEND))};
    membership *members = calloc((size_t)m->job.size, sizeof *members);

    c->regions = calloc((size_t)c->count, sizeof *c->regions);
    c->steps = calloc((size_t)c->count, sizeof *c->steps);
    c->blocks = calloc(part->count + 1, sizeof *c->blocks);
    const bool allocated = members && c->regions && c->steps && c->blocks;
    evener_status status = evener_agree(m->job.all, allocated ? EVENER_OK : evener_no_memory(error), error);

    if (allocated && !status) {
        MPI_Allgather(&mine, 2, MPI_INT, members, 2, MPI_INT, m->job.all);
        for (int node = 0; node < c->count && !status; node++)
            status = plan_node(m, members, node, error);
        for (size_t i = 0; i < part->count; i++)
            c->blocks[i] = block_of(part->rectangles[i]);
        c->node.region = &c->regions[c->index];
        c->node.steps = &c->steps[c->index];
        m->duty = (evener_duty){.member = {.seat = (size_t)c->seat, .worker = &m->worker, .slowdown = 1},
                                .blocks = c->blocks,
                                .count = part->count,
                                .fixed = m->arguments.settings.fixed};
        status = evener_agree(m->job.all, status, error);
    }
    free(members);
    return status;
}

/* Page tables and the libraries' buffers take a few percent more. */
static evener_status admit(multiplication *m, evener_error *error)
{
    const double available = (double)evener_host_memory().available;
    double needed = m->cluster.seat == 0 ? m->cluster.node.bytes / 0.97 : 0;

    MPI_Allreduce(MPI_IN_PLACE, &needed, 1, MPI_DOUBLE, MPI_SUM, m->job.node);
    if (m->job.node_rank > 0 || needed <= available)
        return EVENER_OK;
    return evener_fail(error, EVENER_NO_ROOM,
                       "matrices of side %" PRId64 " need %s of memory on this host, and %s is available", m->shape.n,
                       evener_bytes_label(needed).text, evener_bytes_label(available).text);
}

evener_status cluster_form(multiplication *m, evener_error *error)
{
    int64_t group = 0;
    evener_status status = evener_facts_integer(&m->arguments.options, "node", 0, INT_MAX, &group, error);

    if ((status = evener_agree(m->job.all, status, error)))
        return status;
    group_ranks(m, (int)group);
    if ((status = plan(m, error)))
        return status;
    evener_node_lay_out(&m->cluster.node);
    return evener_agree(m->job.all, admit(m, error), error);
}

void cluster_free(cluster *c)
{
    if (c->count == 0)
        return;
    for (int node = 0; node < c->count && c->regions && c->steps; node++) {
        evener_region_free(&c->regions[node]);
        evener_steps_free(&c->steps[node]);
    }
    free(c->regions);
    free(c->steps);
    free(c->blocks);
    evener_exchange_free(&c->exchange);
    if (c->seat == 0)
        MPI_Comm_free(&c->leaders);
    MPI_Comm_free(&c->ranks);
}
