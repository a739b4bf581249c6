#include "base/table.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/number.h"

enum { MOST_CELLS = 64, MOST_FACTS = 1000, LONGEST_HEADER = 1024 };

#define BLANKS " \t"
#define SEPARATORS " \t,;"

typedef struct {
    char separator; /* a semicolon, a comma, or a space for any blanks */
    size_t count;
    int cell_of[EVENER_TABLE_MOST_NAMES]; /* for each of the format's columns, or -1 */
    const char *repeated;                 /* a column that is named twice */
} header;

typedef struct {
    evener_table *table;
    header names, commented; /* a count of 0 means none so far */
    size_t title_line;
} reader;

static char *trim(char *text, const char *trailing)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(trailing, end[-1]);)
        *--end = '\0';
    return text;
}

static char *unquote(char *text)
{
    size_t length = strlen(text);

    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    text[length - 1] = '\0';
    return trim(text + 1, BLANKS);
}

static char separator_of(const char *line)
{
    return (char)(strchr(line, '\t') ? ' ' : strchr(line, ';') ? ';' : strchr(line, ',') ? ',' : ' ');
}

/* Counts every cell, and keeps the first MOST_CELLS. Where there are tabs, a cell may hold spaces. */
static size_t split(char *line, char separator, char *cells[MOST_CELLS])
{
    const char stop[] = {(char)(separator == ' ' && strchr(line, '\t') ? '\t' : separator), '\0'};
    size_t count = 0;

    while (line) {
        char *cell = line + strspn(line, BLANKS), *quote = *cell == '"' ? strchr(cell + 1, '"') : NULL;
        line = quote ? quote : cell;
        strsep(&line, stop);
        if (count < MOST_CELLS)
            cells[count] = unquote(trim(cell, BLANKS));
        count++;
    }
    return count;
}

/* Seconds are the only unit in our tables, so a name may be followed by that one and no other. */
static header header_of(const char *line, const evener_table_format *format)
{
    char copy[LONGEST_HEADER], *cells[MOST_CELLS];
    header found = {.separator = separator_of(line)};

    snprintf(copy, sizeof copy, "%s", line);
    for (char *unit; (unit = strcasestr(copy, "(s)")) || (unit = strcasestr(copy, "[s]"));)
        memset(unit, ' ', 3);
    size_t count = split(trim(copy, BLANKS), found.separator, cells);
    if (count > MOST_CELLS)
        return found;

    for (size_t column = 0; format->columns[column]; column++) {
        found.cell_of[column] = -1;
        for (int cell = 0; cell < (int)count; cell++) {
            if (strcasecmp(cells[cell], format->columns[column]) != 0)
                continue;
            if (found.cell_of[column] >= 0)
                found.repeated = format->columns[column];
            found.cell_of[column] = cell;
        }
        if (found.cell_of[column] < 0 && column < format->required)
            return found;
    }
    found.count = count;
    return found;
}

