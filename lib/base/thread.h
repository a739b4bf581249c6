#ifndef EVENER_BASE_THREAD_H
#define EVENER_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* pthread_create, for a thread that takes none of the program's signals. Inline, since the drop-ins link only libc. */
static inline int evener_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    sigset_t all, callers;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    const int refusal = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return refusal;
}

#endif
