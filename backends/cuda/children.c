/* A forked child shares its parent's queues to the card. At its exit(), NVIDIA's libraries would unload their kernels
 * through those, and the parent's next launch would fail. They cannot once the driver has shut down, which it does
 * first in a program that was linked with them. Ours are loaded after the driver, and so end before it. */
#include "children.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of the Itanium C++ ABI: runs the exit handlers of one shared object, and forgets them. */
void __cxa_finalize(void *handle); // NOLINT(bugprone-reserved-identifier)

static _Atomic pid_t parent;

/* The driver's handle is not exported, but it is a word of its data that holds its own address. Any other such word
 * has no handlers. */
static int shut_driver_down(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!strstr(object->dlpi_name, "/libcuda.so"))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        void **words = (void **)((object->dlpi_addr + part->p_vaddr) & -sizeof *words);
        for (void **word = words; word < words + part->p_filesz / sizeof *words; word++)
            if (*word == word)
                __cxa_finalize(word);
    }
    return 0;
}

static void at_exit(void)
{
    if (getpid() != parent)
        dl_iterate_phdr(shut_driver_down, NULL);
}

void cuda_guard_against_children(void)
{
    parent = getpid();
    atexit(at_exit);
}
