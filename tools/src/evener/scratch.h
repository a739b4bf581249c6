/* Folders that are one process's own, so that jobs started from one directory keep apart. */
#ifndef EVENER_TOOLS_SCRATCH_H
#define EVENER_TOOLS_SCRATCH_H

#include <limits.h>

#include <evener/status.h>

/* Makes one in `parent`, which is made if need be, or with NULL in $TMPDIR. The path is absolute. */
evener_status scratch_make(const char *parent, char folder[PATH_MAX], evener_error *error);

#endif
