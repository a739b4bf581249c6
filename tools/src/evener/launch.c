/* evener launch: the launcher on the user's files, as they are. */
#include <stdlib.h>

#include "common/program.h"
#include "evener/commands.h"
#include "launcher/launcher.h"
#include "platform/allocation.h"

enum { RANKFILE = 256, APP, MPIRUN };

typedef struct {
    launcher launch;
    launch_job job;
    const char *appfile, *rankfile;
} arguments;

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;

    switch (key) {
    case RANKFILE:
        given->rankfile = text;
        return 0;
    case APP:
        given->appfile = text;
        return 0;
    case MPIRUN:
        given->launch.mpirun = text;
        return 0;
    case ARGP_KEY_ARGS:
        given->job.options = state->argv + state->next;
        if (given->job.options[0][0] != '-')
            argp_error(state, "'%s' is no option of a launcher; name an appfile with -app", given->job.options[0]);
        return 0;
    case ARGP_KEY_END:
        if (!given->appfile)
            argp_error(state, "name an appfile with -app FILE");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int launch_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"app", APP, "FILE", 0, "The appfile: a line for each group of ranks", 0},
        {"rf", RANKFILE, "FILE", 0, "The rankfile: each rank's host and cores", 0},
        {"rankfile", 0, NULL, OPTION_ALIAS, NULL, 0},
        {"mpirun", MPIRUN, "PROGRAM", 0, "The launcher (default: " MPIRUN_PROGRAM ", or in a Slurm job srun)", 0},
        {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "[-- LAUNCHER-OPTION...]",
        .doc =
            "Starts an appfile under Open MPI 4 or 5, MPICH or srun, after expanding $NAME and ~ and dropping comments."
            "\vOptions take one dash or two, as mpirun's do:\n  evener launch -rf rankfile -app appfile_fpm"};
    arguments given = {0};
    evener_error error;

    program_parse("evener launch", &argp, ARGP_LONG_ONLY, argc, argv, &given);
    /* On a host that is shared, the cores that ranks would choose for themselves may be another job's. */
    if (given.rankfile && evener_scheduler_here())
        setenv("EVENER_BIND", "keep", 0);

    /* This process becomes the launcher, so signals and the exit status need no passing on. */
    evener_status status = launch_job_read(given.appfile, given.rankfile, &given.job, &error);
    if (!status)
        status = launcher_run(&given.launch, &given.job, NULL, &error);
    launch_job_free(&given.job);
    return program_finish(status, &error);
}
