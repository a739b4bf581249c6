/* Job scripts for sbatch and qsub, and the file of srun --multi-prog. */
#ifndef EVENER_LAUNCH_SCRIPT_H
#define EVENER_LAUNCH_SCRIPT_H

#include <stdint.h>

#include "base/words.h"
#include "platform/allocation.h"

/* A site's names. Each text may be NULL. */
typedef struct {
    evener_scheduler scheduler; /* Slurm or Grid Engine */
    const char *account, *queue, *parallel_environment, *gpu_resource, *memory_resource;
    evener_words directives; /* further options of sbatch or qsub */
    evener_words preamble;   /* lines of shell, written as they are */
} evener_site;

typedef struct {
    int64_t nodes, seconds;
    int64_t cores, gpus, bytes; /* on each node */
} evener_needs;

/* Each gives a text that the caller frees, even after a failure, and refuses what its reader would misread. */
evener_status evener_job_script(const evener_site *site, const evener_needs *needs, const evener_words *command,
                                char **text, evener_error *error);
/* commands[i] is that of rank i. Ranks with the same command share a line. */
evener_status evener_multi_prog(const evener_words commands[], size_t count, char **text, evener_error *error);

#endif
