/* evener COMMAND: finds the subcommand and hands it the rest of the command line. */
#include <string.h>

#include "common/program.h"
#include "evener/commands.h"

static const struct command {
    const char *name, *summary; /* those without a summary are started by the others */
    int (*main)(int argc, char **argv);
} commands[] = {
    {"devices", "Show the cores and GPUs, and the library that each would use", devices_main},
    {"init", "Write rankfile, machinefile and appfile_fpm for this host or job", init_main},
    {"launch", "Start an appfile with the installed launcher", launch_main},
    {"run", "Measure, partition and multiply in one", run_main},
    {"multiply", "Multiply two matrices in .npy or Matrix Market files", multiply_main},
    {"plot", "Draw speed curves, a layout or a timeline as SVG", plot_main},
    {"exec", "Run a program with the drop-in BLAS", exec_main},
    {"script", "Write a job script for Slurm or Grid Engine", script_main},
    {"probe", NULL, probe_main},
    {"rank", NULL, rank_main},
};

enum { COMMANDS = sizeof commands / sizeof *commands };

static void take(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP | ARGP_HELP_EXIT_ERR);
}

int main(int argc, char **argv)
{
    program_option options[COMMANDS + 3] = {{.doc = "Commands:"}};
    const program_command command = {"evener",
                                     options,
                                     "Balances work over the CPUs and GPUs of a machine or a cluster."
                                     "\v`evener COMMAND --help' describes a command.",
                                     "COMMAND [ARGUMENT...]",
                                     take,
                                     .flags = ARGP_IN_ORDER};

    for (size_t i = 0; i < COMMANDS; i++)
        options[i + 1] =
            (program_option){.name = commands[i].name,
                             .flags = OPTION_DOC | OPTION_NO_USAGE | (commands[i].summary ? 0 : OPTION_HIDDEN),
                             .doc = commands[i].summary};
    options[COMMANDS + 1] = (program_option){.doc = "Options:", .group = -1};
    char **words = program_parse(&command, argc, argv);
    for (size_t i = 0; i < COMMANDS; i++)
        if (strcmp(*words, commands[i].name) == 0)
            return commands[i].main((int)(argv + argc - words), words);
    program_usage("there is no command '%s'", *words);
}
