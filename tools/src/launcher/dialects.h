/* A job in the words of each launcher. */
#ifndef EVENER_LAUNCHER_DIALECTS_H
#define EVENER_LAUNCHER_DIALECTS_H

#include <limits.h>

#include "launch/rank_list.h"
#include "launcher/launcher.h"

typedef struct {
    evener_words words, unset; /* the latter names variables that the launcher must not see */
    int files[2], file_count;  /* descriptors that the launcher reads; they are no files on any disk */
    long patience;             /* as for watchdog_start */
    bool is_local;             /* as for a child_process */
} launch_command;

/* Completes a command that holds the launcher's name. */
evener_status dialect_format(const launcher *how, const launch_job *job, launch_command *command, evener_error *error);

/* The file of srun --multi-prog for a job, and its number of ranks. Free *text even after a failure. */
evener_status dialect_multi_prog(const launch_job *job, char **text, size_t *count, evener_error *error);

/* What the dialects share. */

#define GPUS_VARIABLE "CUDA_VISIBLE_DEVICES"

typedef struct {
    const launch_job *job;
    char **arguments;           /* the job's, unless the launcher appends them */
    evener_rank_list rank_list; /* not for Open MPI */
    char evener[PATH_MAX];
    const char *own_gpus; /* this host's CUDA_VISIBLE_DEVICES, if it has to be kept from the other hosts */
} job_to_format;

/* Gives the command an empty file in memory. */
evener_status format_file(launch_command *command, int *file, evener_error *error);
/* The program and its arguments, behind `evener rank` if that has anything to do. `more` holds its options. */
void format_program(const job_to_format *s, const evener_app *app, const evener_words *more, evener_words *words);

evener_status format_open_mpi(const job_to_format *s, bool five, launch_command *command, evener_error *error);
evener_status format_hydra(const job_to_format *s, launch_command *command, evener_error *error);
evener_status format_srun(const job_to_format *s, const char *protocol, launch_command *command, evener_error *error);
evener_status format_multi_prog(const job_to_format *s, char **text, evener_error *error);

#endif
