#include "launcher/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "common/program.h"

static const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
static volatile sig_atomic_t running, running_local, caught;

/* A second signal makes mpirun quit without cleaning up, so it gets one only from a user who insists. */
static void pass_on(int number)
{
    if (running && (!caught || number == SIGINT))
        kill(running, SIGTERM);
    caught = number;
}

static void catch_signal(int number, void (*handler)(int), int flags)
{
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART | flags};

    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

/* Signals the child and its ranks. A daemon between them runs on, to end the ranks if the child is killed meanwhile. */
static void signal_tree(long process, int number)
{
    char child[24];
    bool is_leaf = true;

    if (process == running)
        kill(running, number);
    FILE *children = fopen(evener_format("/proc/%ld/task/%ld/children", process, process).text, "re");
    if (!children)
        return;
    for (; fscanf(children, "%23s", child) == 1; is_leaf = false)
        signal_tree(strtol(child, NULL, 10), number);
    fclose(children);
    if (is_leaf)
        kill((pid_t)process, number);
}

/* While a child is running this process only waits, so a handler may use stdio. */
static void suspend(int number)
{
    const int saved = errno;

    if (running && running_local)
        signal_tree(running, SIGSTOP);
    else if (running)
        kill(running, number);
    /* Given the two at once, mpirun would pass SIGCONT on first. */
    poll(NULL, 0, 200);
    signal(number, SIG_DFL);
    raise(number);
    catch_signal(number, suspend, SA_NODEFER);
    if (running && running_local)
        signal_tree(running, SIGCONT);
    else if (running)
        kill(running, SIGCONT);
    errno = saved;
}

void child_catch_signals(void)
{
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        catch_signal(endings[i], pass_on, 0);
    catch_signal(SIGTSTP, suspend, SA_NODEFER);
}

bool child_signalled(void)
{
    return caught;
}

void child_raise_signal(void)
{
    if (caught) {
        signal(caught, SIG_DFL);
        raise(caught);
    }
}

void child_unset(char *const names[])
{
    for (; names && *names; names++)
        unsetenv(*names);
}

_Noreturn static void become(char *const words[], const child_process *child, int output, atomic_long *unanswered)
{
    const char *folder = child->folder;

    child_unset(child->unset);
    /* Signals reach the child through pass_on alone, and it ends even if this program is killed outright. */
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    watchdog_start(child->patience, unanswered);
    /* mpirun would swallow our standard input, which may be the rest of a script. */
    if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 && (!folder || chdir(folder) == 0) &&
        dup2(output, STDOUT_FILENO) >= 0)
        execvp(words[0], words);
    program_say("cannot run %s: %s", words[0], strerror(errno));
    _exit(127);
}

static evener_status run_to(char *const words[], const child_process *child, int output, evener_error *error)
{
    atomic_long *unanswered = mmap(NULL, sizeof *unanswered, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int result = 0;

    if (unanswered == MAP_FAILED)
        return evener_no_memory(error);
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no child could be waited for */
    pid_t pid = fork();
    if (pid == 0)
        become(words, child, output, unanswered);
    if (pid > 0) {
        running_local = child->is_local;
        running = pid;
        if (caught)
            kill(pid, SIGKILL);
        pid = waitpid(pid, &result, 0);
        running = 0;
    }
    const long silence = *unanswered;
    munmap(unanswered, sizeof *unanswered);
    if (pid < 0)
        return evener_file_error(error, child->name);
    if (caught)
        return evener_fail(error, EVENER_SYSTEM, "%s", strsignal(caught));
    /* An mpirun that is made to stop waiting for a host can die of any signal. */
    if (result && silence && (WIFSIGNALED(result) || silence >= child->patience))
        return evener_fail(error, EVENER_SYSTEM, "%s: a host or its link is down; mpirun had no answer from it",
                           child->name);
    if (WIFSIGNALED(result))
        return evener_fail(error, EVENER_BAD_INPUT, "%s: %s", child->name, strsignal(WTERMSIG(result)));
    return result ? evener_fail(error, EVENER_BAD_INPUT, "%s failed", child->name) : EVENER_OK;
}

evener_status child_run(char *const words[], child_process *child, evener_error *error)
{
    if (child->output == CHILD_PROGRESS)
        return run_to(words, child, STDERR_FILENO, error);

    int output = memfd_create("output", MFD_CLOEXEC);
    if (output < 0)
        return evener_file_error(error, child->name);

    evener_status status = run_to(words, child, output, error);
    off_t length = lseek(output, 0, SEEK_END);
    if (length < 0 || !(child->text = calloc((size_t)length + 1, 1)) ||
        pread(output, child->text, (size_t)length, 0) != length)
        status = evener_file_error(error, child->name);
    close(output);
    /* By way of this process, since mpirun does not tell if it cannot write. */
    if (child->output == CHILD_RESULTS && child->text) {
        fputs(child->text, stdout);
        free(child->text);
        child->text = NULL;
    }
    return status;
}
