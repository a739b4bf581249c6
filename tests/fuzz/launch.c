/* Host lists, conf_files, rankfiles and appfiles: read, and compared with a job as a user's file is. */
#include <stdlib.h>
#include <string.h>

#include "input.h"
#include "launch/conf.h"
#include "launch/files.h"
#include "platform/allocation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const evener_launch_rank rank = {"localhost", "0-1", {3, (char *[]){"/bin/x", "-k8", "-g0", NULL}, false}};
    const char *path = input_file(data, size);
    evener_error error;

    setenv("HWLOC_SYNTHETIC", "pack:2 core:2 pu:1", 0);
    for (evener_launch_file kind = EVENER_APPFILE; kind <= EVENER_RANKFILE; kind++)
        evener_launch_compare(kind, path, &rank, 1, &error);

    evener_conf conf;
    evener_conf_read(path, &conf, &error);
    evener_conf_free(&conf);

    /* Slurm's two lists, with a space between them. */
    char lists[64], *counts = lists, *text = strndup((const char *)data, size);
    snprintf(lists, sizeof lists, "%.*s", (int)size, text ? text : "");
    free(text);
    setenv("SLURM_JOB_ID", "1", 1);
    setenv("SLURM_JOB_NODELIST", strsep(&counts, " "), 1);
    setenv("SLURM_JOB_CPUS_PER_NODE", counts ? counts : "1", 1);
    evener_hosts hosts;
    evener_allocation_read(&hosts, &error);
    evener_hosts_free(&hosts);
    return 0;
}
