#include "common/mpirun.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/number.h"
#include "common/program.h"
#include "platform/binding.h"
#include "platform/hosts.h"

/* The folder in /proc empties when the process ends, even if another gets its number. At a second SIGTERM Open MPI
 * stops waiting, and still removes its files. */
static char script[] = "exec </dev/null >/dev/null 2>&1; cd /proc/$0 || exit\n"
                       "for signal in 0 0 0 0 TERM TERM 0 KILL; do\n"
                       "    sleep 1 && test -e stat && kill -$signal $0 || exit\n"
                       "done";

void launcher_end(long launcher)
{
    evener_label number = evener_format("%ld", launcher);
    posix_spawnattr_t attributes;

    if (!launcher || posix_spawnattr_init(&attributes) != 0)
        return;
    /* The launcher ends a rank's whole process group. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn(NULL, "/bin/sh", NULL, &attributes, (char *[]){"sh", "-c", script, number.text, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
}

void launcher_end_if_stuck(void)
{
    launcher_end(getenv("OMPI_COMM_WORLD_RANK") ? evener_open_mpi_process() : 0);
}

evener_status launcher_timeout(int64_t *seconds, evener_error *error)
{
    const char *text = getenv(TIMEOUT_VARIABLE);

    *seconds = -1;
    return text && *text ? evener_parse_integer(TIMEOUT_VARIABLE, text, 0, 86400, seconds, error) : EVENER_OK;
}

static struct {
    const char *verb;
    double seconds;
    sem_t done;
    pthread_t thread;
    bool running;
} guard;

/* Slurm's comes last, since it also numbers the daemons of the others. */
const char *launcher_rank(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");

    return rank || (rank = getenv("PMI_RANK")) ? rank : getenv("SLURM_PROCID");
}

bool launcher_spans_hosts(void)
{
    static const char *const sizes[][2] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                                           {"PMI_SIZE", "MPI_LOCALNRANKS"},
                                           {"SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"}};

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const char *all = getenv(sizes[i][0]), *here = getenv(sizes[i][1]);
        if (all && here)
            return strcmp(all, here) != 0;
    }
    return getenv("PMI_RANK") || getenv("PMIX_RANK");
}

static const struct timespec *in_a_second(struct timespec *time)
{
    clock_gettime(CLOCK_REALTIME, time);
    time->tv_sec++;
    return time;
}

static void *stand_guard(void *unused)
{
    const char *given = launcher_rank(), *rank = given ? given : "0";
    /* Rank 0 goes first, so that one rank speaks for all. */
    const long seconds = (long)(guard.seconds * (strcmp(rank, "0") == 0 ? 1 : 1.25));
    struct timespec end;

    /* A second at a time, so that a suspension counts as one. */
    for (long waited = 0; sem_timedwait(&guard.done, in_a_second(&end)) != 0;)
        if (errno == ETIMEDOUT && ++waited >= seconds) {
            program_say("rank %s on %s: MPI did not %s within %ld s; a host or its link is down, or else "
                        "EVENER_TIMEOUT is too short",
                        rank, evener_this_host().text, guard.verb, seconds);
            launcher_end_if_stuck();
            _exit(EXIT_FAILURE);
        }
    return unused;
}

void launcher_guard(const char *verb, double seconds)
{
    guard.verb = verb;
    guard.seconds = seconds;
    guard.running =
        seconds > 0 && sem_init(&guard.done, 0, 0) == 0 && pthread_create(&guard.thread, NULL, stand_guard, NULL) == 0;
}

void launcher_unguard(void)
{
    if (!guard.running)
        return;
    sem_post(&guard.done);
    pthread_join(guard.thread, NULL);
    sem_destroy(&guard.done);
}
