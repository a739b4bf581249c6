/* What a batch scheduler has granted this job, read from the environment. */
#ifndef EVENER_PLATFORM_ALLOCATION_H
#define EVENER_PLATFORM_ALLOCATION_H

#include "platform/hosts.h"

typedef enum { EVENER_NO_SCHEDULER, EVENER_SLURM, EVENER_GRID_ENGINE, EVENER_PBS } evener_scheduler;

/* The scheduler whose job this process is part of. */
evener_scheduler evener_scheduler_here(void);
/* Whether a scheduler says what the job has. A login to a host of a Slurm job gets only the job's number. */
bool evener_allocation_is_described(void);

/* The job's hosts, with their CPUs as slots. Outside a job it is the whole of this host. */
evener_status evener_allocation_read(evener_hosts *hosts, evener_error *error);

#endif
