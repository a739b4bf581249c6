/* The builder's job on a cluster, and the files that start it. */
#ifndef EVENER_TOOLS_SETUP_H
#define EVENER_TOOLS_SETUP_H

#include "evener/job_hosts.h"
#include "launch/conf.h"
#include "launch/files.h"

typedef struct {
    size_t count;
    evener_launch_rank *ranks; /* they refer to the cluster or the conf_file, and keep its order */
    int64_t element_bytes;
} setup;

/* `library` is as the builder's -l. With `largest` 0, a routine of blocks is measured up to the largest product that
 * its host's memory holds. Free it even after a failure. */
evener_status setup_make(const job_hosts *hosts, const choices *chosen, const char *library, int64_t largest,
                         setup *job, evener_error *error);
/* The same for the processes of a conf_file, whose hosts count as having this one's memory. */
evener_status setup_from_conf(const evener_conf *conf, const choices *chosen, const char *library, int64_t largest,
                              setup *job, evener_error *error);
void setup_free(setup *job);

/* Writes machinefile, appfile_fpm and, if the ranks have core lists, rankfile in `folder`, which is made if need be.
 * Files of the user's own stay, with a warning if they differ; *own_rankfile says whether the rankfile does. */
evener_status setup_write(const setup *job, const char *folder, bool *own_rankfile, evener_error *error);

#endif
