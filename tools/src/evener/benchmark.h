/* Timing several sizes and algorithms, for a figure. */
#ifndef EVENER_TOOLS_BENCHMARK_H
#define EVENER_TOOLS_BENCHMARK_H

#include "evener/steps.h"

enum { BENCHMARK_MOST = 64 };

typedef struct {
    size_t size_count, algorithm_count;
    int64_t sizes[BENCHMARK_MOST];
    const char *algorithms[BENCHMARK_MOST];
    bool csv, json; /* instead of a table */
} benchmark;

/* Prints a row for each size and algorithm. `arguments` are mxm_col's, with --json among them. */
evener_status benchmark_run(const benchmark *plan, const workplace *place, char **arguments, evener_error *error);

#endif
