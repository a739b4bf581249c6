#include "evener/reporter.h"

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../../dropin/common/rank.h"
#include "base/clock.h"
#include "base/file.h"
#include "common/program.h"
#include "evener/summary.h"

/* While the program runs, rewriting the file takes at most this part of the time. */
static const double affordable_writing = 0.01;

static counters *account;
static bool printing;
static char file[PATH_MAX];

static void wake(int signal)
{
    (void)signal;
    sem_post(&account->wake);
}

/* A pipe's reader must see its end when the program closes it. Only what the report may go to stays open. */
static void close_files(void)
{
    struct stat wanted = {0}, found;
    DIR *open_files = opendir("/proc/self/fd");

    stat(file, &wanted);
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor != STDERR_FILENO && descriptor != dirfd(open_files) && fstat(descriptor, &found) == 0 &&
            (found.st_dev != wanted.st_dev || found.st_ino != wanted.st_ino))
            close(descriptor);
    }
    if (open_files)
        closedir(open_files);
}

/* In a session of its own, the signals for the program's job do not reach it. */
static void stand_aside(void)
{
    sigset_t others;

    setsid();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = wake}, NULL);
    sigfillset(&others);
    sigdelset(&others, SIGUSR1);
    sigprocmask(SIG_SETMASK, &others, NULL);
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
    prctl(PR_SET_NAME, "evener-reporter");
    close_files();
    setvbuf(stderr, NULL, _IOFBF, 0); /* so that a shell's prompt does not part the lines */
}

static void write_file(bool is_last)
{
    const double start = evener_now();
    evener_error error;

    account->changed = false;
    if (summary_write(account, file, &error) && is_last)
        program_say("the report cannot be written: %s", error.message);
    account->due = start + (evener_now() - start) / affordable_writing;
}

/* It outlives the program, which would otherwise get a SIGCHLD. */
static int report(void *unused)
{
    (void)unused;
    stand_aside();
    for (bool gone = false, finished = false; !gone;) {
        gone = getppid() != account->program;
        const unsigned asked = account->asked;
        const bool is_last = gone || account->ending;
        if (!finished && !account->dismissed) {
            if (*file && (is_last || (account->has_file && account->changed)))
                write_file(is_last);
            if (printing && is_last)
                summary_print(account);
            fflush(stderr);
            account->answered = asked;
            finished = is_last;
            account->closed |= finished;
        }
        if (!gone)
            sem_wait(&account->wake);
    }
    return 0;
}

static evener_status open_account(evener_error *error)
{
    const int segment = shmget(IPC_PRIVATE, sizeof *account, 0600);
    void *memory = shmat(segment, NULL, 0);
    char name[32];

    if ((intptr_t)memory == -1)
        return evener_fail(error, EVENER_SYSTEM, "no shared memory is left for counting calls; see ipcs");
    /* It now lasts only while it is mapped. Linux still lets others attach. */
    shmctl(segment, IPC_RMID, NULL);
    account = memory;
    account->program = getpid();
    sem_init(&account->wake, true, 0);
    snprintf(name, sizeof name, "%d:%d", segment, getpid());
    return setenv(ACCOUNT_VARIABLE, name, 1) == 0 ? EVENER_OK : evener_no_memory(error);
}

/* A regular file is written at once, and again as calls come in. A pipe or a device gets only the last report. */
static evener_status open_file(const char *path, evener_error *error)
{
    const long rank = launched_rank();
    struct stat found = {.st_mode = S_IFREG};

    lstat(path, &found);
    account->has_file = S_ISREG(found.st_mode);
    evener_status status = rank >= 0 && account->has_file ? evener_path(file, error, "%s.%ld", path, rank)
                                                          : evener_path(file, error, "%s", path);
    if (status || (status = evener_output_vet(file, "{", "a report", error)) || !account->has_file)
        return status;
    return summary_write(account, file, error);
}

/* A child that is made with no signal for its end is not one that wait would find. */
evener_status reporter_start(bool prints, const char *path, evener_error *error)
{
    static _Alignas(64) char stack[1 << 20];
    evener_status status = open_account(error);

    printing = prints;
    if (status || (path && (status = open_file(path, error))))
        return status;
    if (clone(report, stack + sizeof stack, 0, NULL) >= 0)
        return EVENER_OK;
    account->closed = true;
    return evener_fail(error, EVENER_SYSTEM, "no process can be started to count calls: %s", strerror(errno));
}

void reporter_dismiss(void)
{
    if (account)
        account->dismissed = true;
}
