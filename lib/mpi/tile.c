#include "mpi/tile.h"

#include <string.h>

#include "engine/engine.h"
#include "mpi/solve.h"
#include "mpi/triangle.h"
#include "summa/panel.h"

/* A solve's panels bring the whole square on the diagonal, and nothing hides the journey of the first. */
enum { FEWEST_SOLVE_STEPS = 4 };

bool evener_tile_has_panels(const evener_matrix_distribution *distribution, const evener_tile *tile,
                            evener_matrix matrix)
{
    const evener_index_set *rows = &tile->block[EVENER_ROWS], *columns = &tile->block[EVENER_COLUMNS];

    if (evener_is_trsm(distribution))
        return matrix == evener_square_operand(&distribution->shape);
    return matrix == EVENER_A || distribution->shape.routine != EVENER_SYRK || rows->size != columns->size ||
           evener_index_sets_common(rows, columns) < rows->size;
}

bool evener_tile_fetches_c(const evener_matrix_distribution *distribution, const evener_tile *tile)
{
    return evener_is_trsm(distribution) || (evener_reads_c(&distribution->shape) && tile->owner != distribution->rank &&
                                            !evener_tile_is_added(distribution, tile));
}

/* The rings of A, B and C each have a third of the budget. */
int64_t evener_tile_depth(const evener_distributed *h, const evener_matrix_distribution *distribution,
                          const evener_tile *tile)
{
    if (tile->depth > 0)
        return tile->depth;

    const int64_t k = tile->k.size, width = evener_is_trsm(distribution)
                                                ? k
                                                : tile->block[EVENER_ROWS].size + tile->block[EVENER_COLUMNS].size;
    const int64_t depth =
        evener_deepest_panel(evener_engine_gpus(h->engine) > 0,
                             (double)h->budget / 3 / (double)(evener_element_bytes(distribution->shape.type) * width));

    return evener_is_trsm(distribution)
               ? evener_min(depth, evener_max(evener_divide_up(k, FEWEST_SOLVE_STEPS), evener_tile_narrowest(h)))
               : depth;
}

int64_t evener_tile_longest(const evener_distributed *h, const evener_matrix_distribution *distribution, int64_t side)
{
    return evener_max(h->budget / 3 / EVENER_CALL_RING / evener_element_bytes(distribution->shape.type) / side, 1);
}

int64_t evener_tile_narrowest(const evener_distributed *h)
{
    return evener_engine_gpus(h->engine) > 0 ? 1024 : 128;
}

/* The rows and columns of a matrix, as stored, that a panel needs. For C they are the tile's. */
typedef struct {
    evener_matrix matrix;
    const evener_index_set *axes[2];
} need;

static need need_of(const evener_matrix_distribution *distribution, const evener_tile *tile, size_t panel,
                    evener_matrix matrix)
{
    const int along = evener_k_axis(&distribution->shape, matrix);
    need wanted = {matrix, {NULL}};

    wanted.axes[along] = &tile->panels.k[panel];
    wanted.axes[!along] = tile->panels.solved ? &tile->panels.solved[panel] : &tile->block[matrix];
    return wanted;
}

static need block_in(const evener_tile *tile, evener_matrix matrix)
{
    return (need){matrix, {&tile->block[EVENER_ROWS], &tile->block[EVENER_COLUMNS]}};
}

static int64_t bytes_of(const evener_matrix_distribution *distribution, need wanted)
{
    return wanted.axes[0]->size * wanted.axes[1]->size * evener_element_bytes(distribution->shape.type);
}

/* Finds what a rank holds of it, and tells whether that is anything. Most ranks lack all of a panel's k. */
static bool find_piece(const evener_matrix_distribution *distribution, const evener_tile *tile, need wanted, int rank,
                       evener_piece *piece)
{
    const evener_index_set *axes = distribution->local[rank].axes[wanted.matrix];
    const int first = wanted.matrix == EVENER_RESULT ? EVENER_ROWS : evener_k_axis(&distribution->shape, wanted.matrix);

    *piece = (evener_piece){{{.runs = tile->scratch[0]}, {.runs = tile->scratch[1]}},
                            evener_element_bytes(distribution->shape.type)};
    evener_index_runs_find(wanted.axes[first], &axes[first], &piece->axes[first]);
    if (piece->axes[first].size > 0)
        evener_index_runs_find(wanted.axes[!first], &axes[!first], &piece->axes[!first]);
    return evener_piece_bytes(piece) > 0;
}

