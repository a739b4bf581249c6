/* What nodes send, receive and store for their zones, and how long they take. */
#ifndef EVENER_PLANNER_TRAFFIC_H
#define EVENER_PLANNER_TRAFFIC_H

#include "partition/zones.h"
#include "planner/predictor.h"

typedef struct {
    double compute, time;          /* seconds without and with the waits for the network */
    double sent, received, memory; /* bytes */
    size_t steps;
    bool exceeds_buffer_limit; /* its frame's holes take it past its allowance of memory */
} evener_node_cost;

typedef struct {
    /* The seconds that a node computes for each of `count` steps in a row. */
    double (*seconds)(void *context, size_t node, evener_step step, size_t count);
    void *context;
    double link_part; /* of each link's bandwidth that is counted on */
} evener_step_timer;

/* Has a zone and a cost for each node of the request's cluster. A link of unknown bandwidth takes no time. */
evener_status evener_traffic_cost(const evener_request *request, const evener_zone zones[], evener_step_timer timer,
                                  evener_node_cost costs[], evener_error *error);

/* Adds up each host's bytes in `needs`. Returns the largest part of a host's memory that they fill, and that host. */
double evener_fullest_host(const evener_cluster *cluster, const evener_node_cost costs[], double needs[], size_t *host);

#endif
