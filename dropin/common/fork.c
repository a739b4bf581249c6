#include "fork.h"

#include <pthread.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *_Atomic pending;

void fork_announce(const char *notice)
{
    pending = notice;
}

static void in_parent(void)
{
    pending = NULL;
}

/* Not through stdio, whose locks another thread may have held. */
static void in_child(void)
{
    static char name[] = "evener: ", end[] = "\n";
    char *notice = (char *)pending;

    pending = NULL;
    if (notice)
        (void)!writev(STDERR_FILENO, (struct iovec[]){{name, strlen(name)}, {notice, strlen(notice)}, {end, 1}}, 3);
}

__attribute__((constructor)) static void install(void)
{
    pthread_atfork(NULL, in_parent, in_child);
}
