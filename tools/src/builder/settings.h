/* The builder's command line. */
#ifndef EVENER_BUILDER_SETTINGS_H
#define EVENER_BUILDER_SETTINGS_H

#include "measure/samples.h"
#include "measure/series.h"
#include "mpi/job.h"

/* Plain data. All ranks follow rank 0's, apart from request.least and request.most. */
typedef struct {
    evener_size_request request;
    evener_precision precision;
    double slowest, longest; /* -z and -Z; 0 for none */
    double time_limit;       /* infinite for none */
    bool resume, json, debug;
} builder_method;

typedef struct {
    const char *library, *folder;
    evener_facts options;
    builder_method method;
    bool sets_method; /* this rank was given a flag on which rank 0 decides */
} builder_settings;

/* For mpi_program_parse; `input` is a builder_settings. */
void settings_parse(int argc, char **argv, void *input);

/* Collective. Takes rank 0's method, with a warning if another rank was told to measure otherwise. */
void settings_share(const evener_job *job, builder_settings *settings);

typedef struct {
    char text[256];
} method_flags;

/* The flags that decide what is measured and how well, apart from -L, -U and the times allowed. */
method_flags settings_flags(const builder_method *method);

#endif
