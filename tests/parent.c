/* An MPI program whose rank 0 runs its arguments as a command. With none, it prints its level of thread support. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/mpi_program.h"

int main(int argc, char **argv)
{
    static evener_job job;
    evener_error error = {"the command failed"};
    int level, result = 0;
    pid_t child;

    mpi_program_start(&job);
    MPI_Query_thread(&level);
    if (job.rank == 0 && argc == 1)
        puts(level == MPI_THREAD_MULTIPLE ? "multiple" : "funneled");
    else if (job.rank == 0 &&
             (posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) != 0 || waitpid(child, &result, 0) < 0))
        result = 1;
    return mpi_program_finish(&job, result ? EVENER_BAD_INPUT : EVENER_OK, &error);
}
