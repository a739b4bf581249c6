/* Starting a job under Open MPI 4 or 5, MPICH's Hydra or Slurm's srun. */
#ifndef EVENER_LAUNCHER_LAUNCHER_H
#define EVENER_LAUNCHER_LAUNCHER_H

#include <stdbool.h>

#include "launch/read.h"
#include "launcher/child.h"

/* Starts zeroed. */
typedef struct {
    const char *mpirun; /* the user's choice, which rules out srun; NULL for that of this build's MPI */
    enum { NOT_FOUND_YET, OPEN_MPI_4, OPEN_MPI_5, HYDRA, SRUN } kind;
    const char *protocol; /* srun's --mpi */
} launcher;

typedef struct {
    evener_appfile apps;    /* they go on the command line, since no appfile suits every launcher */
    evener_rankfile places; /* may be empty */
    bool unbound;           /* a rank may use every core that the job has on its host */
    char **options;         /* more for the launcher, ending in NULL; may be NULL */
    char **arguments;       /* more for every program, likewise */
} launch_job;

/* `rankfile` may be NULL. Free the job even after a failure. */
evener_status launch_job_read(const char *appfile, const char *rankfile, launch_job *job, evener_error *error);
/* Adds a rank, which takes over the command. Either all ranks have a core list, or it is NULL for all. */
evener_status launch_job_add(launch_job *job, const char *host, const char *core_list, evener_words *command,
                             evener_error *error);
void launch_job_free(launch_job *job);

/* In a build without MPI, fails and says that `what` needs it. */
evener_status launcher_require_mpi(const char *what, evener_error *error);

/* Runs the job as child_run does. With no child this process becomes the launcher, and returns only on failure. */
evener_status launcher_run(launcher *how, const launch_job *job, child_process *child, evener_error *error);

/* Whether the launcher that set this variable started this very command, perhaps behind a wrapper such as time. */
bool ancestry_is_rank(const char *variable);

#endif
