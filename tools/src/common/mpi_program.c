#include "common/mpi_program.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/mpirun.h"
#include "common/program.h"
#include "mpi/watch.h"

enum { ABORT_SECONDS = 3 };
/* A large job, or one on a slow file system, takes long to start. */
enum { START_TIMEOUTS = 15 };

static evener_watch *watch;
static int64_t timeout;
static evener_error usage; /* what is wrong with this rank's command line, if anything */

void mpi_program_abort(const evener_job *job, const char *why)
{
    program_say("rank %d on %s: %s", job->rank, job->host, why);
    /* MPI_Abort may itself wait for the network. */
    signal(SIGALRM, SIG_DFL);
    alarm(ABORT_SECONDS);
    MPI_Abort(job->all, EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}

static void host_is_silent(const evener_job *job, const char *message)
{
    evener_error error;

    evener_describe(&error, "%s; a host or its link is down, or else " TIMEOUT_VARIABLE " is too short", message);
    launcher_end_if_stuck();
    mpi_program_abort(job, error.message);
}

/* Launchers do not all pass the environment on to other hosts, so the variable counts if any rank has it. A watch needs
 * every rank to have been ready for it. */
static evener_status start_watch(const evener_job *job, bool ready, evener_error *error)
{
    int64_t largest[] = {timeout, !ready};

    MPI_Allreduce(MPI_IN_PLACE, largest, 2, MPI_INT64_T, MPI_MAX, job->all);
    timeout = largest[1] ? 0 : largest[0];
    evener_status status = evener_watch_start(job, (double)timeout_or_usual(timeout), host_is_silent, &watch, error);
    return status ? evener_fail(error, status, "%s; set " TIMEOUT_VARIABLE "=0 to do without", error->message)
                  : EVENER_OK;
}

/* argp reports a bad command line by exiting, so a child tries it first. */
static void try_parsing(mpi_program_parser *parse, int argc, char **argv, void *input)
{
    FILE *said = tmpfile();
    const pid_t child = said ? fork() : -1;
    int status = 0;

    if (child == 0) {
        dup2(fileno(said), STDOUT_FILENO);
        dup2(fileno(said), STDERR_FILENO);
        parse(argc, argv, input);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0 && waitpid(child, &status, 0) == child && status != 0) {
        rewind(said);
        if (fscanf(said, "%*[^:]: %1023[^\n]", usage.message) != 1)
            evener_describe(&usage, "bad command line; try --help");
    }
    if (said)
        fclose(said);
}

void mpi_program_parse(const char *name, mpi_program_parser *parse, int argc, char **argv, void *input)
{
    if (launcher_rank())
        try_parsing(parse, argc, argv, input);
    if (*usage.message) {
        evener_job job;
        program_invocation_short_name = (char *)name;
        mpi_program_start(&job);
    }
    parse(argc, argv, input);
}

void mpi_program_start(evener_job *job)
{
    evener_error error = usage;
    evener_status status = *usage.message ? EVENER_BAD_INPUT : launcher_timeout(&timeout, &error);
    /* Only the watch calls MPI from a second thread, and Open MPI may give up UCX to allow that. */
    const bool watched = timeout != 0 && launcher_spans_hosts();
    int level;

    launcher_guard("start", START_TIMEOUTS * (double)timeout_or_usual(status ? -1 : timeout));
    MPI_Init_thread(NULL, NULL, watched ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &level);
    evener_job_open(MPI_COMM_WORLD, job);
    if (!(status = evener_agree(job->all, status, &error)))
        status = start_watch(job, watched, &error);
    launcher_unguard();
    if (status)
        exit(mpi_program_finish(job, status, &error));
}

int mpi_program_finish(evener_job *job, evener_status status, const evener_error *error)
{
    evener_error unused = {0};
    bool failed = job->rank ? status != EVENER_OK : program_finish(status, error) != EXIT_SUCCESS;

    failed = evener_agree(job->all, failed ? EVENER_BAD_INPUT : EVENER_OK, &unused) != EVENER_OK;
    launcher_guard("end", job->host_count > 1 ? START_TIMEOUTS * (double)timeout_or_usual(timeout) : 0);
    evener_watch_stop(watch);
    evener_job_close(job);
    MPI_Finalize();
    launcher_unguard();
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
