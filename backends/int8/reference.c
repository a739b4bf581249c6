/* The int8 kernels in plain C. */
#include "int8.h"

static int parts_of(const int8_vectors *vectors)
{
    return vectors->parts == 2 ? 2 : 1;
}

static void scan(void *context, const int8_vectors *vectors, int8_summary summaries[])
{
    (void)context;
    for (int64_t vector = 0; vector < vectors->count; vector++) {
        const int8_totals totals = int8_find_totals(vectors, parts_of(vectors), vector, 0, 1);
        const int8_cuts cuts = int8_find_cuts(vectors, parts_of(vectors), vector, 0, 1, &totals);
        summaries[vector] = int8_make_summary(&totals, &cuts, vectors->k);
        vectors->norms[vector] = summaries[vector].norm;
    }
}

static void convert(void *context, const int8_vectors *vectors, const int8_encoding *code, const int8_planes *planes)
{
    const int parts = parts_of(vectors);

    (void)context;
    for (int64_t vector = 0; vector < vectors->count; vector++)
        for (int64_t term = 0; term < planes->pitch; term++) {
            int8_integer integers[2];
            for (int part = 0; part < parts; part++)
                integers[part] = int8_round(
                    term < vectors->k ? int8_scaled(vectors, code, parts, code->surveyed, vector, term, part) : 0,
                    code->surveyed);
            for (int plane = 0; plane < code->planes; plane++)
                planes->data[plane * planes->plane_step + vector * planes->pitch + term] =
                    (int8_t)((int)int8_residue(&code->plane[plane], integers, parts, code->surveyed) - 128);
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
                     int32_t sums[])
{
    (void)context;
    for (int64_t column = 0; column < columns; column++)
        for (int64_t row = 0; row < rows; row++)
            *sums++ = dot(a->data + row * a->pitch, b->data + column * b->pitch, a->pitch);
}

static void combine(void *context, const int8_block *block, const int8_decoding *code)
{
    (void)context;
    for (int64_t column = 0; column < block->vectors[1].count; column++)
        for (int64_t row = 0; row < block->vectors[0].count; row++)
            int8_combine_entry(block, code, parts_of(block->vectors), block->surveyed, false,
                               INT8_MODULI(parts_of(block->vectors), block->surveyed), row, column);
}

static void profile(void *context, const int8_vectors *vectors, int8_summary summaries[])
{
    (void)context;
    for (int64_t vector = 0; vector < vectors->count; vector++) {
        const int8_peaks peaks = int8_find_peaks(vectors, parts_of(vectors), vector, 0, 1);
        const int8_rest rest = int8_find_rest(vectors, parts_of(vectors), vector, 0, 1, int8_top_of_rest(&peaks));
        vectors->profiles[vector] = int8_make_profile(&peaks, &rest, vectors->norms[vector]);
        summaries[vector].rest = vectors->profiles[vector].norm;
    }
}

static void weigh(void *context, const int8_vectors *vectors, float weights[])
{
    (void)context;
    for (int64_t term = 0; term < vectors->k; term++)
        weights[term] = int8_weigh_term(vectors, parts_of(vectors), term);
}

static void survey(void *context, const int8_survey *block)
{
    (void)context;
    for (int64_t column = 0; column < block->columns; column++)
        for (int64_t row = 0; row < block->rows; row++) {
            const int64_t at = column * block->ld + row;
            block->needs[at] = int8_need(block, &block->profiles[0][row], &block->profiles[1][column],
                                         block->parts == 2 ? 2 : 1, row, column);
            block->counts[block->needs[at]]++;
        }
}

/* In lanes that merge as a card's do, for the same bits. */
static void repair(void *context, const int8_block *block)
{
    const int parts = parts_of(block->vectors);

    (void)context;
    for (uint32_t i = 0; i < *block->repair_count; i++) {
        const int64_t row = block->repairs[i] % block->ld, column = block->repairs[i] / block->ld;
        int8_dot dots[INT8_LANES];
        for (int lane = 0; lane < INT8_LANES; lane++)
            dots[lane] = int8_find_dot(block->vectors, parts, row, column, lane);
        for (int half = INT8_LANES / 2; half > 0; half /= 2)
            for (int lane = 0; lane < half; lane++)
                int8_merge_dots(&dots[lane], &dots[lane + half]);
        int8_repair_entry(block, parts, row, column, dots);
    }
}

static void copy(void *context, uint32_t to[], const uint32_t from[], int64_t count)
{
    (void)context;
    if (from)
        memcpy(to, from, (size_t)count * sizeof *to);
    else
        memset(to, 0, (size_t)count * sizeof *to);
}

static void wait_for_nothing(void *context)
{
    (void)context;
}

const int8_kernels int8_reference = {scan,  convert, multiply, NULL, combine,         profile,
                                     weigh, survey,  repair,   copy, wait_for_nothing};
