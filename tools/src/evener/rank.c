/* evener rank: what a launcher cannot do for one rank, done on its host before it becomes the program. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "common/program.h"
#include "evener/commands.h"
#include "platform/binding.h"
#include "platform/hosts.h"

enum { SLOT = 256, FOLDER, SET, HOME, HOME_GPUS };

typedef struct {
    const char *core_list, *folder, *home, *home_gpus;
    char **command;
} arguments;

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;

    if (key == SLOT)
        given->core_list = text;
    else if (key == FOLDER)
        given->folder = text;
    else if (key == SET)
        putenv(text);
    else if (key == HOME)
        given->home = text;
    else if (key == HOME_GPUS)
        given->home_gpus = text;
    else if (key == ARGP_KEY_ARGS)
        given->command = state->argv + state->next;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a program");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int rank_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"slot", SLOT, "CORES", 0, "Bind to these cores, named as in a rankfile", 0},
        {"folder", FOLDER, "DIR", 0, "Run there", 0},
        {"set", SET, "NAME=VALUE", 0, "Set a variable", 0},
        {"home", HOME, "HOST", 0, "The host that --home-gpus is for", 0},
        {"home-gpus", HOME_GPUS, "LIST", 0, "CUDA_VISIBLE_DEVICES on that host, unless it is set", 0},
        {0}};
    static const struct argp argp = {.options = options,
                                     .parser = parse,
                                     .args_doc = "-- PROGRAM [ARGUMENT...]",
                                     .doc = "Prepares one rank of a job. `evener launch' puts it before a program."};
    arguments given = {0};
    evener_error error;

    program_parse("evener rank", &argp, 0, argc, argv, &given);
    if (given.home && given.home_gpus && evener_same_host(given.home, "localhost"))
        setenv("CUDA_VISIBLE_DEVICES", given.home_gpus, 0);

    evener_status status = given.core_list ? evener_bind_core_list(given.core_list, &error) : EVENER_OK;
    if (!status && given.folder && chdir(given.folder) != 0)
        status = evener_file_error(&error, given.folder);
    if (!status) {
        execvp(given.command[0], given.command);
        status = evener_file_error(&error, given.command[0]);
    }
    evener_describe(&error, "%s: %s", evener_this_host().text, error.message);
    return program_finish(status, &error);
}