/* Where it lies in this rank's own array, if it does so as the engine needs it; otherwise NULL. */
static char *in_place(const evener_matrix_distribution *distribution, const evener_tile *tile, need wanted)
{
    evener_piece piece;

    find_piece(distribution, tile, wanted, distribution->rank, &piece);
    return evener_piece_bytes(&piece) == bytes_of(distribution, wanted)
               ? evener_piece_rectangle(&piece, evener_local_array(distribution, wanted.matrix))
               : NULL;
}

evener_status evener_tile_plan(evener_distributed *h, const evener_matrix_distribution *distribution, evener_tile *tile,
                               bool in_order, evener_error *error)
{
    const int64_t depth = evener_tile_depth(h, distribution, tile);
    evener_panels *panels = &tile->panels;
    const evener_status status =
        evener_is_trsm(distribution) ? evener_solve_panels(distribution, depth, panels, error)
        : tile->sharers ? evener_panels_from_all(distribution, tile->block, tile->first_depth, depth, panels, error)
        : in_order      ? evener_panels_in_order(distribution->pool, &tile->k, depth, panels, error)
                        : evener_panels_by_owners(distribution, tile->block, &tile->k, depth, panels, error);

    if (status)
        return status;
    const size_t runs = distribution->longest + tile->block[EVENER_ROWS].count + tile->block[EVENER_COLUMNS].count +
                        tile->panels.longest;
    for (int axis = 0; axis < 2; axis++)
        if (!(tile->scratch[axis] = evener_take(distribution->pool, runs, evener_index_run)))
            return evener_no_memory(error);

    for (evener_matrix matrix = EVENER_A; matrix <= EVENER_B; matrix++)
        for (size_t panel = 0; panel < tile->panels.count && evener_tile_has_panels(distribution, tile, matrix);
             panel++) {
            const need wanted = need_of(distribution, tile, panel, matrix);
            if (!in_place(distribution, tile, wanted))
                evener_ring_reserve(&h->rings[matrix], tile->first_step + panel, bytes_of(distribution, wanted));
        }
    if (!evener_tile_is_in_place(distribution, tile))
        evener_ring_reserve(&h->rings[EVENER_RESULT], tile->index,
                            bytes_of(distribution, block_in(tile, EVENER_RESULT)));
    return EVENER_OK;
}

/* Where the engine finds the tile's C. */
static evener_array result_array(const evener_distributed *h, const evener_matrix_distribution *distribution,
                                 const evener_tile *tile)
{
    if (evener_tile_is_in_place(distribution, tile))
        return (evener_array){in_place(distribution, tile, block_in(tile, EVENER_RESULT)),
                              distribution->parts[EVENER_RESULT].ld, EVENER_AT_OWNER};
    return (evener_array){evener_ring_buffer(&h->rings[EVENER_RESULT], tile->index), tile->block[EVENER_ROWS].size,
                          EVENER_AT_USER};
}

static evener_array panel_array(const evener_distributed *h, const evener_matrix_distribution *distribution,
                                const evener_tile *tile, size_t panel, evener_matrix matrix)
{
    if (!evener_tile_has_panels(distribution, tile, matrix))
        return evener_is_trsm(distribution) ? result_array(h, distribution, tile)
                                            : panel_array(h, distribution, tile, panel, EVENER_A);

    const need wanted = need_of(distribution, tile, panel, matrix);
    char *own = in_place(distribution, tile, wanted);
    if (own)
        return (evener_array){own, distribution->parts[matrix].ld, EVENER_AT_OWNER};
    return (evener_array){evener_ring_buffer(&h->rings[matrix], tile->first_step + panel),
                          wanted.axes[EVENER_ROWS]->size, EVENER_AT_USER};
}

