/* How every Evener program under mpirun starts and ends. */
#ifndef EVENER_TOOLS_MPI_PROGRAM_H
#define EVENER_TOOLS_MPI_PROGRAM_H

#include "mpi/job.h"

/* Starts MPI, opens the job, and watches its hosts as EVENER_TIMEOUT says. If that fails, it prints why and exits. The
 * job must stay where it is until the finish. */
void mpi_program_start(evener_job *job);

/* Collective. Prints rank 0's error, if it has one, closes the job and ends MPI. Gives the exit status for main. */
int mpi_program_finish(evener_job *job, evener_status status, const evener_error *error);

/* For a failure that the other ranks cannot be told of in time: prints it, with this rank and host, and ends the job.
 * Any thread may call it. */
_Noreturn void mpi_program_abort(const evener_job *job, const char *why);

/* Before mpi_program_start, calls `parse`, which exits on bad usage. Under a launcher, that ends the job with one
 * message. */
typedef void mpi_program_parser(int argc, char **argv, void *input);
void mpi_program_parse(const char *name, mpi_program_parser *parse, int argc, char **argv, void *input);

#endif
