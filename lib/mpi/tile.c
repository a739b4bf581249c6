#include "mpi/tile.h"

#include "engine/engine.h"
#include "model/network.h"
#include "summa/panel.h"

/* Two thirds of the budget are for the panels. */
static int64_t deepest_for(const evener_distributed *h, const evener_shape *shape, int64_t rows, int64_t columns)
{
    return evener_deepest_panel(evener_engine_gpus(h->engine) > 0,
                                (double)h->budget / 3 / (double)(evener_element_bytes(shape->type) * (rows + columns)));
}

int64_t evener_tile_widest(const evener_distributed *h, const evener_matrix_distribution *distribution, int64_t rows)
{
    return evener_max(h->budget / 3 / evener_element_bytes(distribution->shape.type) / rows, 1);
}

double evener_tile_predict(const evener_distributed *h, const evener_matrix_distribution *distribution, int64_t rows,
                           int64_t columns, bool remote)
{
    const evener_shape *s = &distribution->shape;

    if (rows == 0 || columns == 0)
        return 0;
    const int64_t steps = evener_divide_up(s->k, deepest_for(h, s, rows, columns));
    evener_shape step = evener_plain_shape(s->type, rows, columns, evener_divide_up(s->k, steps));

    step.beta[0] = steps > 1 || evener_reads_c(s);
    const int64_t local = evener_min(evener_local_entries(distribution, distribution->rank, EVENER_A), rows * s->k) +
                          evener_min(evener_local_entries(distribution, distribution->rank, EVENER_B), columns * s->k);
    const double element = (double)evener_element_bytes(s->type), seconds = h->predict(h, &step);
    const double received = element * (double)((rows + columns) * s->k - (remote ? 0 : local)) / (double)steps;
    /* With equal steps, more buffers than two would change nothing. */
    evener_timeline timeline = {.link.bandwidth = h->bandwidth, .buffers = 2};

    for (int64_t i = 0; i < steps; i++)
        evener_timeline_step(&timeline, received, 0, seconds);
    /* Another rank's C travels before and after. */
    return timeline.time +
           evener_link_seconds(timeline.link, element * (double)(rows * columns * remote * (1 + evener_reads_c(s))));
}

/* Finds what a rank holds of one panel of A or B, and tells whether that is anything. */
static bool find_piece(const evener_matrix_distribution *distribution, const evener_tile *tile, size_t panel,
                       evener_matrix matrix, int rank, evener_piece *piece)
{
    const evener_index_set *axes = distribution->local[rank].axes[matrix];
    const int along = evener_k_axis(&distribution->shape, matrix);

    *piece = (evener_piece){{{.runs = tile->scratch[0]}, {.runs = tile->scratch[1]}},
                            evener_element_bytes(distribution->shape.type)};
    evener_index_runs_find(&tile->panels.k[panel], &axes[along], &piece->axes[along]);
    if (piece->axes[along].size > 0)
        evener_index_runs_find(&tile->block[matrix], &axes[!along], &piece->axes[!along]);
    return evener_piece_bytes(piece) > 0;
}

static int64_t panel_bytes(const evener_matrix_distribution *distribution, const evener_tile *tile, size_t panel,
                           evener_matrix matrix)
{
    return tile->panels.k[panel].size * tile->block[matrix].size * evener_element_bytes(distribution->shape.type);
}

/* Where the panel lies in this rank's own array, if it does so as the engine needs it; otherwise NULL. */
static char *in_place(const evener_matrix_distribution *distribution, const evener_tile *tile, size_t panel,
                      evener_matrix matrix)
{
    evener_piece piece;

    find_piece(distribution, tile, panel, matrix, distribution->rank, &piece);
    return evener_piece_bytes(&piece) == panel_bytes(distribution, tile, panel, matrix)
               ? evener_piece_rectangle(&piece, evener_local_array(distribution, matrix))
               : NULL;
}

/* The columns of C that lie at these places in a rank's array. */
static void select_columns(const evener_index_set *all, evener_range places, evener_index_set *chosen)
{
    for (size_t i = 0; i < all->count; places.first -= all->ranges[i++].count) {
        const evener_range common = evener_range_common(places, (evener_range){0, all->ranges[i].count});
        evener_index_set_append(chosen, (evener_range){all->ranges[i].first + common.first, common.count});
    }
}

