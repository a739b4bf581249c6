/* What `evener multiply` and its MPI program, evener-multiply, share. */
#ifndef EVENER_TOOLS_MULTIPLY_H
#define EVENER_TOOLS_MULTIPLY_H

#include "common/choices.h"
#include "io/out_of_core.h"
#include "io/result.h"
#include "io/stamp.h"
#include "platform/hosts.h"

typedef struct {
    char **factors; /* two */
    const char *output;
    choices chosen;
    int64_t memory; /* for each host; 0 for the default */
    bool unchecked, json;
} multiply_arguments;

/* What one process did. Plain data, to be sent between ranks. */
typedef struct {
    evener_host_name host;
    int gpus;
    evener_box box;
    double seconds, predicted; /* the second is for multiplying alone, and 0 if that is too short to predict */
    evener_out_of_core_tally tally;
    evener_tally int8;
} multiply_part;

typedef struct {
    multiply_arguments given;
    evener_range place; /* among the host's ranks */
    evener_matrix_file a, b, c;
    evener_stamp stamps[2]; /* of the factors, from before they were opened */
    evener_result result;
    evener_engine *engine;
    evener_out_of_core_settings settings;
    multiply_part part;
    double start;
} multiply_task;

void multiply_parse(int argc, char **argv, multiply_arguments *given);

/* Opens the factors and describes C. Close the task even after a failure. */
evener_status multiply_open(multiply_task *task, evener_error *error);
void multiply_close(multiply_task *task);
/* From now on a signal that ends the process removes this file first. */
void multiply_guard(const char *draft);
/* `place` is this process's among the job's on this host. */
evener_status multiply_open_engine(multiply_task *task, evener_range place, evener_error *error);
evener_status multiply_block(multiply_task *task, evener_block block, evener_error *error);
/* Multiplies all of C over a range of k, into `terms`. It checks that the whole sums fit the type in `block` only. */
evener_status multiply_terms(multiply_task *task, evener_block block, evener_range k, void *terms, evener_error *error);
evener_shape multiply_shape(const multiply_task *task);

evener_status multiply_report(const multiply_task *task, const multiply_part parts[], int count, evener_error *error);

#endif
