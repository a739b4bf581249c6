/* The hosts of a job, each as it is seen by a process that the launcher starts on it. */
#ifndef EVENER_TOOLS_JOB_HOSTS_H
#define EVENER_TOOLS_JOB_HOSTS_H

#include "evener/node.h"
#include "launcher/launcher.h"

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

#endif
