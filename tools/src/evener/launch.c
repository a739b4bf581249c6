/* evener launch: the launcher on the user's files, as they are. */
#include <stdlib.h>

#include "common/program.h"
#include "evener/commands.h"
#include "launcher/launcher.h"
#include "platform/allocation.h"

int launch_main(int argc, char **argv)
{
    launcher launch = {0};
    const char *appfile = NULL, *rankfile = NULL;
    const program_option options[] = {
        {"app", 0, "FILE", "The appfile: a line for each group of ranks", .text = &appfile},
        {"rf", 0, "FILE", "The rankfile: each rank's host and cores", .text = &rankfile},
        {"rankfile", .flags = OPTION_ALIAS},
        {"mpirun", 0, "PROGRAM", "The launcher (default: " MPIRUN_PROGRAM ", or in a Slurm job srun)",
         .text = &launch.mpirun},
        {0}};
    const program_command command = {
        "evener launch", options,
        "Starts an appfile under Open MPI 4 or 5, MPICH or srun, after expanding $NAME and ~ and dropping comments."
        "\vOptions take one dash or two, as mpirun's do:\n  evener launch -rf rankfile -app appfile_fpm",
        "[-- LAUNCHER-OPTION...]", .flags = ARGP_LONG_ONLY};
    launch_job job = {.options = program_parse(&command, argc, argv)};
    evener_error error;

    if (*job.options && **job.options != '-')
        program_usage("'%s' is no option of a launcher; name an appfile with -app", *job.options);
    if (!appfile)
        program_usage("name an appfile with -app FILE");
    /* On a host that is shared, the cores that ranks would choose for themselves may be another job's. */
    if (rankfile && evener_scheduler_here())
        setenv("EVENER_BIND", "keep", 0);

    /* This process becomes the launcher, so signals and the exit status need no passing on. */
    evener_status status = launch_job_read(appfile, rankfile, &job, &error);
    if (!status)
        status = launcher_run(&launch, &job, NULL, &error);
    launch_job_free(&job);
    return program_finish(status, &error);
}
