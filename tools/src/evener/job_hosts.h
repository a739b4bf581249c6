/* The hosts of a job, each as it is seen by a process that the launcher starts on it. */
#ifndef EVENER_EVENER_JOB_HOSTS_H
#define EVENER_EVENER_JOB_HOSTS_H

#include <evener/backend.h>

#include "common/choices.h"
#include "device/gpus.h"
#include "launcher/launcher.h"
#include "platform/allocation.h"
#include "platform/memory.h"

/* What a host needs to know of the job. */
typedef struct {
    evener_scheduler scheduler;
    bool several; /* there are other hosts, so this one may lack the chosen GPUs */
    evener_grant grant;
} job_context;

typedef struct {
    int gpu;   /* its number on the host; -1 for the CPU */
    int index; /* among its back end's */
    char backend[32];
    evener_device_info info;
} discovered_device;

typedef struct {
    discovered_device cpu; /* unless no core was chosen */
    int withheld_gpus;     /* visible, but not granted by Slurm */
    evener_error unusable; /* why GPUs were left out; empty if none were */
    size_t gpu_count;
    discovered_device gpus[EVENER_MOST_GPUS];
} discovered_devices;

/* Opens the devices in a process of its own, since that changes the environment that the job would inherit and holds
 * on to GPU memory. The CPU's library is asked for `threads`. */
evener_status discover_devices(const choices *chosen, const job_context *context, int threads,
                               discovered_devices *found, evener_error *error);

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

/* The folder to answer in is still to be appended. */
evener_status probe_command(const choices *chosen, const job_context *context, evener_words *command,
                            evener_error *error);
/* Fails as node_find did there, or because there is no answer. Free found->ranks even then. */
evener_status probe_answer(const char *folder, size_t rank, node *found, evener_error *error);

typedef struct {
    size_t count;
    node *nodes;
    bool remote; /* not just this host, so the job's files need a shared folder */
    launcher launch;
} job_hosts;

/* The machinefile's hosts, else the allocation's, else this one. Other hosts answer through `shared`, a folder that
 * they must all see. Close it even after a failure. */
evener_status job_hosts_open(const choices *chosen, const char *shared, job_hosts *hosts, evener_error *error);
void job_hosts_close(job_hosts *hosts);
/* Whether the scheduler has granted this host and no other. */
bool job_is_on_this_host(void);

#endif
