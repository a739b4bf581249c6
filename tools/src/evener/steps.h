/* The three steps, run in a folder where setup_write has put its files. */
#ifndef EVENER_TOOLS_STEPS_H
#define EVENER_TOOLS_STEPS_H

#include "evener/setup.h"
#include "model/run.h"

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

#endif
