/* Moving a block between a file and memory, on several threads, and converting its elements on the way. */
#include <stdatomic.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parallel.h"
#include "io/formats.h"

enum { CHUNK_BYTES = 1 << 16, THREAD_ELEMENTS = 1 << 16, FILE_ENDED = -1 };

typedef struct {
    evener_matrix_file matrix; /* seen so that it lies by columns */
    evener_block block;
    evener_type type;
    char *data;
    bool writing;
    int threads;
    atomic_int failure; /* an errno, or FILE_ENDED */
} transfer;

/* A real number, or one part of a complex one. */
static double number_at(const char *place, char kind, int bytes, bool swapped)
{
    union {
        char raw[8];
        int8_t i1;
        int16_t i2;
        int32_t i4;
        int64_t i8;
        uint8_t u1;
        uint16_t u2;
        uint32_t u4;
        uint64_t u8;
        float f4;
        double f8;
    } x = {{0}};

    for (int i = 0; i < bytes; i++)
        x.raw[i] = place[swapped ? bytes - 1 - i : i];
    switch (kind) {
    case 'b':
        return x.u1 != 0;
    case 'i':
        return (double)(bytes == 1 ? x.i1 : bytes == 2 ? x.i2 : bytes == 4 ? x.i4 : x.i8);
    case 'u':
        return (double)(bytes == 1 ? x.u1 : bytes == 2 ? x.u2 : bytes == 4 ? x.u4 : x.u8);
    default:
        return bytes == 4 ? x.f4 : x.f8;
    }
}

static void convert(evener_element from, const char *source, int64_t count, evener_type type, void *target)
{
    const int given = from.kind == 'c' ? 2 : 1, parts = evener_is_complex(type) ? 2 : 1, bytes = from.bytes / given;

    for (int64_t i = 0; i < count; i++)
        for (int part = 0; part < parts; part++) {
            const double x =
                part < given ? number_at(source + (i * given + part) * bytes, from.kind, bytes, from.swapped) : 0;
            if (evener_is_single(type))
                ((float *)target)[i * parts + part] = (float)x;
            else
                ((double *)target)[i * parts + part] = x;
        }
}

static void move_bytes(transfer *t, char *memory, int64_t bytes, int64_t place)
{
    for (int64_t done = 0; done < bytes && !t->failure;) {
        const ssize_t moved = t->writing
                                  ? pwrite(t->matrix.descriptor, memory + done, (size_t)(bytes - done), place + done)
                                  : pread(t->matrix.descriptor, memory + done, (size_t)(bytes - done), place + done);
        if (moved > 0)
            done += moved;
        else if (moved == 0 || errno != EINTR)
            t->failure = moved ? errno : FILE_ENDED;
    }
}

/* Moves elements that are neighbours in the file, the first of them its `index`th. Returns how many. */
static int64_t move_run(transfer *t, char *memory, int64_t count, int64_t index)
{
    const evener_matrix_file *m = &t->matrix;
    const int64_t bytes = m->text ? evener_market_line_bytes(t->type) : m->element.bytes;
    char chunk[CHUNK_BYTES];

    if (!m->text && !m->element.swapped && m->element.kind == (evener_is_complex(t->type) ? 'c' : 'f') &&
        bytes == evener_element_bytes(t->type)) {
        move_bytes(t, memory, count * bytes, m->start + index * bytes);
        return count;
    }
    count = evener_min(count, CHUNK_BYTES / bytes);
    if (t->writing)
        evener_market_print(t->type, memory, count, chunk);
    move_bytes(t, chunk, count * bytes, m->start + index * bytes);
    if (!t->writing && !t->failure)
        convert(m->element, chunk, count, t->type, memory);
    return count;
}

static void move_slice(void *context, int thread)
{
    transfer *t = context;
    const evener_block stored = t->matrix.stored;
    const int64_t height = t->block.rows.count;
    const evener_range mine = evener_range_slice((evener_range){0, evener_block_area(t->block)}, thread, t->threads);

    for (int64_t at = mine.first; at < evener_range_end(mine) && !t->failure;) {
        const int64_t row = t->block.rows.first - stored.rows.first + at % height;
        const int64_t column = t->block.columns.first - stored.columns.first + at / height;
        const int64_t left = evener_range_end(mine) - at;
        at += move_run(t, t->data + at * evener_element_bytes(t->type),
                       height == stored.rows.count ? left : evener_min(left, height - at % height),
                       column * stored.rows.count + row);
    }
}

static evener_status move(transfer *t, evener_error *error)
{
    if (t->matrix.by_rows) {
        t->matrix = evener_matrix_transposed(t->matrix);
        t->block = evener_block_transposed(t->block);
    }
    t->threads = (int)evener_min(t->threads, evener_divide_up(evener_block_area(t->block), THREAD_ELEMENTS));
    evener_parallel(t->threads, move_slice, t);
    if (t->failure == FILE_ENDED)
        return evener_fail(error, EVENER_BAD_INPUT, "%s: the file became shorter while in use", t->matrix.path);
    return (errno = t->failure) ? evener_file_error(error, t->matrix.path) : EVENER_OK;
}

evener_status evener_matrix_read(const evener_matrix_file *matrix, evener_block block, evener_type type, void *data,
                                 int threads, evener_error *error)
{
    return move(&(transfer){*matrix, block, type, data, false, threads, 0}, error);
}

evener_status evener_matrix_write(const evener_matrix_file *matrix, evener_block block, const void *data, int threads,
                                  evener_error *error)
{
    return move(&(transfer){*matrix, block, evener_matrix_type(matrix), (char *)data, true, threads, 0}, error);
}
