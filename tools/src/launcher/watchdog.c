/* After a cut link the ranks end themselves, but an mpirun of Open MPI on a host with none of them waits for its daemon
 * until TCP gives up. Keepalives do not shorten that once mpirun has sent the order to end: TCP then repeats the order.
 */
#include "launcher/child.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/number.h"
#include "common/mpirun.h"
#include "common/program.h"

static bool owns_socket(pid_t process, const char *inode)
{
    const evener_label wanted = evener_format("socket:[%s]", inode);
    DIR *descriptors = opendir(evener_format("/proc/%d/fd", process).text);
    bool owns = false;

    if (!descriptors)
        return false;
    for (const struct dirent *file; !owns && (file = readdir(descriptors));) {
        char target[sizeof wanted] = "";
        owns =
            readlinkat(dirfd(descriptors), file->d_name, target, sizeof target - 1) > 0 && !strcmp(target, wanted.text);
    }
    closedir(descriptors);
    return owns;
}

/* The inode of a connection of the process whose repeated data or probes have no answer: `suspect` if that is still
 * one, and 0 if there is none. */
static long find_unanswered(pid_t process, long suspect)
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    long found = 0;

    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        FILE *table = fopen(tables[i], "re");
        char line[256], repeats[24], probes[24], inode[24];
        while (table && fgets(line, sizeof line, table))
            if (sscanf(line, "%*s %*s %*s %*s %*s %*s %23s %*s %23s %23s", repeats, probes, inode) == 3 &&
                (strtol(repeats, NULL, 16) > 0 || strtol(probes, NULL, 10) > 0) && (!found || found != suspect) &&
                owns_socket(process, inode))
                found = strtol(inode, NULL, 10);
        if (table)
            fclose(table);
    }
    return found;
}

void watchdog_start(long seconds, atomic_long *unanswered)
{
    const pid_t mpirun = getpid();

    if (!seconds || fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (long suspect = 0, silence = 0; getppid() == mpirun; sleep(1)) {
        const long found = find_unanswered(mpirun, suspect);
        const long before = silence;
        silence = found && found == suspect ? silence + 1 : 0;
        /* It is cleared a second late, since mpirun closes its connections just before it ends. */
        if (unanswered)
            *unanswered = silence ? silence : before;
        suspect = found;
        if (silence >= seconds) {
            program_say("ending mpirun, which has had no answer from a host for %ld s", seconds);
            launcher_end(mpirun);
            break;
        }
    }
    _exit(0);
}
