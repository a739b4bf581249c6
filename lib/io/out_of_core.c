/* A tile of C stays in memory while panels of A and B pass by. During each step the next step's panels are read, and
 * the last tile of C is written. */
#include "io/out_of_core.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "blas3/freivalds.h"
#include "engine/engine.h"

enum { ROWS, COLUMNS, DEPTH, SIDES };
enum { A, B, C, MATRICES };
/* Cutting k makes nothing be read twice, so panels are this many times thinner than a tile is wide. */
enum { THINNER = 4 };
/* A longer side makes the engine no faster, and cutting it lets reading and multiplying overlap. */
enum { LONGEST_SIDE = 1 << 17 };

static const int sides_of[MATRICES][2] = {{ROWS, DEPTH}, {DEPTH, COLUMNS}, {ROWS, COLUMNS}};

typedef struct {
    evener_matrix_file matrix;
    char *now, *spare;
    evener_block spare_block; /* to be read or written during this step; empty if there is none */
} operand;

typedef struct {
    evener_engine *engine;
    const evener_out_of_core_settings *settings;
    evener_out_of_core_tally *tally;
    evener_type type;
    evener_range whole[SIDES];
    int64_t cuts[SIDES], step;
    operand operands[MATRICES]; /* C lies by columns */
    evener_freivalds *check;
    int64_t bytes_read_again;
    evener_status statuses[MATRICES + 1]; /* each matrix's transfer, then the product */
    evener_error errors[MATRICES + 1];
} out_of_core;

static int64_t tile_side(const out_of_core *s, int side)
{
    return evener_max(evener_divide_up(s->whole[side].count, s->cuts[side]), 1);
}

static int64_t tile_bytes(const out_of_core *s, int matrix)
{
    return tile_side(s, sides_of[matrix][0]) * tile_side(s, sides_of[matrix][1]) * evener_element_bytes(s->type);
}

static bool is_cut(const out_of_core *s, int matrix)
{
    return s->cuts[sides_of[matrix][0]] > 1 || s->cuts[sides_of[matrix][1]] > 1;
}

static int64_t buffer_bytes(const out_of_core *s)
{
    int64_t bytes = 0;

    for (int i = 0; i < MATRICES; i++)
        bytes += tile_bytes(s, i) * (is_cut(s, i) ? 2 : 1);
    for (int i = 0; i < SIDES && !s->settings->unchecked; i++)
        bytes += tile_side(s, i) * EVENER_FREIVALDS_BYTES;
    return bytes;
}

static evener_status cut(out_of_core *s, evener_error *error)
{
    for (int i = 0; i < SIDES; i++)
        s->cuts[i] = 1 + s->whole[i].count / (LONGEST_SIDE + 1);
    while (buffer_bytes(s) > s->settings->budget) {
        int longest = tile_side(s, ROWS) > tile_side(s, COLUMNS) ? ROWS : COLUMNS;
        if (tile_side(s, DEPTH) > 1 && tile_side(s, DEPTH) * THINNER > tile_side(s, longest))
            longest = DEPTH;
        if (tile_side(s, longest) == 1)
            return evener_fail(error, EVENER_NO_ROOM, "%s of memory is too little for any tile",
                               evener_bytes_label((double)s->settings->budget).text);
        s->cuts[longest] += 1 + s->cuts[longest] / 16;
    }
    for (int i = 0; i < SIDES; i++)
        s->cuts[i] = evener_max(evener_divide_up(s->whole[i].count, tile_side(s, i)), 1);
    s->tally->buffer_bytes = buffer_bytes(s);
    if (__builtin_mul_overflow(s->cuts[ROWS] * s->cuts[COLUMNS], s->cuts[DEPTH], &s->tally->steps))
        return evener_fail(error, EVENER_NO_ROOM, "the product is too large for the memory that it may use");
    return EVENER_OK;
}

static evener_range range_at(const out_of_core *s, int side, int64_t step)
{
    const int64_t tile = step / s->cuts[DEPTH], length = tile_side(s, side);
    const int64_t index[SIDES] = {tile % s->cuts[ROWS], tile / s->cuts[ROWS], step % s->cuts[DEPTH]};

    return evener_range_common(s->whole[side], (evener_range){s->whole[side].first + index[side] * length, length});
}

