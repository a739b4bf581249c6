/* A host as part of a job: the devices granted, and a rank for each. */
#ifndef EVENER_TOOLS_NODE_H
#define EVENER_TOOLS_NODE_H

#include "evener/discover.h"
#include "platform/memory.h"

typedef struct {
    discovered_device device;
    char core_list[EVENER_LIST_LENGTH];
    int threads, numa;
} node_rank;

/* Plain data, but for `ranks`. */
typedef struct {
    evener_host_name host;
    char processor[128];
    int sockets, numa_nodes, cores;
    char usable[EVENER_LIST_LENGTH]; /* the cores that the job may run on */
    int granted;                     /* how many of them it may keep busy */
    bool loose;                      /* nothing says which those are, so each rank has all of `usable` */
    bool cores_only_feed;
    int withheld_gpus;     /* visible, but not granted by Slurm */
    evener_error unusable; /* why GPUs were left out; empty if none were */
    evener_memory memory;
    size_t count;     /* may be 0 */
    node_rank *ranks; /* the GPUs' first */
} node;

/* This host. Free `ranks` even after a failure. */
evener_status node_find(const choices *chosen, const job_context *context, node *here, evener_error *error);

/* The GPU's name, or the processor's. */
const char *node_device_name(const node *host, const node_rank *rank);

#endif
