/* What is to be shared between the devices of a cluster. */
#ifndef EVENER_PLANNER_REQUEST_H
#define EVENER_PLANNER_REQUEST_H

#include <evener/backend.h>
#include <evener/routine.h>

#include "partition/zones.h"
#include "planner/cluster.h"

/* So that the elements can be counted as units. */
#define EVENER_LONGEST_SIDE 30000000

typedef struct {
    const evener_cluster *cluster;
    const char *routine_name;      /* NULL if the models name none */
    const evener_routine *routine; /* NULL if none was loaded */
    int64_t units;                 /* D */
    int64_t k, side;               /* a block's and the matrix's, in elements; 0 without a layout */
    evener_type type;
    bool is_gemm;                /* the routine declares that, and predicts */
    const evener_scheme *scheme; /* for the caller to set; NULL for the fastest */
} evener_request;

static inline bool evener_request_predicts(const evener_request *request)
{
    return request->routine && request->routine->predict;
}

/* Sets the routine and its name, from a library or else from the cluster's models. Refuses models of another one. */
evener_status evener_request_find_routine(evener_request *request, const char *library, evener_error *error);

/* Works the request out from what a user gave: a routine library or NULL, suboptions, and D or 0. Refuses whatever
 * contradicts the models or itself. */
evener_status evener_request_make(const evener_cluster *cluster, const char *library, const evener_facts *options,
                                  int64_t units, evener_request *request, evener_error *error);

/* The seconds that a kind of device needs for a rectangle of a request with a layout, and to this depth along k. */
evener_status evener_request_time(const evener_request *request, size_t kind, int64_t width, int64_t height,
                                  int64_t depth, double *seconds, evener_error *error);

#endif