/* Empty before the first step and after the last. */
static evener_block block_at(const out_of_core *s, int matrix, int64_t step)
{
    if (step < 0 || step >= s->tally->steps)
        return (evener_block){{0, 0}, {0, 0}};
    return (evener_block){range_at(s, sides_of[matrix][0], step), range_at(s, sides_of[matrix][1], step)};
}

/* The product of the current buffers, which hold these blocks. */
static evener_product product_of(const out_of_core *s, evener_block a, evener_block b)
{
    const operand *o = s->operands;
    evener_shape shape = evener_plain_shape(s->type, a.rows.count, b.columns.count, a.columns.count);

    shape.trans_a = o[A].matrix.by_rows ? EVENER_TRANSPOSED : EVENER_PLAIN;
    shape.trans_b = o[B].matrix.by_rows ? EVENER_TRANSPOSED : EVENER_PLAIN;
    shape.lda = evener_max(o[A].matrix.by_rows ? shape.k : shape.m, 1);
    shape.ldb = evener_max(o[B].matrix.by_rows ? shape.n : shape.k, 1);
    shape.beta[0] = a.columns.first > 0;
    return (evener_product){shape, o[A].now, o[B].now, o[C].now};
}

static evener_status read_again(out_of_core *s, int matrix, evener_block block, evener_error *error)
{
    const operand *o = &s->operands[matrix];

    s->bytes_read_again += evener_block_area(block) * o->matrix.element.bytes;
    return evener_matrix_read(&o->matrix, block, s->type, o->now, s->settings->threads, error);
}

/* If k is cut, the next step has other panels, so the current buffers are free for reading them again. */
static evener_status judge_row(out_of_core *s, const evener_product *last, int64_t row, evener_error *error)
{
    const evener_product mine =
        evener_product_part(last, (evener_box){{row, 1}, {0, last->shape.n}, {0, last->shape.k}});
    evener_status status;

    if (s->cuts[DEPTH] == 1)
        evener_freivalds_recompute(s->check, &mine);
    for (int64_t step = s->step + 1 - s->cuts[DEPTH]; s->cuts[DEPTH] > 1 && step <= s->step; step++) {
        const evener_block b = block_at(s, B, step), a = {{range_at(s, ROWS, step).first + row, 1}, b.rows};
        const evener_product panel = product_of(s, a, b);
        if ((status = read_again(s, A, a, error)) || (status = read_again(s, B, b, error)))
            return status;
        evener_freivalds_recompute(s->check, &panel);
    }

    const double excess = evener_freivalds_row_error(s->check, &mine);
    if (excess > 1)
        return evener_fail(error, EVENER_CHECK_FAILED,
                           "the product is wrong: an entry is off by %.3g times what rounding can explain", excess);
    return EVENER_OK;
}

static evener_status compute(out_of_core *s, evener_error *error)
{
    const evener_product panel = product_of(s, block_at(s, A, s->step), block_at(s, B, s->step));
    int64_t rows[EVENER_FREIVALDS_SUSPECTS];

    if (s->check)
        evener_freivalds_add(s->check, &panel);

    const double start = evener_now();
    evener_status status = evener_engine_multiply(s->engine, &panel, error);
    s->tally->engine_seconds += evener_now() - start;
    if (status || !s->check || (s->step + 1) % s->cuts[DEPTH] != 0)
        return status;
    for (int left = evener_freivalds_suspects(s->check, &panel, rows); left > 0 && !status; left--)
        status = judge_row(s, &panel, rows[left - 1], error);
    return status;
}

/* The product has index 0, and so stays on the caller's thread. */
static void work(void *context, int index)
{
    out_of_core *s = context;
    const int job = MATRICES - index, threads = s->settings->threads;
    const operand *o = &s->operands[job];
    evener_error *error = &s->errors[job];

    if (job == MATRICES)
        s->statuses[job] = s->step >= 0 && s->step < s->tally->steps ? compute(s, error) : EVENER_OK;
    else if (job == C)
        s->statuses[job] = evener_matrix_write(&o->matrix, o->spare_block, o->spare, threads, error);
    else
        s->statuses[job] = evener_matrix_read(&o->matrix, o->spare_block, s->type, o->spare, threads, error);
}

