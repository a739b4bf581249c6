#include "mpi/piece.h"

#include <string.h>

#include "base/parallel.h"
#include "base/past_cache.h"

/* Less than the first is not worth starting a thread for, and a piece of more than the second will have left the cache
 * before it is used. */
enum { THREAD_BYTES = 1 << 20, CACHED_BYTES = 16 << 20 };

static bool follows(const evener_index_run *before, const evener_index_run *next, evener_piece_place side)
{
    return before->at[side] + before->count == next->at[side];
}

static void append(evener_index_runs *list, int64_t count, int64_t wanted, int64_t held)
{
    const evener_index_run next = {count, {wanted, held, list->size}};
    evener_index_run *end = list->runs + list->count;

    if (list->count > 0 && follows(end - 1, &next, EVENER_AT_USER) && follows(end - 1, &next, EVENER_AT_OWNER))
        end[-1].count += count;
    else
        list->runs[list->count++] = next;
    list->size += count;
}

void evener_index_runs_find(const evener_index_set *wanted, const evener_index_set *held, evener_index_runs *found)
{
    int64_t wanted_before = 0, held_before = 0;
    size_t j = 0;

    *found = (evener_index_runs){.runs = found->runs};
    for (size_t i = 0; i < wanted->count; wanted_before += wanted->ranges[i++].count) {
        const evener_range want = wanted->ranges[i];
        while (j > 0 && evener_range_end(held->ranges[j - 1]) > want.first)
            held_before -= held->ranges[--j].count;
        for (; j < held->count && held->ranges[j].first < evener_range_end(want);
             held_before += held->ranges[j++].count) {
            const evener_range common = evener_range_common(want, held->ranges[j]);
            if (common.count > 0)
                append(found, common.count, wanted_before + common.first - want.first,
                       held_before + common.first - held->ranges[j].first);
        }
    }
}

bool evener_piece_part(const evener_piece *piece, int64_t most, int64_t index, evener_block *part)
{
    const evener_range rows = {0, piece->axes[0].size}, columns = {0, piece->axes[1].size};
    const int64_t down = evener_divide_up(rows.count, most);
    const int64_t across = evener_divide_up(columns.count, most / evener_divide_up(rows.count, down));

    *part =
        (evener_block){evener_range_slice(rows, index % down, down), evener_range_slice(columns, index / down, across)};
    return index + 1 < down * across;
}

/* Where a run's row or column lies in the array, from its number in the piece. A message starts at `first`. */
static int64_t place_of(const evener_index_run *run, int64_t number, evener_piece_place side, int64_t first)
{
    return side == EVENER_PACKED ? number - first : run->at[side] + number - run->at[EVENER_PACKED];
}

char *evener_piece_rectangle(const evener_piece *piece, evener_array array)
{
    for (const evener_index_runs *axis = piece->axes; axis < piece->axes + 2; axis++)
        for (size_t i = 1; i < axis->count; i++)
            if (!follows(&axis->runs[i - 1], &axis->runs[i], array.side))
                return NULL;
    return array.data +
           piece->element * (piece->axes[0].runs->at[array.side] + piece->axes[1].runs->at[array.side] * array.ld);
}

char *evener_piece_contiguous(const evener_piece *piece, evener_block part, evener_array array)
{
    char *corner = part.rows.count == array.ld || part.columns.count == 1 ? evener_piece_rectangle(piece, array) : NULL;

    return corner ? corner + piece->element * (part.rows.first + part.columns.first * array.ld) : NULL;
}

typedef struct {
    const evener_piece *piece;
    evener_block part;
    evener_array to, from;
    const evener_addition *addition;
    int threads;
    bool past_cache;
} copier;

static evener_range numbers_in(const evener_index_run *run, evener_range range)
{
    return evener_range_common((evener_range){run->at[EVENER_PACKED], run->count}, range);
}

static void copy_run(const copier *c, void *to, const void *from, int64_t bytes)
{
    if (c->addition)
        evener_add_entries(c->addition->type, to, from, bytes);
    else if (c->past_cache)
        evener_copy_past_cache(to, from, (size_t)bytes);
    else
        memcpy(to, from, (size_t)bytes);
}

static void copy_column(const copier *c, const evener_index_run *column, int64_t j)
{
    const evener_index_runs *rows = &c->piece->axes[0];
    const evener_block part = c->part;
    const int64_t size = c->piece->element, place = place_of(column, j, c->to.side, part.columns.first);
    const evener_range *written = c->addition && c->addition->written ? &c->addition->written[place] : NULL;
    char *to = c->to.data + size * c->to.ld * place;
    const char *from = c->from.data + size * c->from.ld * place_of(column, j, c->from.side, part.columns.first);

    for (const evener_index_run *row = rows->runs; row < rows->runs + rows->count; row++) {
        evener_range i = numbers_in(row, part.rows);
        if (written)
            i = evener_range_common(
                i, (evener_range){written->first - row->at[EVENER_AT_OWNER] + row->at[EVENER_PACKED], written->count});
        if (i.count > 0)
            copy_run(c, to + size * place_of(row, i.first, c->to.side, part.rows.first),
                     from + size * place_of(row, i.first, c->from.side, part.rows.first), size * i.count);
    }
}

static void copy_slice(void *context, int index)
{
    const copier *c = context;
    const evener_index_runs *columns = &c->piece->axes[1];
    const evener_range slice = evener_range_slice(c->part.columns, index, c->threads);

    for (const evener_index_run *column = columns->runs; column < columns->runs + columns->count; column++) {
        const evener_range mine = numbers_in(column, slice);
        for (int64_t j = mine.first; j < evener_range_end(mine); j++)
            copy_column(c, column, j);
    }
    evener_finish_copies();
}

void evener_piece_copy(const evener_piece *piece, evener_block part, evener_array to, evener_array from,
                       const evener_addition *addition, int threads, const cpu_set_t *cpus)
{
    const int64_t bytes = evener_block_area(part) * piece->element;
    copier c = {piece,
                part,
                to,
                from,
                addition,
                (int)evener_min(threads, bytes / THREAD_BYTES + 1),
                to.side != EVENER_PACKED && evener_piece_bytes(piece) > CACHED_BYTES};

    evener_parallel_on(cpus, c.threads, copy_slice, &c);
}
