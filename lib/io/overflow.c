/* No partial sum of an entry is larger than |A| |B|, which Hölder's inequality bounds from the norms of the rows of A
 * and the columns of B. */
#include "io/out_of_core.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_BYTES = 1 << 23, LEAST_WIDTH = 16 };

/* Of a row's finite numbers; a complex element counts as two. */
typedef struct {
    double largest, sum, squares;
} norms;

/* A pass over some rows of a matrix, a tile at a time. */
typedef struct {
    const evener_matrix_file *matrix;
    int parts, threads;
    int64_t height, width;
    double *tile;
    norms *rows;
} scan;

static norms larger(norms a, norms b)
{
    return (norms){fmax(a.largest, b.largest), fmax(a.sum, b.sum), fmax(a.squares, b.squares)};
}

static inline void add_number(norms *row, double x)
{
    const double size = isfinite(x) ? fabs(x) : 0;

    *row = (norms){size > row->largest ? size : row->largest, row->sum + size, row->squares + size * size};
}

static void add_tile(const scan *s, evener_block tile)
{
    const bool by_rows = s->matrix->by_rows;
    const int64_t outer = (by_rows ? tile.rows : tile.columns).count;
    const int64_t inner = (by_rows ? tile.columns : tile.rows).count;
    const double *x = s->tile;

    for (int64_t j = 0; j < outer; j++)
        for (int64_t i = 0; i < inner; i++)
            for (int part = 0; part < s->parts; part++)
                add_number(&s->rows[by_rows ? j : i], *x++);
}

static evener_status scan_rows(const scan *s, evener_range rows, norms *most, evener_error *error)
{
    for (int64_t first = 0; first < s->matrix->columns; first += s->width) {
        const evener_block tile = {rows, {first, evener_min(s->width, s->matrix->columns - first)}};
        const evener_status status =
            evener_matrix_read(s->matrix, tile, s->parts == 2 ? EVENER_Z : EVENER_D, s->tile, s->threads, error);
        if (status)
            return status;
        add_tile(s, tile);
    }
    for (int64_t i = 0; i < rows.count; i++) {
        *most = larger(*most, s->rows[i]);
        s->rows[i] = (norms){0};
    }
    return EVENER_OK;
}

/* The largest of each norm among these rows. Tiles are long in the direction in which the file lies. */
static evener_status largest_norms(const evener_matrix_file *matrix, evener_range rows,
                                   const evener_out_of_core_settings *settings, norms *most, evener_error *error)
{
    scan s = {matrix, matrix->element.kind == 'c' ? 2 : 1, settings->threads, 0, 0, NULL, NULL};
    const int64_t element_bytes = s.parts * (int64_t)sizeof *s.tile + (int64_t)sizeof *s.rows;
    const int64_t elements = evener_max(evener_min(settings->budget, MOST_BYTES) / element_bytes, 1);

    s.height = evener_min(rows.count, evener_max(elements / (matrix->by_rows ? matrix->columns : LEAST_WIDTH), 1));
    s.width = evener_min(matrix->columns, elements / s.height);
    s.tile = calloc((size_t)(s.height * s.width * s.parts), sizeof *s.tile);
    s.rows = calloc((size_t)s.height, sizeof *s.rows);
    *most = (norms){0};

    evener_status status = s.tile && s.rows ? EVENER_OK : evener_no_memory(error);
    for (int64_t first = rows.first; first < evener_range_end(rows) && !status; first += s.height)
        status = scan_rows(&s, evener_range_common(rows, (evener_range){first, s.height}), most, error);
    free(s.tile);
    free(s.rows);
    return status;
}

/* Sums and products of integers are exact below 2^53, and rounding does not take a larger one below that. The roots
 * need a margin. */
static double largest_sum(norms a, norms b, int64_t k)
{
    const double euclidean = sqrt(a.squares) * sqrt(b.squares) * (1 + (double)(k + 4) * DBL_EPSILON);

    return fmin(euclidean, fmin(a.sum * b.largest, a.largest * b.sum));
}

static evener_status check_exact(const evener_matrix_file factors[2], const norms most[2], evener_type type, bool int8,
                                 evener_error *error)
{
    const bool single = evener_is_single(type);
    const int bits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    double reach = largest_sum(most[0], most[1], factors[0].columns);

    int8 &= !single && reach < ldexp(1, bits); /* blamed only where native arithmetic would do */
    if (int8)                                  /* see doc/int8.md */
        reach = fmax(reach, sqrt(fmax(most[0].squares, most[1].squares)));
    if (reach < ldexp(1, bits))
        return EVENER_OK;
    return evener_fail(error, EVENER_BAD_INPUT,
                       "%s and %s hold integers, and their product may not be exact: its %s may reach %.3g, and %s "
                       "is exact only below 2^%d; %ssave a factor as floating-point numbers to accept rounding",
                       factors[0].path, factors[1].path, int8 ? "factors' norms" : "sums", reach,
                       single ? "single precision"
                       : int8 ? "int8 arithmetic"
                              : "double precision",
                       bits,
                       single ? "leave out --type, or "
                       : int8 ? "give --arithmetic native, or "
                              : "");
}

static evener_status check_single(const evener_matrix_file factors[2], const norms most[2], evener_error *error)
{
    const double reach = largest_sum(most[0], most[1], factors[0].columns);

    for (int i = 0; i < 2; i++)
        if (isinf((float)most[i].largest))
            return evener_fail(error, EVENER_BAD_INPUT,
                               "%s has a number of size %.3g, which overflows single precision; leave out --type",
                               factors[i].path, most[i].largest);
    if (isinf((float)reach))
        return evener_fail(
            error, EVENER_BAD_INPUT,
            "the product of %s and %s may reach %.3g, which overflows single precision; leave out --type",
            factors[0].path, factors[1].path, reach);
    return EVENER_OK;
}

evener_status evener_check_overflow(evener_matrix_file *a, evener_matrix_file *b, evener_block block, evener_type type,
                                    bool int8, const evener_out_of_core_settings *settings, evener_error *error)
{
    const bool integers = evener_matrix_is_integer(a) && evener_matrix_is_integer(b);
    const bool narrowed = evener_is_single(type) && !(evener_matrix_fits_single(a) && evener_matrix_fits_single(b));
    const evener_range k = {0, a->columns};
    norms most[2];
    evener_status status;

    if ((!integers && !narrowed) || evener_block_area(block) == 0 || k.count == 0)
        return EVENER_OK;
    if ((status = evener_matrix_prepare(a, (evener_block){block.rows, k}, error)) ||
        (status = evener_matrix_prepare(b, (evener_block){k, block.columns}, error)))
        return status;

    const evener_matrix_file factors[] = {*a, evener_matrix_transposed(*b)};
    if ((status = largest_norms(&factors[0], block.rows, settings, &most[0], error)) ||
        (status = largest_norms(&factors[1], block.columns, settings, &most[1], error)) ||
        (narrowed && (status = check_single(factors, most, error))))
        return status;
    return integers ? check_exact(factors, most, type, int8, error) : EVENER_OK;
}
