/* The int8 kernels in plain C. */
#include "int8.h"

static const double *entry_of(const int8_vectors *vectors, int64_t vector, int64_t term)
{
    return vectors->data + vector * vectors->vector_step + term * vectors->term_step;
}

static void scan(void *context, const int8_vectors *vectors, int8_summary summaries[])
{
    (void)context;
    for (int64_t vector = 0; vector < vectors->count; vector++) {
        int8_norms norms = {0, 0};
        for (int64_t term = 0; term < vectors->k; term++)
            int8_add_norms(&norms, entry_of(vectors, vector, term), vectors->parts);

        int8_cuts cuts = int8_start_cuts(norms, vectors->k);
        vectors->inverses[vector] = int8_inverse(norms);
        for (int64_t term = 0; term < vectors->k; term++)
            int8_add_cuts(&cuts, entry_of(vectors, vector, term), vectors->parts, vectors->inverses[vector]);
        summaries[vector] = int8_make_summary(norms, &cuts, vectors->k);
    }
}

static void convert(void *context, const int8_vectors *vectors, const int8_encoding *code, const int8_planes *planes)
{
    (void)context;
    for (int64_t vector = 0; vector < vectors->count; vector++) {
        const double scale = int8_scale(vectors->inverses[vector], code->limit), signs[] = {1, vectors->sign};
        for (int64_t term = 0; term < planes->pitch; term++) {
            uint64_t integers[2] = {0};
            for (int part = 0; part < 2; part++) {
                const bool exists = term < vectors->k && part < vectors->parts;
                integers[part] = int8_integer(exists ? entry_of(vectors, vector, term)[part] : 0, signs[part] * scale);
            }
            for (int plane = 0; plane < code->planes; plane++)
                planes->data[plane * planes->plane_step + vector * planes->pitch + term] =
                    (int8_t)((int)int8_residue(&code->plane[plane], integers, vectors->parts == 2 ? 2 : 1) - 128);
        }
    }
}

/* In runs of 16, of which a pitch is a multiple, so that compilers vectorise it. */
static int32_t dot(const int8_t *x, const int8_t *y, int64_t pitch)
{
    int32_t sum = 0;

    for (const int8_t *end = x + pitch; x < end; x += 16, y += 16)
        for (int i = 0; i < 16; i++)
            sum += x[i] * y[i];
    return sum;
}

static void multiply(void *context, const int8_planes *a, const int8_planes *b, int64_t rows, int64_t columns,
                     int planes, int32_t sums[])
{
    (void)context;
    for (int plane = 0; plane < planes; plane++)
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = 0; row < rows; row++)
                *sums++ = dot(a->data + plane * a->plane_step + row * a->pitch,
                              b->data + plane * b->plane_step + column * b->pitch, a->pitch);
}

static void combine(void *context, const int8_block *block, const int8_decoding *code)
{
    (void)context;
    for (int64_t column = 0; column < block->columns; column++)
        for (int64_t row = 0; row < block->rows; row++)
            int8_combine_entry(block, code, block->parts == 2 ? 2 : 1, row, column);
}

const int8_kernels int8_reference = {scan, convert, multiply, combine};
