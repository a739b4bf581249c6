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

static pid_t parent;
static struct dl_phdr_info driver;

static int find_driver(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (strstr(object->dlpi_name, "/libcuda.so"))
        driver = *object;
    return driver.dlpi_phnum;
}

/* The driver's handle is not exported, but it is a word of its data that holds its own address. Any other such word
 * has no handlers. */
static void shut_driver_down(void)
{
    for (int i = 0; i < driver.dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &driver.dlpi_phdr[i];
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        void **words = (void **)((driver.dlpi_addr + part->p_vaddr) & -sizeof *words);
        for (void **word = words; word < words + part->p_filesz / sizeof *words; word++)
            if (*word == word)
                __cxa_finalize(word);
    }
}

static void at_exit(void)
{
    if (getpid() != parent)
        shut_driver_down();
}

void cuda_guard_against_children(void)
{
    if (!parent) {
        parent = getpid();
        dl_iterate_phdr(find_driver, NULL);
    }
    atexit(at_exit);
}