evener_status evener_tile_plan(evener_distributed *h, const evener_matrix_distribution *distribution, evener_tile *tile,
                               evener_error *error)
{
    const evener_index_set *owner = distribution->local[tile->owner].axes[EVENER_RESULT];
    const int64_t rows = owner[EVENER_ROWS].size, columns = tile->columns.count;

    tile->block[EVENER_ROWS] = owner[EVENER_ROWS];
    if (!(tile->block[EVENER_COLUMNS].ranges =
              evener_take(distribution->pool, owner[EVENER_COLUMNS].count, evener_range)))
        return evener_no_memory(error);
    select_columns(&owner[EVENER_COLUMNS], tile->columns, &tile->block[EVENER_COLUMNS]);
    const evener_status status = evener_panels_make(
        distribution, tile->block, deepest_for(h, &distribution->shape, rows, columns), &tile->panels, error);
    if (status)
        return status;
    for (int axis = 0; axis < 2; axis++)
        if (!(tile->scratch[axis] =
                  evener_take(distribution->pool, 2 * distribution->longest + tile->panels.longest, evener_index_run)))
            return evener_no_memory(error);

    for (size_t panel = 0; panel < tile->panels.count; panel++)
        for (evener_matrix matrix = EVENER_A; matrix <= EVENER_B; matrix++)
            if (!in_place(distribution, tile, panel, matrix))
                evener_ring_reserve(&h->rings[matrix], panel, panel_bytes(distribution, tile, panel, matrix));
    if (tile->owner != distribution->rank)
        evener_ring_reserve(&h->rings[EVENER_RESULT], 0,
                            rows * columns * evener_element_bytes(distribution->shape.type));
    return EVENER_OK;
}

/* Where the engine finds the tile's C. */
static evener_array result_array(const evener_distributed *h, const evener_matrix_distribution *distribution,
                                 const evener_tile *tile)
{
    evener_array own = evener_local_array(distribution, EVENER_RESULT);

    if (tile->owner != distribution->rank)
        return (evener_array){evener_ring_buffer(&h->rings[EVENER_RESULT], 0), tile->block[EVENER_ROWS].size,
                              EVENER_AT_USER};
    own.data += tile->columns.first * own.ld * evener_element_bytes(distribution->shape.type);
    return own;
}

static evener_array panel_array(const evener_distributed *h, const evener_matrix_distribution *distribution,
                                const evener_tile *tile, size_t panel, evener_matrix matrix)
{
    char *own = in_place(distribution, tile, panel, matrix);
    const bool k_down = evener_k_axis(&distribution->shape, matrix) == EVENER_ROWS;

    if (own)
        return (evener_array){own, distribution->parts[matrix].ld, EVENER_AT_OWNER};
    return (evener_array){evener_ring_buffer(&h->rings[matrix], panel),
                          k_down ? tile->panels.k[panel].size : tile->block[matrix].size, EVENER_AT_USER};
}

void evener_tile_list(const evener_distributed *h, const evener_matrix_distribution *distribution,
                      const evener_tile *tile, size_t first)
{
    const bool remote = tile->owner != distribution->rank;
    const evener_block block = {{0, tile->block[EVENER_ROWS].size}, tile->columns};
    evener_route c = {tile->owner, EVENER_RESULT, result_array(h, distribution, tile), first,
                      .slots = EVENER_REMOTE_C_RING};
    evener_piece piece;

    if (remote && evener_reads_c(&distribution->shape))
        evener_exchange_add_block(h->exchange, c, block);
    for (size_t panel = 0; panel < tile->panels.count; panel++)
        for (evener_matrix matrix = EVENER_A; matrix <= EVENER_B; matrix++) {
            evener_route to = {0, matrix, panel_array(h, distribution, tile, panel, matrix), first + panel,
                               .slots = EVENER_PANEL_RING};
            for (; to.mine.side != EVENER_AT_OWNER && to.owner < distribution->ranks; to.owner++)
                if (find_piece(distribution, tile, panel, matrix, to.owner, &piece))
                    evener_exchange_add(h->exchange, to, &piece);
        }
    c.step += tile->panels.count;
    c.returning = true;
    if (remote)
        evener_exchange_add_block(h->exchange, c, block);
}

evener_product evener_tile_product(const evener_distributed *h, const evener_matrix_distribution *distribution,
                                   const evener_tile *tile, size_t panel)
{
    const evener_array a = panel_array(h, distribution, tile, panel, EVENER_A),
                       b = panel_array(h, distribution, tile, panel, EVENER_B);
    const evener_array c = result_array(h, distribution, tile);
    const evener_box box = {
        {0, tile->block[EVENER_ROWS].size}, tile->columns, {(int64_t)panel, tile->panels.k[panel].size}};
    evener_shape shape = evener_shape_part(&distribution->shape, box);

    shape.lda = a.ld;
    shape.ldb = b.ld;
    shape.ldc = c.ld;
    return (evener_product){shape, a.data, b.data, c.data};
}
