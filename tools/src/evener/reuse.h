/* Letting the models of one host stand for another. */
#ifndef EVENER_TOOLS_REUSE_H
#define EVENER_TOOLS_REUSE_H

#include "evener/job_hosts.h"
#include "model/run.h"

/* Gives each host the ranks of that node of a builder run of which it has the most devices: those of the same name,
 * and for a CPU rank as many cores. A host that has none is left out, with a warning. */
evener_status reuse_on_hosts(const char *folder, const job_hosts *hosts, evener_run *to, evener_error *error);

#endif