static evener_status check_format(const evener_table_format *format, const char *value, evener_error *error)
{
    const evener_label ours = evener_format("%s %d", format->name, format->version);

    if (strncasecmp(value, "evener", 6) == 0 && strcasecmp(value, ours.text) != 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the format is '%s', and this Evener reads '%s'", value, ours.text);
    return EVENER_OK;
}

static evener_status take_fact(evener_table *table, const char *key, const char *value, size_t line,
                               evener_error *error)
{
    if (strcasecmp(key, "format") == 0)
        return check_format(table->format, value, error);
    for (size_t i = 0; table->format->keys[i]; i++) {
        if (strcasecmp(key, table->format->keys[i]) != 0)
            continue;
        key = table->format->keys[i];
        const char *earlier = evener_facts_get(&table->facts, key);
        if (earlier && strcmp(earlier, value) != 0)
            return evener_fail(error, EVENER_BAD_INPUT, "%s is %s, but line %zu says %s", key, value,
                               table->key_lines[i], earlier);
        table->key_lines[i] = line;
    }
    if (table->facts.count == MOST_FACTS)
        return evener_fail(error, EVENER_BAD_INPUT, "more than %d facts", MOST_FACTS);
    return evener_facts_set(&table->facts, error, key, "%s", value);
}

static evener_status take_comment(reader *in, char *text, size_t line, evener_error *error)
{
    text = trim(text + strspn(text, "#"), BLANKS);
    char *end = text + strcspn(text, SEPARATORS ":="), *mark = end + strspn(end, BLANKS);

    if (end > text && (*mark == ':' || *mark == '=')) {
        *end = '\0';
        return take_fact(in->table, text, trim(mark + 1, BLANKS), line, error);
    }
    header names = header_of(text, in->table->format);
    if (names.count)
        in->commented = names;
    return EVENER_OK;
}

static evener_status lacks_names(const evener_table_format *format, evener_error *error)
{
    evener_describe(error, "expected a line that names the columns %s", format->columns[0]);
    for (size_t i = 1; i < format->required; i++)
        evener_describe(error, "%s, %s", error->message, format->columns[i]);
    return EVENER_BAD_INPUT;
}

/* For a first row with no names above it but, perhaps, in a comment. */
static evener_status assume_names(reader *in, char separator, size_t count, evener_error *error)
{
    const evener_table_format *format = in->table->format;

    if (in->commented.count == count) {
        in->names = in->commented;
    } else if (count == format->required && !in->title_line) {
        in->names.count = count;
        for (size_t column = 0; format->columns[column]; column++)
            in->names.cell_of[column] = column < count ? (int)column : -1;
    } else {
        return lacks_names(format, error);
    }
    in->names.separator = separator;
    return EVENER_OK;
}

static evener_status take_row(reader *in, char *text, size_t line, evener_error *error)
{
    evener_table *table = in->table;
    char *cells[MOST_CELLS], separator = (char)(in->names.count ? in->names.separator : separator_of(text));
    size_t count = split(text, separator, cells);

    if (!in->names.count && assume_names(in, separator, count, error))
        return EVENER_BAD_INPUT;
    if (in->names.repeated)
        return evener_fail(error, EVENER_BAD_INPUT, "two columns are named %s", in->names.repeated);
    if (count > in->names.count || (count < in->names.count && separator == ' '))
        return evener_fail(error, EVENER_BAD_INPUT, "the table has %zu columns, and this row has %zu", in->names.count,
                           count);
    if (!evener_grow(table->rows, table->count))
        return evener_no_memory(error);
    evener_row *row = &table->rows[table->count++];
    row->line = line;
    for (size_t column = 0; table->format->columns[column]; column++) {
        int cell = in->names.cell_of[column];
        bool blank = cell < 0 || cell >= (int)count || !*cells[cell];
        row->cells[column] = !blank ? cells[cell] : column < table->format->required ? "" : NULL;
    }
    return EVENER_OK;
}

static evener_status take_line(reader *in, char *text, size_t line, evener_error *error)
{
    text = trim(text, SEPARATORS);
    if (text[*text == '"'] == '#')
        return take_comment(in, unquote(text), line, error);
    text[strcspn(text, "#")] = '\0';
    if (!text[strspn(text, SEPARATORS "\"`")])
        return EVENER_OK;
    text = trim(text, SEPARATORS);

    if (!in->names.count) {
        in->names = header_of(text, in->table->format);
        if (in->names.count)
            return EVENER_OK;
        if (!in->commented.count && !isdigit((unsigned char)text[strspn(text, "\"+-.")])) {
            in->title_line = line;
            return EVENER_OK;
        }
    }
    return take_row(in, text, line, error);
}

evener_status evener_table_read(const char *path, const evener_table_format *format, evener_table *table,
                                evener_error *error)
{
    reader in = {.table = table};

    *table = (evener_table){.path = path, .format = format};
    evener_status status = evener_text_read(path, &table->text, error);
    if (status)
        return status;

    char *rest = table->text;
    for (size_t line = 1; *rest; line++) {
        if ((status = take_line(&in, evener_next_line(&rest), line, error)))
            return evener_table_at(table, !in.names.count && in.title_line ? in.title_line : line, status, error);
    }
    if (!in.names.count && in.title_line)
        return evener_table_at(table, in.title_line, lacks_names(format, error), error);
    return table->count ? EVENER_OK : evener_fail(error, EVENER_BAD_INPUT, "%s: the table has no rows", path);
}

void evener_table_free(evener_table *table)
{
    evener_facts_free(&table->facts);
    free(table->rows);
    free(table->text);
    *table = (evener_table){0};
}

evener_status evener_table_at(const evener_table *table, size_t line, evener_status status, evener_error *error)
{
    return status ? evener_fail(error, status, "%s:%zu: %s", table->path, line, error->message) : EVENER_OK;
}

evener_status evener_cell_real(const char *what, const char *text, double *value, evener_error *error)
{
    return text ? evener_parse_real(what, text, value, error) : EVENER_OK;
}

evener_status evener_cell_whole(const char *what, const char *text, int64_t *value, evener_error *error)
{
    double number = 0;

    if (!text || evener_cell_real(what, text, &number, error))
        return text ? EVENER_BAD_INPUT : EVENER_OK;
    const char *point = strchr(text, '.');
    if (number != floor(number) || number > (double)EVENER_TABLE_LARGEST || (point && strcmp(point, ".000") == 0))
        return evener_fail(error, EVENER_BAD_INPUT,
                           "%s is %s; it must be a whole number up to 10^15, with no thousands separator", what, text);
    *value = (int64_t)number;
    return EVENER_OK;
}

static void write_fact(FILE *stream, const evener_fact *fact)
{
    fprintf(stream, "# %s: ", fact->key);
    for (const char *c = fact->value; *c; c++)
        fputc(*c == '\n' || *c == '\r' ? ' ' : *c, stream);
    fputc('\n', stream);
}

void evener_table_write_head(FILE *stream, const evener_table_format *format, const evener_facts *facts)
{
    fprintf(stream, "# format: %s %d\n", format->name, format->version);
    for (size_t i = 0; i < facts->count; i++)
        write_fact(stream, &facts->items[i]);
    for (size_t i = 0; format->columns[i]; i++)
        fprintf(stream, "%s%c", format->columns[i], format->columns[i + 1] ? '\t' : '\n');
}

void evener_table_write_row(FILE *stream, const char *format, ...)
{
    locale_t callers = evener_use_c_locale();
    va_list arguments;

    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    uselocale(callers);
}
