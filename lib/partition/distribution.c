#include "partition/distribution.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"
#include "base/options.h"
#include "base/table.h"
#include "platform/hosts.h"

enum { RANK, HOST, D, TIME, X, Y, W, H, DEVICE };
enum { UNITS, K, SIDE, RANKS, SIZES };

static const evener_table_format format = {.name = "evener-distribution",
                                           .version = 1,
                                           .columns = {"rank", "host", "d", "time", "x", "y", "w", "h", "device"},
                                           .required = 9,
                                           .keys = {"D", "k", "side", "ranks", "routine", "algorithm", "layout"}};

/* Takes the sizes out of the table's facts, and copies the others. */
static evener_status read_facts(const evener_table *table, int64_t sizes[SIZES], evener_facts *others,
                                evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < table->facts.count && !status; i++) {
        const evener_fact *fact = &table->facts.items[i];
        size_t key = 0;
        while (key < SIZES && strcmp(fact->key, format.keys[key]) != 0)
            key++;
        if (key == SIZES)
            status = evener_facts_set(others, error, fact->key, "%s", fact->value);
        else if (evener_facts_integer(&table->facts, fact->key, 0, key == UNITS ? INT64_MAX : INT32_MAX, &sizes[key],
                                      error))
            status = evener_table_at(table, table->key_lines[key], EVENER_BAD_INPUT, error);
    }
    if (!status && !table->key_lines[UNITS])
        return evener_fail(error, EVENER_BAD_INPUT, "%s: the line '# D: UNITS' is missing", table->path);
    if (!status && !sizes[K] != !sizes[SIDE])
        return evener_fail(error, EVENER_BAD_INPUT, "%s: a layout needs both '# k:' and '# side:'", table->path);
    return status;
}

static evener_status read_rectangle(const evener_row *row, int64_t side, evener_rank_part *part, evener_error *error)
{
    evener_block r = {0};

    if (evener_cell_whole("x", row->cells[X], &r.columns.first, error) ||
        evener_cell_whole("y", row->cells[Y], &r.rows.first, error) ||
        evener_cell_whole("w", row->cells[W], &r.columns.count, error) ||
        evener_cell_whole("h", row->cells[H], &r.rows.count, error))
        return EVENER_BAD_INPUT;
    if (r.columns.count == 0 || r.rows.count == 0)
        return EVENER_OK;
    if (evener_range_end(r.columns) > side || evener_range_end(r.rows) > side)
        return evener_fail(error, EVENER_BAD_INPUT, "the rectangle reaches outside the matrix of side %" PRId64, side);

    if (!evener_grow(part->rectangles, part->count))
        return evener_no_memory(error);
    part->rectangles[part->count++] = r;
    return EVENER_OK;
}

static evener_status read_row(const evener_row *row, evener_distribution *distribution, evener_error *error)
{
    int64_t rank = 0, d = 0;
    double time = 0;

    if (evener_cell_whole("rank", row->cells[RANK], &rank, error) || evener_cell_whole("d", row->cells[D], &d, error) ||
        evener_cell_real("time", row->cells[TIME], &time, error))
        return EVENER_BAD_INPUT;
    if ((size_t)rank != distribution->count && (size_t)rank + 1 != distribution->count)
        return evener_fail(error, EVENER_BAD_INPUT, "rank %" PRId64 " stands where rank %zu should", rank,
                           distribution->count);

    evener_rank_part *part = &distribution->parts[rank];
    if ((size_t)rank == distribution->count) {
        distribution->count++;
        *part = (evener_rank_part){.host = strdup(row->cells[HOST]), .d = d, .time = time};
        if (!part->host)
            return evener_no_memory(error);
    } else if (d != part->d || !part->host || !evener_same_host(row->cells[HOST], part->host)) {
        return evener_fail(error, EVENER_BAD_INPUT, "the rows of rank %" PRId64 " differ in host or d", rank);
    }
    const char *device = row->cells[DEVICE];
    evener_status status = evener_options_parse(strcmp(device, "-") == 0 ? "" : device, &part->device, error);
    return status ? status : read_rectangle(row, distribution->side, part, error);
}

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

static int64_t *add_corners(int64_t *corners, evener_block r)
{
    for (int i = 0; i < 4; i++)
        *corners++ = (r.columns.first + i / 2 * r.columns.count) << 31 | (r.rows.first + i % 2 * r.rows.count);
    return corners;
}

/* If all corners pair off, the matrix's own among them, every element is covered an odd number of times. With the right
 * total area, that number is one. */
