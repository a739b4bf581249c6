/* The Matrix Market exchange format: a banner, % comments, a line of sizes, then a line for each entry. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/words.h"
#include "io/formats.h"

enum { LONGEST_LINE = 1024, MOST_FIELDS = 5, MOST_BEFORE_BANNER = 1 << 16 };

/* lib/base's reader holds a whole text in memory, and these may not fit. */
typedef struct {
    FILE *stream;
    int64_t line, bytes_left;
    char text[LONGEST_LINE + 1], *fields[MOST_FIELDS];
    int count;
    bool garbled; /* too long, or with a NUL */
} reader;

static bool next_line(reader *r)
{
    size_t length = 0;
    int c = EOF;

    r->garbled = false;
    r->count = 0;
    while (r->bytes_left-- > 0 && (c = getc_unlocked(r->stream)) != EOF && c != '\n' && c != '\r')
        if (c && length < LONGEST_LINE)
            r->text[length++] = (char)c;
        else
            r->garbled = true;
    if (c == EOF && length == 0 && !r->garbled)
        return false;
    if (c == '\r' && (c = getc_unlocked(r->stream)) != '\n')
        ungetc(c, r->stream);
    r->text[length] = '\0';

    char *rest = r->text + (r->line++ == 0 && strncmp(r->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    for (char *field; (field = strtok_r(rest, " \t,;", &rest)); r->count++)
        if (r->count < MOST_FIELDS)
            r->fields[r->count] = field;
    return true;
}

/* Passes over comments and blank lines. */
static bool next_data(reader *r)
{
    while (next_line(r))
        if (r->count ? *r->fields[0] != '%' : r->garbled)
            return true;
    return false;
}

static evener_status require_fields(const reader *r, int count, const char *what, evener_error *error)
{
    if (r->garbled)
        return evener_fail(error, EVENER_BAD_INPUT, "the line is not text, or is longer than %d bytes", LONGEST_LINE);
    if (r->count != count)
        return evener_fail(error, EVENER_BAD_INPUT, "%s must have %d field%s, not %d (a comma ends a field)", what,
                           count, count == 1 ? "" : "s", r->count);
    return EVENER_OK;
}

static evener_status at_line(const reader *r, const char *path, evener_status status, evener_error *error)
{
    if (ferror(r->stream))
        return evener_file_error(error, path);
    return status ? evener_fail(error, status, "%s:%" PRId64 ": %s", path, r->line, error->message) : EVENER_OK;
}

static evener_status parse_banner(const reader *r, evener_market *market, evener_error *error)
{
    static const char *const words[][7] = {{"matrix"},
                                           {"array", "coordinate"},
                                           {"pattern", "real", "complex", "integer", "unsigned-integer", "double"},
                                           {"general", "symmetric", "skew-symmetric", "hermitian"}};
    static const char *const hints[] = {"matrix", "array or coordinate", "real, integer, complex or pattern",
                                        "general, symmetric, skew-symmetric or hermitian"};
    const evener_status status = require_fields(r, 5, "the banner", error);
    int chosen[4];

    if (status)
        return status;
    for (int i = 0; i < 4; i++)
        if ((chosen[i] = evener_position(r->fields[i + 1], words[i], strcasecmp)) < 0)
            return evener_fail(error, EVENER_BAD_INPUT, "the banner has '%s' where %s belongs", r->fields[i + 1],
                               hints[i]);
    *market = (evener_market){.coordinate = chosen[1],
                              .integer = chosen[2] == 0 || strcasestr(r->fields[3], "integer"),
                              .numbers = chosen[2] > 2 ? 1 : chosen[2],
                              .symmetry = (evener_symmetry)chosen[3]};
    if (!market->coordinate && !market->numbers)
        return evener_fail(error, EVENER_BAD_INPUT, "a pattern must be in coordinate format");
    return EVENER_OK;
}

static evener_status parse_sizes(reader *r, evener_matrix_file *matrix, evener_error *error)
{
    static const char *const names[] = {"the number of rows", "the number of columns", "the number of entries"};
    int64_t *const sizes[] = {&matrix->rows, &matrix->columns, &matrix->market.entries};
    const int count = matrix->market.coordinate ? 3 : 2;

    if (!next_data(r))
        return evener_fail(error, EVENER_BAD_INPUT, "the file ends before the line of sizes");

    evener_status status = require_fields(r, count, "the line of sizes", error);
    for (int i = 0; i < count && !status; i++)
        status = evener_parse_integer(names[i], r->fields[i], 0, EVENER_MOST_ELEMENTS, sizes[i], error);
    if (!status && matrix->market.symmetry != EVENER_GENERAL && matrix->rows != matrix->columns)
        return evener_fail(error, EVENER_BAD_INPUT, "a matrix with a symmetry must be square");
    return status;
}

static int fields_of_entry(const evener_market *market)
{
    return (market->coordinate ? 2 : 0) + market->numbers;
}

/* Where an array's stored part of a column starts. */
static int64_t first_row(evener_symmetry symmetry, int64_t column)
{
    return symmetry == EVENER_GENERAL ? 0 : column + (symmetry == EVENER_SKEW);
}

evener_status evener_market_read_head(FILE *stream, int64_t bytes, evener_matrix_file *matrix, evener_error *error)
{
    static const char *const banners[] = {"%%MatrixMarket", "%MatrixMarket", NULL};
    reader r = {.stream = stream, .bytes_left = MOST_BEFORE_BANNER};
    evener_market *market = &matrix->market;

    while (r.count == 0 || evener_position(r.fields[0], banners, strcasecmp) < 0)
        if (!next_line(&r))
            return evener_fail(error, EVENER_BAD_INPUT,
                               "%s: this is neither a .npy file nor a text with a %%%%MatrixMarket banner",
                               matrix->path);
    r.bytes_left = INT64_MAX;

    evener_status status = parse_banner(&r, market, error);
    if (!status)
        status = parse_sizes(&r, matrix, error);
    if ((status = at_line(&r, matrix->path, status, error)) || (status = evener_matrix_check_size(matrix, error)))
        return status;

    const int64_t side = matrix->rows - first_row(market->symmetry, 0);
    if (!market->coordinate)
        market->entries = market->symmetry == EVENER_GENERAL ? side * matrix->columns : side * (side + 1) / 2;
    market->head_lines = r.line;
    matrix->dimensions = 2;
    matrix->element = market->numbers == 2 ? (evener_element){'c', 16, false} : (evener_element){'f', 8, false};
    if (market->entries * 2 * fields_of_entry(market) - 1 > bytes - ftello(stream))
        return evener_fail(error, EVENER_BAD_INPUT, "%s: the file is too short for its %" PRId64 " entries",
                           matrix->path, market->entries);
    return EVENER_OK;
}

typedef struct {
    int64_t row, column;
    double value[2];
} entry;

static evener_status parse_value(const char *text, double *value, evener_error *error)
{
    if (!evener_read_real(text, value))
        return evener_fail(error, EVENER_BAD_INPUT, "'%s' is not a number", text);
    if (isinf(*value) && !strcasestr(text, "inf"))
        return evener_fail(error, EVENER_BAD_INPUT, "%s is too large for double precision", text);
    return EVENER_OK;
}

/* An array's entry comes with its place set. */
static evener_status parse_entry(reader *r, const evener_matrix_file *matrix, entry *e, evener_error *error)
{
    const evener_market *market = &matrix->market;
    evener_status status = require_fields(r, fields_of_entry(market), "an entry", error);

    if (!status && market->coordinate &&
        !(status = evener_parse_integer("the row", r->fields[0], 1, matrix->rows, &e->row, error)) &&
        !(status = evener_parse_integer("the column", r->fields[1], 1, matrix->columns, &e->column, error))) {
        e->row--;
        e->column--;
    }
    for (int i = 0; i < market->numbers && !status; i++)
        status = parse_value(r->fields[r->count - market->numbers + i], &e->value[i], error);
    return status;
}

/* Either triangle will do, but entries from both might or might not be meant to add up. */
static evener_status check_triangle(evener_symmetry symmetry, const entry *e, bool seen[2], evener_error *error)
{
    if (e->row != e->column)
        seen[e->row < e->column] = true;
    else if (symmetry == EVENER_SKEW && (e->value[0] != 0 || e->value[1] != 0))
        return evener_fail(error, EVENER_BAD_INPUT, "a skew-symmetric matrix has only zeros on its diagonal");
    if (symmetry != EVENER_GENERAL && seen[0] && seen[1])
        return evener_fail(error, EVENER_BAD_INPUT,
                           "there are entries on both sides of the diagonal; keep one triangle, or call the matrix "
                           "general in the banner");
    return EVENER_OK;
}

/* False if a repeated coordinate's sum overflows, or is of integers and may have been rounded. */
static bool add_entry(const evener_market *market, entry e, evener_block block, double values[])
{
    const int64_t i = e.row - block.rows.first, j = e.column - block.columns.first;
    const int parts = market->numbers == 2 ? 2 : 1;

    if (i < 0 || i >= block.rows.count || j < 0 || j >= block.columns.count)
        return true;
    for (int part = 0; part < parts; part++) {
        double *sum = &values[(j * block.rows.count + i) * parts + part];
        const double old = *sum, more = e.value[part];
        *sum += more;
        if (old != 0 && isfinite(old) && isfinite(more) &&
            (market->integer ? fabs(old) + fabs(more) >= 0x1p53 : isinf(*sum)))
            return false;
    }
    return true;
}

static entry mirrored(entry e, evener_symmetry symmetry)
{
    return (entry){
        e.column,
        e.row,
        {symmetry == EVENER_SKEW ? -e.value[0] : e.value[0], symmetry == EVENER_SYMMETRIC ? e.value[1] : -e.value[1]}};
}

static evener_status read_entries(reader *r, const evener_matrix_file *matrix, evener_block block, double values[],
                                  evener_error *error)
{
    const evener_market *market = &matrix->market;
    entry e = {first_row(market->symmetry, 0), 0, {1, 0}};
    bool seen[2] = {false, false};
    evener_status status;

    for (int64_t done = 0; done < market->entries; done++) {
        if (!next_data(r))
            return evener_fail(error, EVENER_BAD_INPUT, "the file ends after %" PRId64 " of its %" PRId64 " entries",
                               done, market->entries);
        if ((status = parse_entry(r, matrix, &e, error)) ||
            (status = check_triangle(market->symmetry, &e, seen, error)))
            return status;
        if (!add_entry(market, e, block, values) || (market->symmetry != EVENER_GENERAL && e.row != e.column &&
                                                     !add_entry(market, mirrored(e, market->symmetry), block, values)))
            return evener_fail(error, EVENER_BAD_INPUT,
                               "the entries with these coordinates add up to more than double precision holds");
        if (++e.row == matrix->rows)
            e.row = first_row(market->symmetry, ++e.column);
    }
    if (next_data(r))
        return evener_fail(error, EVENER_BAD_INPUT,
                           "there is more after the %" PRId64 " entries that the sizes promise", market->entries);
    return EVENER_OK;
}

evener_status evener_market_read_entries(FILE *stream, const evener_matrix_file *matrix, evener_block block,
                                         double values[], evener_error *error)
{
    reader r = {.stream = stream, .line = matrix->market.head_lines, .bytes_left = INT64_MAX};

    return at_line(&r, matrix->path, read_entries(&r, matrix, block, values, error), error);
}

void evener_market_write_head(FILE *stream, const evener_matrix_file *matrix)
{
    fprintf(stream, "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
            matrix->element.kind == 'c' ? "complex" : "real", matrix->rows, matrix->columns);
}

/* The longest number that reads back exactly, and the character after it. */
static int field_bytes(evener_type type)
{
    return evener_is_single(type) ? sizeof "-1.23456789e+38" : sizeof "-1.2345678901234567e+308";
}

int64_t evener_market_line_bytes(evener_type type)
{
    return (int64_t)field_bytes(type) * (evener_is_complex(type) ? 2 : 1);
}

void evener_market_print(evener_type type, const void *elements, int64_t count, char *lines)
{
    const int width = field_bytes(type), parts = evener_is_complex(type) ? 2 : 1;
    const bool single = evener_is_single(type);

    for (int64_t i = 0; i < count * parts; i++, lines += width) {
        snprintf(lines, (size_t)width, "%*.*e", width - 1, single ? 8 : 16,
                 single ? ((const float *)elements)[i] : ((const double *)elements)[i]);
        lines[width - 1] = (i + 1) % parts ? ' ' : '\n';
    }
}
