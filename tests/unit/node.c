/* Nodes of random shapes, each with a team of threads, and memcpy in place of the network. */
#include "products.h"

#include "base/parallel.h"
#include "summa/node.h"
#include "summa/panel.h"

enum { NODES = 4, WORKERS = 2, CUTS = 5 };

typedef struct host {
    const struct host *all;
    evener_region region;
    evener_steps steps;
    evener_node node;
    evener_block blocks[WORKERS][CUTS * CUTS];
    evener_worker workers[WORKERS];
    evener_node_worker node_workers[WORKERS];
    evener_summa_worker parts[WORKERS];
    evener_status statuses[WORKERS];
    size_t step; /* being fetched */
    const evener_node *owner;
    double received;
} host;

static void copy_view(evener_type type, evener_host_block to, evener_host_block from)
{
    const int64_t size = evener_element_bytes(type);
    for (int64_t j = 0; j < to.block.columns.count; j++)
        memcpy(to.data + j * to.ld * size, from.data + j * from.ld * size, (size_t)(to.block.rows.count * size));
}

static void copy_piece(void *context, evener_matrix matrix, evener_block piece)
{
    host *h = context;
    copy_view(h->node.type, evener_node_destination(&h->node, h->step, matrix, piece),
              evener_node_own(h->owner, matrix, piece));
    h->received += (double)evener_block_area(piece);
}

static evener_status fetch(void *context, evener_summa summa, evener_error *why)
{
    host *h = context;

    (void)why;
    for (h->step = 0; h->step < summa.steps; evener_summa_supply(summa, ++h->step)) {
        evener_summa_await_done(summa, evener_ring_reusable_after(h->step, h->node.ring.count));
        for (const host *other = h->all; other < h->all + NODES; other++)
            if (h->owner = &other->node, other != h)
                evener_steps_pieces(&h->region, h->steps.k[h->step], &other->region, copy_piece, h);
    }
    return EVENER_OK;
}

static void act(void *context, int index)
{
    host *hosts = context, *h = &hosts[index / WORKERS];
    const int worker = index % WORKERS;
    const evener_summa summa = evener_node_summa(&h->node);
    const evener_panel_source source = {.fetch = fetch, .context = h, .on_callers_thread = index / WORKERS % 2};
    evener_error own;

    if (worker == 0)
        h->all = hosts;
    h->statuses[worker] = worker == 0 ? evener_summa_run(summa, source, h->parts[0], &own)
                                      : evener_summa_work(summa, h->parts[worker], &own);
}

/* A random grid, whose cells go to random workers: regions with holes, gaps and several parts. */
static void deal(host hosts[], int64_t side, unsigned *seed)
{
    int64_t edges[2][CUTS + 1] = {{0}, {0}};
    const int64_t owners = pick(seed, 1, NODES);

    for (int axis = 0; axis < 2; axis++)
        for (int i = 1; i <= CUTS; i++)
            edges[axis][i] = i == CUTS ? side : pick(seed, edges[axis][i - 1], (edges[axis][i - 1] + side) / 2);
    for (int i = 0; i < CUTS * CUTS; i++) {
        const int64_t *y = &edges[0][i % CUTS], *x = &edges[1][i / CUTS], worker = pick(seed, 0, WORKERS - 1);
        const evener_block cell = {{y[0], y[1] - y[0]}, {x[0], x[1] - x[0]}};
        host *h = &hosts[pick(seed, 0, 1) ? i / CUTS % owners : pick(seed, 0, owners - 1)];
        if (evener_block_area(cell) > 0) {
            h->blocks[worker][h->node_workers[worker].count++] = cell;
            assert_ok(evener_region_add(&h->region, cell, &error));
        }
    }
}

/* Between the whole matrix and the node's part of it. */
static void move(const host *h, evener_matrix matrix, const void *whole, int64_t side)
{
    for (const evener_block *b = h->region.blocks; b < h->region.blocks + h->region.count; b++) {
        const int64_t at = (b->columns.first * side + b->rows.first) * evener_element_bytes(h->node.type);
        const evener_host_block theirs = {*b, (char *)whole + at, side}, ours = evener_node_own(&h->node, matrix, *b);
        copy_view(h->node.type, matrix == EVENER_RESULT ? theirs : ours, matrix == EVENER_RESULT ? ours : theirs);
    }
}

static void set_up(host *h, const evener_product *product, unsigned *seed)
{
    const bool fixed = pick(seed, 0, 1);

    assert_ok(evener_region_finish(&h->region, &error));
    assert_ok(
        evener_steps_make(&h->region, product->shape.k, product->shape.type, pick(seed, 0, 1), &h->steps, &error));
    h->node = (evener_node){product->shape.type, &h->region, &h->steps, .workers = WORKERS};
    evener_node_lay_out(&h->node);
    evener_node_attach(&h->node, calloc((size_t)h->node.bytes, 1));
    move(h, EVENER_A, product->a, product->shape.k);
    move(h, EVENER_B, product->b, product->shape.k);
    for (size_t worker = 0; worker < WORKERS; worker++) {
        open_worker(&h->workers[worker], pick(seed, 0, 3) ? "gsl" : "simulated", "");
        h->node_workers[worker] = (evener_node_worker){{.number = worker, .worker = &h->workers[worker], .slowdown = 1},
                                                       h->blocks[worker],
                                                       h->node_workers[worker].count,
                                                       .fixed = fixed};
        h->parts[worker] = evener_node_begin(&h->node, &h->node_workers[worker]);
    }
}

