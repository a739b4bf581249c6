/* The devices to share work between, with their models and curves, and the nodes and hosts that they are in. */
#ifndef EVENER_PLANNER_CLUSTER_H
#define EVENER_PLANNER_CLUSTER_H

#include <stdbool.h>

#include <evener/model.h>

#include "model/network.h"
#include "model/run.h"

/* A model file. Devices of a kind share it. */
typedef struct {
    char *path;
    evener_model model;
    evener_curve *curve;
    bool is_gpu;
    double threads; /* 0 if unknown */
} evener_kind;

typedef struct {
    size_t kind, node;
    size_t original;             /* the first device that was made from the same rank; else itself */
    const evener_run_rank *rank; /* NULL for a model file */
} evener_cluster_device;

/* Devices that share memory. */
typedef struct {
    size_t host, previous; /* the second is the host's node before this one, or SIZE_MAX */
    int64_t number;        /* its ranks' suboption `node` */
    evener_link link;
    size_t count; /* one or more */
    size_t *devices;
} evener_cluster_node;

typedef struct {
    char *name;
    const char *like; /* the measured host that stands for it; NULL if it was measured itself */
    double memory;    /* bytes; 0 if unknown */
    size_t last_node; /* SIZE_MAX if it has none */
} evener_cluster_host;

/* Starts zeroed but for the first two. Free it after a failure too. */
typedef struct {
    evener_fit fit;
    bool without_gpus;

    size_t kind_count, count, node_count, host_count, run_count;
    evener_kind *kinds;
    evener_cluster_device *devices; /* in the order of the job's ranks */
    evener_cluster_node *nodes;
    evener_cluster_host *hosts;
    evener_run *runs;
    void *kind_index; /* a search tree of the kinds' paths */
} evener_cluster;

/* The ranks of the builder run that evener_run_read finds; with a machinefile, only those on its hosts. `like` is NULL
 * or gives listed hosts the ranks of measured ones: a list of NEW=MEASURED, and of MEASURED or `any` for the rest. */
evener_status evener_cluster_add_run(evener_cluster *cluster, const char *folder, const char *machinefile,
                                     const char *like, evener_error *error);
/* Imagined hosts, each like a host of the run in `path`, or like the device whose model file that is. `host` may be
 * NULL if the run's hosts are alike. */
evener_status evener_cluster_add_copies(evener_cluster *cluster, const char *path, const char *host, size_t copies,
                                        evener_error *error);
/* A device for each file, all in one node or else `apart`. A directory stands for its *.model files in the order of
 * their names, or for all its files if it has none such. */
evener_status evener_cluster_add_files(evener_cluster *cluster, char *const paths[], size_t count, bool apart,
                                       evener_error *error);
void evener_cluster_free(evener_cluster *cluster);

/* The parts of those three. A run, a host or a device goes to the end of its list. `rank` may be NULL. */
evener_status evener_cluster_read_run(evener_cluster *cluster, const char *folder, evener_error *error);
evener_status evener_cluster_add_host(evener_cluster *cluster, const char *name, const char *like, evener_error *error);
evener_status evener_cluster_add_device(evener_cluster *cluster, size_t host, const char *model,
                                        const evener_run_rank *rank, evener_error *error);

static inline const evener_kind *evener_kind_of(const evener_cluster *cluster, size_t device)
{
    return &cluster->kinds[cluster->devices[device].kind];
}

static inline const evener_cluster_host *evener_host_of(const evener_cluster *cluster, size_t device)
{
    return &cluster->hosts[cluster->nodes[cluster->devices[device].node].host];
}

/* Of the kinds of its devices, in order. */
uint64_t evener_node_hash(const evener_cluster *cluster, const evener_cluster_node *node);

/* The value that the models agree on, or NULL if none has the fact. */
evener_status evener_cluster_fact(const evener_cluster *cluster, const char *key, const char **value,
                                  evener_error *error);

/* A kind's hardware, or else its file's name. */
const char *evener_kind_name(const evener_kind *kind);

#endif
