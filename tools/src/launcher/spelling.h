/* What the dialects share. */
#ifndef EVENER_TOOLS_SPELLING_H
#define EVENER_TOOLS_SPELLING_H

#include <limits.h>

#include "launch/rank_list.h"
#include "launcher/dialects.h"

#define GPUS_VARIABLE "CUDA_VISIBLE_DEVICES"

typedef struct {
    const launch_job *job;
    char **arguments;           /* the job's, unless the launcher appends them */
    evener_rank_list rank_list; /* not for Open MPI */
    char evener[PATH_MAX];
    const char *own_gpus; /* this host's CUDA_VISIBLE_DEVICES, if it has to be kept from the other hosts */
} spelling;

/* Gives the command an empty file in memory. */
evener_status spell_file(launch_command *command, int *file, evener_error *error);
/* The program and its arguments, behind `evener rank` if that has anything to do. `more` holds its options. */
void spell_program(const spelling *s, const evener_app *app, const evener_words *more, evener_words *words);

evener_status spell_open_mpi(const spelling *s, bool five, launch_command *command, evener_error *error);
evener_status spell_hydra(const spelling *s, launch_command *command, evener_error *error);
evener_status spell_srun(const spelling *s, const char *protocol, launch_command *command, evener_error *error);
evener_status spell_multi_prog(const spelling *s, char **text, evener_error *error);

#endif
