#ifndef EVENER_TOOLS_PARTITIONER_H
#define EVENER_TOOLS_PARTITIONER_H

#include <stdbool.h>

#include "planner/solve.h"

/* --nodes COUNT:PATH[:HOST] */
typedef struct {
    size_t count;
    const char *path, *host;
} imagined;

typedef struct {
    const char *library, *algorithm, *output, *machinefile, *like, *folder; /* all but the algorithm may be NULL */
    evener_facts options;
    int64_t units; /* 0 if not given */
    evener_fit fit;
    const evener_scheme *scheme; /* NULL for the fastest */
    double bandwidth;            /* bytes/s; 0 if not given */
    bool compare, json;
    size_t share_count, file_count, group_count;
    imagined *groups;
    int64_t *shares;
    char **files;
} arguments;

/* Ends the program on bad usage. */
arguments parse_arguments(int argc, char **argv);

typedef struct {
    const char *name;       /* of an algorithm or a layout */
    evener_outcome outcome; /* the time is infinite, and the note says why, if the job does not fit */
    double bytes;
} alternative;

enum { MOST_ALTERNATIVES = 16 };

typedef struct {
    const evener_cluster *cluster;
    const char *algorithm;
    evener_solution solution;
    bool is_imagined;
    alternative cpus_only; /* for imagined nodes with both GPUs and CPUs; else without a name */
    /* For --compare. */
    size_t alternative_count, layout_count;
    alternative alternatives[MOST_ALTERNATIVES], layouts[EVENER_SCHEMES];
    double *alone; /* each device's time by itself */
} result;

/* Writes the distribution and, for a builder run, the rankfile and the appfile. */
evener_status write_files(const arguments *given, const result *found, evener_error *error);

/* The part of the work that a device has, and that a node has. */
double device_share(const result *found, size_t device);
double node_share(const result *found, size_t node);
/* Whether there is a layout across nodes to show. */
bool has_nodes(const result *found);

void print_table(const result *found);
evener_status print_json(const result *found, evener_error *error);

#endif
