/* A job in the words of each launcher. */
#ifndef EVENER_TOOLS_DIALECTS_H
#define EVENER_TOOLS_DIALECTS_H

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

#endif
