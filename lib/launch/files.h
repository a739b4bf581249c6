/* Writing rankfiles, appfiles and machinefiles without losing a user's own. */
#ifndef EVENER_LAUNCH_FILES_H
#define EVENER_LAUNCH_FILES_H

#include "base/words.h"

typedef enum { EVENER_APPFILE, EVENER_MACHINEFILE, EVENER_RANKFILE } evener_launch_file;

typedef struct {
    const char *host, *core_list;
    evener_words command;
} evener_launch_rank;

/* What a rankfile calls a host. Open MPI reads a name of digits as a number, so this host is then localhost. */
const char *evener_rankfile_host(const char *name);

/* Writes `path` unless that holds a file which the user wrote or edited. Then the file stays, and `warning` says how it
 * differs from these ranks in what it launches; the warning is empty in every other case. A hidden copy beside the
 * file, .NAME.generated, tells ours from the user's, since Open MPI 5 takes no comments. */
evener_status evener_launch_write(evener_launch_file kind, const char *path, const evener_launch_rank ranks[],
                                  size_t count, evener_error *warning, evener_error *error);

/* Fails with the first way in which the file launches another job, or with the reason why it cannot be read. */
evener_status evener_launch_compare(evener_launch_file kind, const char *path, const evener_launch_rank ranks[],
                                    size_t count, evener_error *difference);

#endif
