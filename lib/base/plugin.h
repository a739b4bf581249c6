/* Finding Evener's own programs and modules, relative to this library, and loading plug-ins. */
#ifndef EVENER_BASE_PLUGIN_H
#define EVENER_BASE_PLUGIN_H

#include <limits.h>
#include <stdbool.h>

#include <evener/routine.h>

#include "base/gsl.h"

/* `folder` is where the file lies in a build tree, such as "tools" or "routines/mxm". The paths are absolute. */
evener_status evener_program_path(const char *folder, const char *name, char path[PATH_MAX], evener_error *error);
evener_status evener_module_path(const char *folder, const char *name, char path[PATH_MAX], evener_error *error);
evener_status evener_library_path(const char *name, char path[PATH_MAX], evener_error *error);

/* Gives the table `symbol`, which starts with an ABI number, of the shared library at `path`. It stays loaded. */
evener_status evener_plugin_load(const char *path, const char *symbol, unsigned abi, const void **table,
                                 evener_error *error);

evener_status evener_gsl_load(const evener_gsl **gsl, evener_error *error);

bool evener_routine_is_shipped(const char *name);
/* `library` is a path, or the name of a routine that ships with Evener: mxm or jacobi. */
evener_status evener_routine_load(const char *library, const evener_routine **routine, evener_error *error);

/* A table of ABI 1 ends before that entry. */
static inline bool evener_routine_is_gemm(const evener_routine *routine)
{
    return routine->abi >= 2 && routine->is_gemm;
}

#endif
