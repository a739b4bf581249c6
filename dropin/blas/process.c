/* What the drop-in does as the program loads objects, and as it ends. */
#include <dlfcn.h>
#include <string.h>

#include "../common/account.h"
#include "../common/references.h"
#include "definitions.h"

static void (*next_exit)(int);

__attribute__((destructor)) static void at_exit(void)
{
    account_end();
}

/* Shells and Python's workers end by _exit, which runs no destructor. */
static void exit_at_once(int status)
{
    account_end();
    next_exit(status);
}

static void catch_exit(const object *in, const relocation *entry, const char *name, bool for_calls)
{
    if (for_calls && (strcmp(name, "_exit") == 0 || strcmp(name, "_Exit") == 0))
        object_write(in, in->dlpi_addr + entry->r_offset, (uintptr_t)exit_at_once);
}

void objects_arrived(size_t first)
{
    object next;

    definitions_take_over(first);
    if (account && !next_exit)
        next_exit = (void (*)(int))function_at(dlsym(RTLD_NEXT, "_exit"));
    for (size_t place = first; next_exit && object_numbered(place, &next); place++)
        object_visit(&next, catch_exit);
}
