/* Running other programs, mpirun above all. */
#ifndef EVENER_LAUNCHER_CHILD_H
#define EVENER_LAUNCHER_CHILD_H

#include <stdatomic.h>
#include <stdbool.h>

#include <evener/status.h>

/* From now on a signal that would end this process ends the running child instead, and no further child
 * starts, so that the caller can clean up. Ctrl-Z suspends the child as well. */
void child_catch_signals(void);
bool child_signalled(void);
/* Ends this process by the signal that was caught, if there was one. */
void child_raise_signal(void);

/* Removes variables from the environment. `names` is NULL or ends in NULL. */
void child_unset(char *const names[]);

typedef struct {
    const char *name;   /* for messages */
    const char *folder; /* where it runs; NULL for here */
    char *const *unset; /* variables that it does not inherit, as for child_unset */
    long patience;      /* as for watchdog_start */
    bool is_local;      /* all its work is done by its descendants, so Ctrl-Z need not rely on it to pass signals on */
    enum {
        CHILD_RESULTS,
        CHILD_PROGRESS,
        CHILD_CAPTURED
    } output;   /* its standard output: ours, our errors, or `text` */
    char *text; /* the caller frees it, even after a failure */
} child_process;

/* Runs a command and waits. Its failure is EVENER_BAD_INPUT; it has said why by itself, unless it lost a host. */
evener_status child_run(char *const words[], child_process *child, evener_error *error);

/* For a process that is about to become mpirun: leaves a child that ends it when a peer has not answered it for this
 * many seconds, and that otherwise ends with it. Does nothing for 0. `unanswered` is NULL, or shared memory in which
 * the child keeps the seconds without an answer so far. */
void watchdog_start(long seconds, atomic_long *unanswered);

#endif