static evener_status check_cover(const evener_table *table, const evener_distribution *distribution,
                                 evener_error *error)
{
    int64_t side = distribution->side, uncovered = side * side, *corners = calloc(table->count + 1, 4 * sizeof side);

    if (!corners)
        return evener_no_memory(error);
    int64_t *end = add_corners(corners, evener_block_of(side, side));
    for (const evener_rank_part *part = distribution->parts; part < distribution->parts + distribution->count; part++)
        for (size_t i = 0; i < part->count && uncovered >= 0; i++) {
            end = add_corners(end, part->rectangles[i]);
            uncovered -= evener_block_area(part->rectangles[i]);
        }
    qsort(corners, (size_t)(end - corners), sizeof *corners, by_value);

    bool exact = uncovered == 0;
    for (const int64_t *corner = corners; corner < end; corner += 2)
        exact = exact && corner[0] == corner[1];
    free(corners);
    if (!exact)
        return evener_fail(error, EVENER_BAD_INPUT, "%s: the rectangles overlap or leave part of the matrix uncovered",
                           table->path);
    return EVENER_OK;
}

static evener_status read_table(const evener_table *table, evener_distribution *distribution, evener_error *error)
{
    int64_t sizes[SIZES] = {0};
    evener_status status = read_facts(table, sizes, &distribution->facts, error);

    if (status)
        return status;
    distribution->units = sizes[UNITS];
    distribution->k = sizes[K];
    distribution->side = sizes[SIDE];
    if (!(distribution->parts = calloc(table->count, sizeof *distribution->parts)))
        return evener_no_memory(error);
    for (const evener_row *row = table->rows; row < table->rows + table->count; row++)
        if ((status = read_row(row, distribution, error)))
            return evener_table_at(table, row->line, status, error);

    if (sizes[RANKS] && (size_t)sizes[RANKS] != distribution->count)
        return evener_fail(error, EVENER_BAD_INPUT, "%s:%zu: ranks is %" PRId64 ", but the table has %zu", table->path,
                           table->key_lines[RANKS], sizes[RANKS], distribution->count);
    int64_t left = distribution->units;
    for (size_t i = 0; i < distribution->count && left >= 0; i++)
        left -= distribution->parts[i].d;
    if (left != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "%s:%zu: D is %" PRId64 ", but the shares sum to %s", table->path,
                           table->key_lines[UNITS], distribution->units, left < 0 ? "more" : "less");
    return check_cover(table, distribution, error);
}

evener_status evener_distribution_read(const char *path, evener_distribution *distribution, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    evener_table table;
    evener_status status = evener_table_read(path, &format, &table, error);

    *distribution = (evener_distribution){0};
    if (!status)
        status = read_table(&table, distribution, error);
    evener_table_free(&table);
    if (status)
        evener_distribution_free(distribution);
    return status;
}

static evener_status write_part(FILE *stream, size_t rank, const evener_rank_part *part, evener_error *error)
{
    char *device = evener_options_text(&part->device);
    const char *host = part->host && *part->host ? part->host : "-";
    evener_status status = device ? EVENER_OK : evener_no_memory(error);

    if (!status && (strpbrk(device, "\t\r\n#") || strpbrk(host, "\t\r\n#")))
        status = evener_fail(error, EVENER_BAD_INPUT, "rank %zu: a host or suboption holds a tab, line end or #", rank);
    for (size_t i = 0; (i == 0 || i < part->count) && !status; i++) {
        evener_block r = part->count ? part->rectangles[i] : (evener_block){0};
        evener_table_write_row(
            stream, "%zu\t%s\t%" PRId64 "\t%.9g\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\n", rank, host,
            part->d, part->time, r.columns.first, r.rows.first, r.columns.count, r.rows.count, *device ? device : "-");
    }
    free(device);
    return status;
}

evener_status evener_distribution_write(const char *path, const evener_distribution *distribution, evener_error *error)
{
    const int64_t sizes[SIZES] = {distribution->units, distribution->k, distribution->side,
                                  (int64_t)distribution->count};
    evener_facts facts = {0};
    evener_output output;
    evener_status status = evener_facts_merge(&facts, &distribution->facts, error);

    for (size_t key = 0; key < SIZES && !status; key++)
        if (key == UNITS || sizes[key])
            status = evener_facts_set(&facts, error, format.keys[key], "%" PRId64, sizes[key]);
    if (!status && !(status = evener_output_open(&output, path, error))) {
        evener_table_write_head(output.stream, &format, &facts);
        for (size_t rank = 0; rank < distribution->count && !status; rank++)
            status = write_part(output.stream, rank, &distribution->parts[rank], error);
        status = evener_output_commit(&output, status, error);
    }
    evener_facts_free(&facts);
    return status;
}

void evener_distribution_free(evener_distribution *distribution)
{
    for (size_t i = 0; i < distribution->count; i++) {
        free(distribution->parts[i].host);
        evener_facts_free(&distribution->parts[i].device);
        free(distribution->parts[i].rectangles);
    }
    free(distribution->parts);
    evener_facts_free(&distribution->facts);
    *distribution = (evener_distribution){0};
}
