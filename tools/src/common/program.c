#include "common/program.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"

enum { USAGE = 256 };

/* argp's own options lack -h, and succeed even if nothing could be written. */
static error_t answer(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key == 'V')
        puts(PACKAGE_STRING);
    else if (key == USAGE)
        argp_state_help(state, stdout, ARGP_HELP_USAGE);
    else if (key == 'h' || key == '?')
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
    else
        return ARGP_ERR_UNKNOWN;
    exit(program_finish(EVENER_OK, NULL));
}

static void carry_on(int signal)
{
    (void)signal;
}

void program_parse(const char *name, const struct argp *argp, unsigned flags, int argc, char **argv, void *input)
{
    static const struct argp_option options[] = {{"help", 'h', NULL, 0, "Give this help list", -1},
                                                 {NULL, '?', NULL, OPTION_ALIAS, NULL, 0},
                                                 {"usage", USAGE, NULL, 0, "Give a short usage message", 0},
                                                 {"version", 'V', NULL, 0, "Print program version", 0},
                                                 {0}};
    static const struct argp common = {.options = options, .parser = answer};
    const struct argp both = {.children = (struct argp_child[]){{.argp = argp}, {.argp = &common}, {0}}};

    /* A limit on the size of files is then an error like a full disk. Other programs would inherit SIG_IGN. */
    signal(SIGXFSZ, carry_on);
    argp_err_exit_status = 2;
    argv[0] = program_invocation_short_name = (char *)name;
    if (argp_parse(&both, argc, argv, flags | ARGP_NO_HELP, NULL, input) != 0)
        exit(argp_err_exit_status);
}

void program_require(struct argp_state *state, evener_status status, const evener_error *error)
{
    if (status)
        argp_error(state, "%s", error->message);
}

int64_t program_integer(struct argp_state *state, const char *flag, const char *text, int64_t least, int64_t most)
{
    evener_error error;
    int64_t value = 0;

    program_require(state, evener_parse_integer(flag, text, least, most, &value, &error), &error);
    return value;
}

double program_real(struct argp_state *state, const char *flag, const char *text)
{
    evener_error error;
    double value = 0;

    program_require(state, evener_parse_real(flag, text, &value, &error), &error);
    return value;
}

void program_say(const char *format, ...)
{
    char line[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

evener_status program_write_launch_file(evener_launch_file kind, const char *path, const evener_launch_rank ranks[],
                                        size_t count, bool *differs, evener_error *error)
{
    evener_error warning;
    evener_status status = evener_launch_write(kind, path, ranks, count, &warning, error);

    if ((*differs = *warning.message))
        program_say("warning: %s", warning.message);
    return status;
}

json_t *program_append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

evener_status program_print_json(json_t *object, evener_error *error)
{
    if (!object)
        return evener_no_memory(error);
    json_dumpf(object, stdout, JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(object);
    return EVENER_OK;
}

int program_finish(evener_status status, const evener_error *error)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        program_say("standard output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    if (status)
        program_say("%s", error->message);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