static void swap_buffers(operand *o)
{
    char *spare = o->spare;

    if (evener_block_area(o->spare_block) > 0) {
        o->spare = o->now;
        o->now = spare;
    }
}

static evener_status take_step(out_of_core *s, evener_error *error)
{
    for (int i = 0; i < MATRICES; i++) {
        const evener_block now = block_at(s, i, s->step), other = block_at(s, i, i == C ? s->step - 1 : s->step + 1);
        s->operands[i].spare_block = memcmp(&now, &other, sizeof now) ? other : block_at(s, i, -1);
    }
    swap_buffers(&s->operands[C]);
    evener_parallel(MATRICES + 1, work, s);
    for (int i = A; i <= B; i++) {
        s->tally->bytes_read += evener_block_area(s->operands[i].spare_block) * s->operands[i].matrix.element.bytes;
        swap_buffers(&s->operands[i]);
    }
    for (int i = 0; i <= MATRICES; i++)
        if (s->statuses[i]) {
            *error = s->errors[i];
            return s->statuses[i];
        }
    return EVENER_OK;
}

/* A matrix that is not cut is never moved while it is in use, so one buffer serves as both. */
static evener_status allocate(out_of_core *s, evener_error *error)
{
    const evener_shape largest =
        evener_plain_shape(s->type, tile_side(s, ROWS), tile_side(s, COLUMNS), tile_side(s, DEPTH));
    bool complete = s->settings->unchecked ||
                    (s->check = evener_freivalds_open(&largest, s->settings->threads, (uint64_t)largest.m));

    for (int i = 0; i < MATRICES && complete; i++) {
        operand *o = &s->operands[i];
        o->now = evener_alloc(s->engine, (size_t)tile_bytes(s, i));
        o->spare = is_cut(s, i) ? evener_alloc(s->engine, (size_t)tile_bytes(s, i)) : o->now;
        complete = o->now && o->spare;
    }
    if (!complete)
        return evener_fail(error, EVENER_NO_ROOM, "cannot have %s of memory for the tiles; set a lower limit",
                           evener_bytes_label((double)buffer_bytes(s)).text);
    return EVENER_OK;
}

static evener_status run(out_of_core *s, evener_error *error)
{
    evener_status status = cut(s, error);

    if (!status)
        status = allocate(s, error);
    for (s->step = -1; s->step <= s->tally->steps && !status; s->step++)
        status = take_step(s, error);
    s->tally->bytes_read += s->bytes_read_again;
    for (operand *o = s->operands; o < s->operands + MATRICES; o++) {
        if (o->spare != o->now)
            evener_free(s->engine, o->spare);
        evener_free(s->engine, o->now);
    }
    evener_freivalds_close(s->check);
    return status;
}

evener_status evener_out_of_core_gemm(evener_engine *engine, evener_matrix_file *a, evener_matrix_file *b,
                                      const evener_matrix_file *c, evener_block block,
                                      const evener_out_of_core_settings *settings, evener_out_of_core_tally *tally,
                                      evener_error *error)
{
    const evener_range k = {0, a->columns};
    out_of_core s = {.engine = engine, .settings = settings, .tally = tally, .type = evener_matrix_type(c)};
    evener_status status;

    *tally = (evener_out_of_core_tally){0};
    if (evener_block_area(block) == 0)
        return EVENER_OK;
    if ((status = evener_matrix_prepare(a, (evener_block){block.rows, k}, error)) ||
        (status = evener_matrix_prepare(b, (evener_block){k, block.columns}, error)))
        return status;

    /* A C that lies by rows is computed as the transpose of B times the transpose of A. */
    s.operands[A].matrix = c->by_rows ? evener_matrix_transposed(*b) : *a;
    s.operands[B].matrix = c->by_rows ? evener_matrix_transposed(*a) : *b;
    s.operands[C].matrix = c->by_rows ? evener_matrix_transposed(*c) : *c;
    s.whole[ROWS] = c->by_rows ? block.columns : block.rows;
    s.whole[COLUMNS] = c->by_rows ? block.rows : block.columns;
    s.whole[DEPTH] = k;
    return run(&s, error);
}
