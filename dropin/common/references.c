/* Tells the callers apart. The dynamic linker binds them all to one exported function, and a return address does not
 * say who made a tail call. So as each object is loaded, its references to our names are pointed at stubs of their own.
 */
#include "references.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "stubs.h"

/* The linker gathers what OWN_LIST lists. */
extern own_symbol *const first_symbol[] __asm__("__start_own_symbols");
extern own_symbol *const end_of_symbols[] __asm__("__stop_own_symbols");

/* Only the library's constructor and the hook below come here, and the dynamic linker runs one of those at a time. */
static size_t references_made;
static unsigned long long objects_seen;
static bool started;
static bool initials[UCHAR_MAX + 1]; /* of our names; most others need no closer look */
static void (*next_hook)(uint64_t mark, uintptr_t caller);

/* Marks a call from the other drop-in's hook, which passes on who called that. */
static const uint64_t passed_on = 0x4576656e65722121;

static own_symbol *symbol_named(const char *name)
{
    for (own_symbol *const *symbol = first_symbol; initials[(unsigned char)*name] && symbol < end_of_symbols; symbol++)
        if (*name == *(*symbol)->name && strcmp(name, (*symbol)->name) == 0)
            return *symbol;
    return NULL;
}

own_reference *reference_at(const object *in, uintptr_t offset)
{
    own_reference *reference = stub_references;

    for (; reference < stub_references + references_made; reference++)
        if (reference->offset == offset && strcmp(reference->path, in->dlpi_name) == 0)
            return reference;
    if (references_made == MOST_REFERENCES || !stub_of(reference) || !(reference->path = strdup(in->dlpi_name)))
        return NULL;
    references_made++;
    reference->offset = offset;
    return reference;
}

/* A lazy reference still points into its object's linkage table, and may never come to us, as under RTLD_DEEPBIND. Its
 * stub goes on to there, and the dynamic linker is made to write what it finds into the stub's target. */
static void redirect(const object *in, const relocation *entry, const char *name, bool for_calls)
{
    own_symbol *symbol = symbol_named(name);
    const uintptr_t slot = in->dlpi_addr + entry->r_offset;

    if (!symbol || slot % sizeof slot != 0 || !object_segment(in, slot))
        return;
    const uintptr_t target = *(const uintptr_t *)slot;
    const bool lazy = for_calls && object_segment(in, target);
    own_reference *reference = lazy || target == (uintptr_t)symbol->entry ? reference_at(in, entry->r_offset) : NULL;
    if (!reference)
        return;

    reference->target = target;
    free((void *)atomic_exchange(&reference->own, NULL));
    free((void *)atomic_exchange(&reference->expected, NULL));
    reference->contested = false;
    reference->defined = false;
    reference->symbol = symbol;
    reference->lazy = lazy;
    reference->global = lazy ? NULL : own_global(symbol);
    const uintptr_t diverted = (uintptr_t)&reference->target - in->dlpi_addr;
    if (object_write(in, slot, stub_of(reference)) && lazy)
        object_write(in, (uintptr_t)&entry->r_offset, diverted);
}

/* New objects stand last. If some have gone again, older ones are visited twice, which changes nothing. */
static void redirect_new_objects(void)
{
    const unsigned long long added = objects_ever() - objects_seen;
    object next;

    if (added == 0)
        return;
    objects_seen += added;
    const size_t count = objects_now(), first = added < count ? count - added : 0;
    for (size_t place = first; object_numbered(place, &next); place++)
        object_visit(&next, redirect);
    objects_arrived(first);
}

/* No sooner than just before this object's constructors: dlopen would run those of its libraries out of turn. */
static void look_ahead(uintptr_t caller)
{
    object loading;

    if (!object_holding(caller, &loading) || !*loading.dlpi_name)
        return;
    for (own_reference *reference = stub_references; reference < stub_references + references_made; reference++)
        if (strcmp(reference->path, loading.dlpi_name) == 0)
            own_expect(reference);
        else
            own_reconsider(reference, loading.dlpi_name);
}

/* Every object calls this function of the profiler, if there is one, before its constructors. By then all that came
 * with it are relocated, and none has joined the global scope. At the program's start it is called even before a
 * sanitizer is ready. */
void on_loading(uint64_t mark, uintptr_t caller) __asm__("__gmon_start__");

__attribute__((no_sanitize("address", "thread", "undefined"))) void on_loading(uint64_t mark, uintptr_t caller)
{
    if (!started)
        return;
    const int programs_errno = errno;
    if (mark != passed_on)
        caller = (uintptr_t)__builtin_return_address(0);
    redirect_new_objects();
    look_ahead(caller);
    errno = programs_errno;
    if (next_hook)
        next_hook(passed_on, caller);
}

/* The next hook is the other drop-in's. */
__attribute__((constructor)) static void start(void)
{
    const int programs_errno = errno;

    if (!(next_hook = (__typeof__(next_hook))function_at(dlsym(RTLD_NEXT, "__gmon_start__"))))
        dlerror();
    for (own_symbol *const *symbol = first_symbol; symbol < end_of_symbols; symbol++) {
        initials[(unsigned char)*(*symbol)->name] = true;
        own_expect_symbol(*symbol);
    }
    redirect_new_objects();
    errno = programs_errno;
    started = true;
}
