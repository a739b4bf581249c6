/* What every Evener program does alike. */
#ifndef EVENER_TOOLS_PROGRAM_H
#define EVENER_TOOLS_PROGRAM_H

#include <argp.h>
#include <jansson.h>
#include <stdint.h>

#include "launch/files.h"

/* The limit of --repeat, in the programs that multiply and in those that start them. */
enum { MOST_REPEATS = 1000 };

/* Parses the command line, with -h, --help and --version. On bad usage it prints why and exits with 2, so an MPI
 * program calls it before MPI_Init. `name` starts every message. */
void program_parse(const char *name, const struct argp *argp, unsigned flags, int argc, char **argv, void *input);

/* For an argp parser: each ends the program with a usage error unless the argument is good. */
void program_require(struct argp_state *state, evener_status status, const evener_error *error);
int64_t program_integer(struct argp_state *state, const char *flag, const char *text, int64_t least, int64_t most);
double program_real(struct argp_state *state, const char *flag, const char *text);

/* One line on standard error, after the program's name. */
__attribute__((format(printf, 1, 2))) void program_say(const char *format, ...);

/* evener_launch_write. If it keeps a file of the user's that differs, this warns and sets *differs. */
evener_status program_write_launch_file(evener_launch_file kind, const char *path, const evener_launch_rank ranks[],
                                        size_t count, bool *differs, evener_error *error);

/* Takes over both, and gives the list back. NULL, for either or as the result, stands for a failed allocation. */
json_t *program_append(json_t *list, json_t *item);
/* Prints `object` on standard output and releases it. NULL stands for a failed allocation. */
evener_status program_print_json(json_t *object, evener_error *error);

/* The exit status for main. Prints the error, if there is one; results that could not be written are one too. */
int program_finish(evener_status status, const evener_error *error);

#endif