/* Lists the route for its owner or, if that is any, for each that has a piece. */
static void list_pieces(const evener_distributed *h, const evener_matrix_distribution *distribution,
                        const evener_tile *tile, need wanted, evener_route route)
{
    const int last = route.owner == EVENER_ANY_OWNER ? distribution->ranks - 1 : route.owner;
    evener_piece piece;

    route.matrix = wanted.matrix;
    for (route.owner = route.owner == EVENER_ANY_OWNER ? 0 : route.owner; route.owner <= last; route.owner++)
        if (find_piece(distribution, tile, wanted, route.owner, &piece))
            evener_exchange_add(h->exchange, route, &piece);
}

/* A solve's C is also an operand, in which each entry has just one holder. A buffer that is to be filled must be empty
 * a step before its tile begins. */
void evener_tile_list(const evener_distributed *h, const evener_matrix_distribution *distribution,
                      const evener_tile *tile, const evener_tile *heir)
{
    const evener_array c = result_array(h, distribution, tile);
    const bool added = evener_tile_is_added(distribution, tile);

    if (evener_tile_fetches_c(distribution, tile))
        list_pieces(h, distribution, tile,
                    block_in(tile, !evener_is_trsm(distribution)             ? EVENER_RESULT
                                   : distribution->shape.side == EVENER_LEFT ? EVENER_B
                                                                             : EVENER_A),
                    (evener_route){tile->owner, .mine = c,
                                   .after = tile->index < EVENER_CALL_RING ? 0 : tile->first_step,
                                   .before = tile->first_step});
    for (size_t panel = 0, step = tile->first_step; panel < tile->panels.count; panel++, step++)
        for (evener_matrix matrix = EVENER_A; matrix <= EVENER_B; matrix++) {
            const evener_array to = panel_array(h, distribution, tile, panel, matrix);
            if (evener_tile_has_panels(distribution, tile, matrix) && to.side != EVENER_AT_OWNER)
                list_pieces(h, distribution, tile, need_of(distribution, tile, panel, matrix),
                            (evener_route){EVENER_ANY_OWNER, .mine = to,
                                           .after = step <= EVENER_CALL_RING
                                                        ? 0
                                                        : evener_ring_reusable_after(step, EVENER_CALL_RING),
                                           .before = step});
        }
    if (!evener_tile_is_in_place(distribution, tile))
        list_pieces(
            h, distribution, tile, block_in(tile, EVENER_RESULT),
            (evener_route){tile->owner, .mine = c, .after = tile->first_step + tile->panels.count,
                           .before = heir ? heir->first_step - evener_tile_fetches_c(distribution, heir) : SIZE_MAX,
                           .direction = added ? EVENER_ADDING : EVENER_RETURNING,
                           .turn = added && tile->owner == EVENER_ANY_OWNER ? tile->index + 1 : 0});
}

void evener_tile_step(const evener_distributed *h, const evener_matrix_distribution *distribution,
                      const evener_tile *tile, size_t panel, evener_part_taker take, void *context)
{
    const evener_array a = panel_array(h, distribution, tile, panel, EVENER_A),
                       b = panel_array(h, distribution, tile, panel, EVENER_B), c = result_array(h, distribution, tile);
    evener_product whole = {distribution->shape, a.data, b.data, c.data};
    evener_shape *s = &whole.shape;

    s->m = tile->block[EVENER_ROWS].size, s->n = tile->block[EVENER_COLUMNS].size, s->k = tile->panels.k[panel].size;
    s->lda = a.ld, s->ldb = b.ld, s->ldc = c.ld;
    if (evener_is_trsm(distribution)) {
        evener_solve_step(&whole, &tile->panels, panel, take, context);
        return;
    }
    if (panel > 0 || evener_tile_is_added(distribution, tile))
        memcpy(s->beta, (double[]){panel > 0, 0}, sizeof s->beta);
    s->routine = EVENER_GEMM;
    s->hermitian = false;

    const int64_t strips = evener_triangle_strips(&distribution->shape, tile->block, evener_tile_narrowest(h));
    for (int64_t i = 0; i < strips; i++) {
        const evener_block strip = evener_triangle_strip(&distribution->shape, tile->block, i, strips);
        const evener_product part = evener_product_part(&whole, (evener_box){strip.rows, strip.columns, {0, s->k}});
        if (strip.rows.count > 0)
            take(context, &part);
    }
}