static void any_regions_give_the_product_and_receive_only_what_they_need(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 40; seed++) {
        unsigned s = seed;
        const int64_t side = pick(&s, 1, seed % 10 ? 90 : 400);
        const sample made = sample_of(evener_plain_shape((evener_type)(seed % 4), side, side, side), seed);
        host *hosts = calloc(NODES, sizeof *hosts);
        if (!hosts)
            abort();

        deal(hosts, side, &s);
        for (host *h = hosts; h < hosts + NODES; h++)
            set_up(h, &made.product, &s);
        evener_parallel(NODES * WORKERS, act, hosts);
        for (host *h = hosts; h < hosts + NODES; h++) {
            if (h->statuses[0] || h->statuses[1] || h->received != evener_region_needs(&h->region, side))
                fail_msg("seed %u", seed);
            move(h, EVENER_RESULT, made.product.c, side);
            for (size_t worker = 0; worker < WORKERS; worker++)
                evener_worker_close(&h->workers[worker]);
            free(h->node.memory);
            evener_steps_free(&h->steps);
            evener_region_free(&h->region);
        }
        free(hosts);
        assert_product(made, seed);
    }
}

static void buffers_stay_within_15_percent_or_256_mb(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed <= 300; seed++) {
        unsigned s = seed;
        const int64_t side = 1000 << pick(&s, 1, 8), rows = seed ? pick(&s, side / 8, side) : side,
                      columns = seed ? pick(&s, side / 8, side) : side;
        const evener_block block = {{pick(&s, 0, side - rows), rows}, {pick(&s, 0, side - columns), columns}};
        evener_region region = {0};
        evener_steps steps;
        evener_node node = {(evener_type)(seed % 4), &region, &steps, .workers = 48};
        assert_ok(evener_region_add(&region, block, &error));
        assert_ok(evener_region_finish(&region, &error));
        assert_ok(evener_steps_make(&region, side, node.type, seed % 3, &steps, &error));
        evener_node_lay_out(&node);

        const double own = 3 * (double)(rows * columns * evener_element_bytes(node.type));
        if (node.bytes + 72e6 > own + fmax(0.15 * own, 256e6) || (seed == 0 && steps.count != 1))
            fail_msg("seed %u", seed);
        evener_steps_free(&steps);
        evener_region_free(&region);
    }
}

static void panels_cover_k_in_as_few_steps_as_fit(void **state)
{
    (void)state;
    for (int64_t most = 1; most <= 100; most++)
        for (int64_t k = 1; k <= 5 * most; k++) {
            int64_t end = 0;
            for (int64_t index = 0; index * most < k; index++) {
                const evener_range panel = evener_panel_at(k, most, index);
                assert_int_equal(panel.first, end);
                assert_in_range(panel.count, 1, most);
                end += panel.count;
            }
            assert_int_equal(end, k);
        }
}

enum { LOOP_STEPS = 6, LOOP_SLOTS = 2 };

/* A loop in which one side fails at a step. */
typedef struct {
    size_t bad_fetch, bad_product;
    atomic_size_t fetched, multiplied;
} failing_loop;

static evener_status fetch_or_fail(void *context, evener_summa summa, evener_error *why)
{
    failing_loop *loop = context;

    while (loop->fetched < summa.steps &&
           evener_summa_await_done(summa, evener_ring_reusable_after(loop->fetched, LOOP_SLOTS))) {
        if (loop->fetched == loop->bad_fetch)
            return evener_fail(why, EVENER_SYSTEM, "the source");
        evener_summa_supply(summa, ++loop->fetched);
    }
    return EVENER_OK;
}

static evener_status multiply_or_fail(void *context, size_t step, evener_error *why)
{
    failing_loop *loop = context;

    if (step == loop->bad_product)
        return evener_fail(why, EVENER_NO_DEVICE, "the worker");
    loop->multiplied++;
    return EVENER_OK;
}

static void a_failure_of_either_side_stops_the_other(void **state)
{
    (void)state;
    for (size_t i = 0; i < (size_t)4 * LOOP_STEPS; i++) {
        const size_t step = i / 4;
        const bool source_fails = i % 2;
        atomic_ullong words[EVENER_SUMMA_WORDS + 1] = {0};
        failing_loop loop = {.bad_fetch = source_fails ? step : SIZE_MAX,
                             .bad_product = source_fails ? SIZE_MAX : step};
        const evener_status status =
            evener_summa_run((evener_summa){words, 1, LOOP_STEPS},
                             (evener_panel_source){fetch_or_fail, .context = &loop, .on_callers_thread = i / 2 % 2},
                             (evener_summa_worker){.multiply = multiply_or_fail, .context = &loop}, &error);

        assert_int_equal(status, source_fails ? EVENER_SYSTEM : EVENER_NO_DEVICE);
        assert_string_equal(error.message, source_fails ? "the source" : "the worker");
        assert_true(loop.multiplied <= step);
        assert_true(loop.fetched <= step + LOOP_SLOTS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_regions_give_the_product_and_receive_only_what_they_need),
                                       cmocka_unit_test(buffers_stay_within_15_percent_or_256_mb),
                                       cmocka_unit_test(panels_cover_k_in_as_few_steps_as_fit),
                                       cmocka_unit_test(a_failure_of_either_side_stops_the_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
