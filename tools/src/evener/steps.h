/* The parts of `evener run`. */
#ifndef EVENER_EVENER_STEPS_H
#define EVENER_EVENER_STEPS_H

#include "evener/job_hosts.h"
#include "evener/setup.h"
#include "model/run.h"

/* The three steps, run in a folder where setup_write has put its files. */

typedef struct {
    const char *folder; /* an absolute path */
    launcher *launch;
    evener_words origins; /* of the ranks' models, as for review_multiply; empty without the cache */
} workplace;

/* Runs builders, one for each line of the job, which write in the folder `into`, and reads their run. If `quiet`, their
 * table is not shown. */
evener_status step_build(const workplace *place, const launch_job *job, const char *into, bool quiet, evener_run *run,
                         evener_error *error);

/* Partitions over the workplace's latest run. */
evener_status step_partition(const workplace *place, int64_t n, const char *algorithm, evener_error *error);

/* Runs mxm_col with these further arguments, ending in NULL. It prints its results unless `text` is given; then they
 * are put there, for the caller to free. Its times go to the review of the cached models. */
evener_status step_multiply(const workplace *place, char **arguments, char **text, evener_error *error);

typedef struct {
    const char *folder; /* a builder run whose models stand for these hosts; NULL for the cache */
    double seconds;     /* for measuring each kind of host that the cache lacks */
    bool again;         /* measure even those that it has */
} model_source;

/* Leaves the run and its origins in the workplace. The network is measured each time: hosts that are alike need not
 * have like links. */
evener_status models_gather(workplace *place, const job_hosts *hosts, const setup *job, const model_source *source,
                            evener_error *error);

/* Gives each host the ranks of that node of a builder run of which it has the most devices: those of the same name,
 * and for a CPU rank as many cores. A host that has none is left out, with a warning. */
evener_status reuse_on_hosts(const char *folder, const job_hosts *hosts, evener_run *to, evener_error *error);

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
