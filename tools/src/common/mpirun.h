/* Open MPI's mpirun and its daemons wait for each other even after every rank has gone. Behind a dead link that lasts
 * until TCP gives up, a quarter of an hour later. */
#ifndef EVENER_TOOLS_MPIRUN_H
#define EVENER_TOOLS_MPIRUN_H

#include <stdbool.h>
#include <stdint.h>

#include <evener/status.h>

#define TIMEOUT_VARIABLE "EVENER_TIMEOUT"

/* The seconds for which a host may be silent, by this process's environment; -1 if that gives none or a bad number. */
evener_status launcher_timeout(int64_t *seconds, evener_error *error);

static inline int64_t timeout_or_usual(int64_t seconds)
{
    return seconds < 0 ? 20 : seconds;
}

/* Leaves a shell behind that gives that process, unless it is 0, some seconds to end, and then ends it. */
void launcher_end(long launcher);
/* The same for the one that started this process. Does nothing under any other launcher. */
void launcher_end_if_stuck(void);

/* For the times when MPI starts or ends, and cannot carry heartbeats: unless the second call comes within `seconds`,
 * the process says so and ends, and so does a stuck launcher. With 0 seconds neither does anything. */
void launcher_guard(const char *verb, double seconds);
void launcher_unguard(void);

/* This process's rank by its environment; NULL if no launcher started it. */
const char *launcher_rank(void);
/* Before MPI starts: whether the job may have ranks on other hosts. */
bool launcher_spans_hosts(void);

#endif
