/* Keeping a driver off the program's signals. LLVM, with which many drivers compile, installs handlers for a dozen of
 * them and a stack to run those on. A driver's threads take any signal that their creator had not blocked. */
#include "opencl.h"

#include <link.h>

typedef struct {
    uintptr_t own, handler;
    bool past_own;
} search;

static bool holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    return false;
}

static int visit(struct dl_phdr_info *object, size_t size, void *context)
{
    search *s = context;

    (void)size;
    s->past_own |= holds(object, s->own);
    return s->past_own && holds(object, s->handler);
}

/* Another thread of the program may have set a handler meanwhile. A driver's lies in an object loaded after this one.
 */
static bool is_a_drivers(const struct sigaction *action)
{
    return dl_iterate_phdr(visit, &(search){(uintptr_t)visit, (uintptr_t)action->sa_handler, false});
}

void opencl_save_signals(saved_signals *saved, bool block)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;

    *saved = (saved_signals){0};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &saved->actions[number]);
    sigaltstack(NULL, &saved->stack);
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, block ? &blocked : NULL, &saved->mask);
}

void opencl_restore_signals(const saved_signals *saved)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != saved->actions[number].sa_handler &&
            is_a_drivers(&now))
            sigaction(number, &saved->actions[number], NULL);
    }
    sigaltstack(&saved->stack, NULL);
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
}
