/* What every Evener program does alike. */
#ifndef EVENER_TOOLS_PROGRAM_H
#define EVENER_TOOLS_PROGRAM_H

#include <argp.h>
#include <jansson.h>
#include <stdint.h>

#include "launch/files.h"

/* The limit of --repeat, in the programs that multiply and in those that start them. */
enum { MOST_REPEATS = 1000 };

/* An option of a command line, and where its value goes. The first six fields are argp's. */
typedef struct {
    const char *name;
    int key; /* its letter; without one, 0, or a number from 256 by which `take` knows it */
    const char *value, *doc;
    int flags, group;

    bool *is_given;
    const char **text;
    evener_words *texts;      /* one for each time that it is given */
    evener_facts *suboptions; /* likewise */
    double *real;
    int64_t *integer, least, most; /* an option that has no value sets it to 1 */
    const char *what;              /* a number's name in messages, if not the option's own */
} program_option;

typedef struct {
    const char *name;              /* starts every message */
    const program_option *options; /* ends in a row of zeros */
    const char *doc, *arguments;   /* for --help; without the second, arguments are refused */
    /* Hears each of argp's keys, once the option's value is stored. state->input is `input`. May be NULL. */
    void (*take)(int key, char *text, struct argp_state *state);
    void *input;
    const struct argp_child *children;
    void *child_input;
    unsigned flags; /* argp_parse's */
} program_command;

/* Parses the command line, with -h, --help and --version, and returns the arguments that follow the options. On bad
 * usage it prints why and exits with 2, so an MPI program calls it before MPI_Init. */
char **program_parse(const program_command *command, int argc, char **argv);
__attribute__((format(printf, 1, 2))) _Noreturn void program_usage(const char *format, ...);
/* Each ends the program with a usage error unless the argument is good. */
void program_require(evener_status status, const evener_error *error);
int64_t program_integer(const char *flag, const char *text, int64_t least, int64_t most);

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
