/* Paths, and files that appear whole or not at all. */
#ifndef EVENER_BASE_FILE_H
#define EVENER_BASE_FILE_H

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include <evener/status.h>

/* For a system call on `path` that has just failed. */
#define evener_file_error(error, path) evener_fail((error), EVENER_SYSTEM, "%s: %s", (path), strerror(errno))

/* Formats a path, and refuses one that is too long. */
__attribute__((format(printf, 3, 4))) evener_status evener_path(char path[PATH_MAX], evener_error *error,
                                                                const char *format, ...);

/* Makes a folder and those above it, unless they exist. */
evener_status evener_make_folders(const char *folder, evener_error *error);
/* Makes a folder that is this process's own, in `parent`, which is made if need be, or with NULL in $TMPDIR. The path
 * is absolute. */
evener_status evener_make_scratch(const char *parent, char folder[PATH_MAX], evener_error *error);
/* With all that is in it, as far as it can. Follows no link. */
void evener_remove_folder(const char *folder);

/* Takes the file's lock, or says that another process has it. Some cluster file systems have no locks, and there nobody
 * does. */
bool evener_locked_by_another(int descriptor);

typedef struct {
    FILE *stream;
    char path[PATH_MAX], draft[PATH_MAX];
    bool blocking; /* SIGXFSZ, which the thread did not block before */
} evener_output;

/* Write to output->stream without checking, then commit: that reports any failure and leaves the old file alone.
 * A link is followed, and a device or pipe is written in place. The thread that opens also commits or discards. */
evener_status evener_output_open(evener_output *output, const char *path, evener_error *error);
/* Discards the output instead if `status`, that of the writing, is a failure. */
evener_status evener_output_commit(evener_output *output, evener_status status, evener_error *error);
void evener_output_discard(evener_output *output);

/* Before the work: refuses a path that cannot be written, or that holds a file of another `kind`, which is one with
 * another `beginning` (under 32 bytes). */
evener_status evener_output_vet(const char *path, const char *beginning, const char *kind, evener_error *error);

#endif
