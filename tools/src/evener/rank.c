/* evener rank: what a launcher cannot do for one rank, done on its host before it becomes the program. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "common/program.h"
#include "evener/commands.h"
#include "platform/binding.h"
#include "platform/hosts.h"

int rank_main(int argc, char **argv)
{
    const char *core_list = NULL, *folder = NULL, *home = NULL, *home_gpus = NULL;
    static evener_words variables; /* they become part of the environment */
    const program_option options[] = {
        {"slot", 0, "CORES", "Bind to these cores, named as in a rankfile", .text = &core_list},
        {"folder", 0, "DIR", "Run there", .text = &folder},
        {"set", 0, "NAME=VALUE", "Set a variable", .texts = &variables},
        {"home", 0, "HOST", "The host that --home-gpus is for", .text = &home},
        {"home-gpus", 0, "LIST", "CUDA_VISIBLE_DEVICES on that host, unless it is set", .text = &home_gpus},
        {0}};
    const program_command command = {"evener rank", options,
                                     "Prepares one rank of a job. `evener launch' puts it before a program.",
                                     .arguments = "-- PROGRAM [ARGUMENT...]"};
    char **program = program_parse(&command, argc, argv);
    evener_error error;

    if (!*program)
        program_usage("name a program");
    for (size_t i = 0; i < variables.count; i++)
        putenv(variables.items[i]);
    if (home && home_gpus && evener_same_host(home, "localhost"))
        setenv("CUDA_VISIBLE_DEVICES", home_gpus, 0);

    evener_status status = core_list ? evener_bind_core_list(core_list, &error) : EVENER_OK;
    if (!status && folder && chdir(folder) != 0)
        status = evener_file_error(&error, folder);
    if (!status) {
        execvp(program[0], program);
        status = evener_file_error(&error, program[0]);
    }
    evener_describe(&error, "%s: %s", evener_this_host().text, error.message);
    return program_finish(status, &error);
}
