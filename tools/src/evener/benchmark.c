/* Timing several sizes and algorithms, for a figure. */
#include "evener/steps.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "common/program.h"
#include "measure/samples.h"

#define CONFIDENCE 0.95

/* NULL if the report is not mxm_col's, or memory ran out. */
static json_t *make_row(int64_t n, const char *algorithm, json_t *report)
{
    json_t *runs = json_object_get(report, "runs");
    size_t count = json_array_size(runs);
    double *times = count ? calloc(count, sizeof *times) : NULL;

    if (!times)
        return NULL;
    for (size_t i = 0; i < count; i++)
        times[i] = json_number_value(json_array_get(runs, i));

    /* Every run counts: a figure must not hide the slow ones. One run has no interval. */
    const evener_point mean = evener_mean(times, count, CONFIDENCE);
    double gigaflop =
        json_number_value(json_object_get(report, "gflops")) * json_number_value(json_object_get(report, "seconds"));

    free(times);
    return json_pack("{s:I, s:s, s:O, s:O, s:f, s:O, s:f, s:o?, s:o?}", "n", (json_int_t)n, "algorithm", algorithm,
                     "runs", runs, "predicted", json_object_get(report, "predicted"), "gflops", gigaflop / mean.time,
                     "check", json_object_get(report, "check"), "seconds", mean.time, "low",
                     count > 1 ? json_real(fmax(mean.time - mean.interval, 0)) : NULL, "high",
                     count > 1 ? json_real(mean.time + mean.interval) : NULL);
}

static evener_label number_of(const json_t *row, const char *key, bool csv)
{
    const json_t *value = json_object_get(row, key);

    return json_is_number(value) ? evener_format("%.*g", csv ? 9 : 5, json_number_value(value)) : (evener_label){""};
}

/* NULL prints the heading. */
static void print_row(const json_t *row, bool csv)
{
    static const char *const numbers[] = {"predicted", "seconds", "low", "high", "gflops"};

    if (row)
        printf(csv ? "%lld,%s,%zu" : "%7lld  %-10s %4zu", json_integer_value(json_object_get(row, "n")),
               json_string_value(json_object_get(row, "algorithm")), json_array_size(json_object_get(row, "runs")));
    else
        printf(csv ? "%s,%s,%s" : "%7s  %-10s %4s", "n", "algorithm", "runs");
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        printf(csv ? ",%s" : " %11s", row ? number_of(row, numbers[i], csv).text : numbers[i]);
    printf(csv ? ",%s\n" : "  %s\n", row ? json_string_value(json_object_get(row, "check")) : "check");
}

static evener_status time_one(const workplace *place, int64_t n, const char *algorithm, char **arguments, json_t *rows,
                              evener_error *error)
{
    char *text = NULL;
    evener_status status = step_partition(place, n, algorithm, error);

    if (!status && !(status = step_multiply(place, arguments, &text, error))) {
        json_t *report = json_loads(text, 0, NULL);
        if (json_array_append_new(rows, make_row(n, algorithm, report)) != 0)
            status = evener_fail(error, EVENER_SYSTEM, "cannot read what mxm_col printed");
        json_decref(report);
    }
    if (status) {
        fputs(text ? text : "", stderr);
        evener_describe(error, "n = %" PRId64 ", %s: %s", n, algorithm, error->message);
    }
    free(text);
    return status;
}

evener_status benchmark_run(const benchmark *plan, const workplace *place, char **arguments, evener_error *error)
{
    json_t *rows = json_array();
    evener_status status = rows ? EVENER_OK : evener_no_memory(error);

    for (size_t i = 0; i < plan->size_count * plan->algorithm_count && !status; i++) {
        status = time_one(place, plan->sizes[i / plan->algorithm_count], plan->algorithms[i % plan->algorithm_count],
                          arguments, rows, error);
        if (status || plan->json)
            continue;
        if (i == 0)
            print_row(NULL, plan->csv);
        print_row(json_array_get(rows, i), plan->csv);
    }
    if (!status && plan->json)
        status = program_print_json(json_pack("{s:f, s:O}", "confidence", CONFIDENCE, "results", rows), error);
    json_decref(rows);
    return status;
}
