/* A model's points, and its file. */
#include <evener/model.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "base/table.h"

/* With these bounds no time or speed overflows, at any size. */
#define SHORTEST 1e-15
#define LONGEST 1e15

enum { D, TIME, INTERVAL, REPETITIONS };
enum { K, LIMIT, UNIT_BYTES, UNIT_FLOPS };

static const evener_table_format format = {.name = "evener-model",
                                           .version = 1,
                                           .columns = {"d", "time", "interval", "repetitions"},
                                           .required = 2,
                                           .keys = {"k", "limit", "unit-bytes", "unit-flops", "routine"}};

static evener_status check_point(evener_point point, evener_error *error)
{
    if (point.d < 1 || point.d > EVENER_TABLE_LARGEST)
        return evener_fail(error, EVENER_BAD_INPUT, "d is %" PRId64 "; a size that takes time is from 1 to 10^15",
                           point.d);
    if (!(point.time >= SHORTEST && point.time <= LONGEST))
        return evener_fail(error, EVENER_BAD_INPUT, "time is %g; times must be positive, from %g to %g seconds",
                           point.time, SHORTEST, LONGEST);
    if (!(point.interval >= 0 && isfinite(point.interval)) || point.repetitions < 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the interval and the repetitions must be zero or more");
    return EVENER_OK;
}

/* The mean, weighted by repetitions. */
static evener_point merged(evener_point a, evener_point b)
{
    int64_t m = evener_max(a.repetitions, 1), n = evener_max(b.repetitions, 1);
    double weight = (double)n / ((double)m + (double)n);

    return (evener_point){.d = a.d,
                          .time = a.time + weight * (b.time - a.time),
                          .interval = hypot((1 - weight) * a.interval, weight * b.interval),
                          .repetitions = (int64_t)fmin((double)m + (double)n, (double)EVENER_TABLE_LARGEST)};
}

evener_status evener_model_add(evener_model *model, evener_point point, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    size_t at = model->count;

    if (check_point(point, error))
        return EVENER_BAD_INPUT;
    while (at > 0 && model->points[at - 1].d > point.d)
        at--;
    if (at > 0 && model->points[at - 1].d == point.d) {
        model->points[at - 1] = merged(model->points[at - 1], point);
        return EVENER_OK;
    }
    evener_point *points = reallocarray(model->points, model->count + 1, sizeof *points);
    if (!points)
        return evener_no_memory(error);
    memmove(points + at + 1, points + at, (model->count++ - at) * sizeof *points);
    points[at] = point;
    model->points = points;
    return EVENER_OK;
}

typedef struct {
    evener_point point;
    size_t line;
} entry;

static int by_size_then_time(const void *left, const void *right)
{
    const evener_point *a = &((const entry *)left)->point, *b = &((const entry *)right)->point;

    return a->d != b->d ? (a->d > b->d) - (a->d < b->d) : (a->time > b->time) - (a->time < b->time);
}

static evener_status read_point(const evener_row *row, evener_point *point, evener_error *error)
{
    if (evener_cell_whole("d", row->cells[D], &point->d, error) ||
        evener_cell_real("time", row->cells[TIME], &point->time, error) ||
        evener_cell_real("interval", row->cells[INTERVAL], &point->interval, error) ||
        evener_cell_whole("repetitions", row->cells[REPETITIONS], &point->repetitions, error))
        return EVENER_BAD_INPUT;
    return point->d == 0 && point->time == 0 ? EVENER_OK : check_point(*point, error);
}

static evener_status read_points(const evener_table *table, entry entries[], evener_model *model, evener_error *error)
{
    for (size_t i = 0; i < table->count; i++) {
        entries[i].line = table->rows[i].line;
        if (read_point(&table->rows[i], &entries[i].point, error))
            return evener_table_at(table, entries[i].line, EVENER_BAD_INPUT, error);
    }
    qsort(entries, table->count, sizeof *entries, by_size_then_time);

    for (const entry *next = entries, *least = NULL; next < entries + table->count; next++) {
        if (next->point.d == 0)
            continue;
        if (!least || least->point.d != next->point.d) {
            least = next;
            model->points[model->count++] = next->point;
        } else if (next->point.time <= 2 * least->point.time) {
            model->points[model->count - 1] = merged(model->points[model->count - 1], next->point);
        } else {
            return evener_fail(error, EVENER_BAD_INPUT,
                               "%s:%zu: size %" PRId64 " takes %g s here and %g s on line %zu; keep the right one",
                               table->path, next->line, next->point.d, next->point.time, least->point.time,
                               least->line);
        }
    }
    return model->count ? EVENER_OK : evener_fail(error, EVENER_BAD_INPUT, "%s: no size is above 0", table->path);
}

static evener_status check_facts(const evener_table *table, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t key = K; key <= UNIT_FLOPS && !status; key++) {
        int64_t whole;
        double real;
        status = key == K       ? evener_facts_integer(&table->facts, "k", 1, INT32_MAX, &whole, error)
                 : key == LIMIT ? evener_facts_integer(&table->facts, "limit", 0, INT64_MAX, &whole, error)
                                : evener_facts_real(&table->facts, format.keys[key], &real, error);
        status = evener_table_at(table, table->key_lines[key], status, error);
    }
    return status;
}

evener_status evener_model_read(const char *path, evener_model *model, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    evener_table table;
    entry *entries = NULL;
    evener_status status = evener_table_read(path, &format, &table, error);

    *model = (evener_model){0};
    if (!status)
        status = check_facts(&table, error);
    if (!status) {
        entries = calloc(table.count, sizeof *entries);
        model->points = calloc(table.count, sizeof *model->points);
        status = entries && model->points ? read_points(&table, entries, model, error) : evener_no_memory(error);
    }
    model->facts = table.facts;
    table.facts = (evener_facts){0};
    evener_table_free(&table);
    free(entries);
    if (status)
        evener_model_free(model);
    return status;
}

evener_status evener_model_write(const char *path, const evener_model *model, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    evener_output output;
    evener_status status = evener_output_open(&output, path, error);

    if (status)
        return status;
    evener_table_write_head(output.stream, &format, &model->facts);
    for (const evener_point *point = model->points; point < model->points + model->count; point++)
        evener_table_write_row(output.stream, "%" PRId64 "\t%.9g\t%.3g\t%" PRId64 "\n", point->d, point->time,
                               point->interval, point->repetitions);
    return evener_output_commit(&output, EVENER_OK, error);
}

void evener_model_free(evener_model *model)
{
    evener_facts_free(&model->facts);
    free(model->points);
    *model = (evener_model){0};
}
