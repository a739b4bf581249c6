/* Telling a rank from the child of one. Both have the launcher's variables, but only the rank can join the job. */
#include "launcher/launcher.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/number.h"
#include "base/words.h"
#include "platform/binding.h"

/* The items of a file in a process's folder; none if it cannot be read. */
static evener_words read_items(pid_t process, const char *file, char separator)
{
    char *item = NULL;
    size_t size = 0;
    evener_words items = {0};

    FILE *stream = fopen(evener_format("/proc/%d/%s", process, file).text, "re");
    while (stream && getdelim(&item, &size, separator, stream) > 0)
        evener_words_add(&items, "%s", item);
    if (stream)
        fclose(stream);
    free(item);
    return items;
}

static bool has_item(pid_t process, const char *file, char separator, const char *pattern)
{
    evener_words items = read_items(process, file, separator);
    bool found = false;

    for (size_t i = 0; i < items.count; i++)
        found |= fnmatch(pattern, items.items[i], 0) == 0;
    evener_words_free(&items);
    return found;
}

static bool ends_in_arguments(pid_t process, const evener_words *own)
{
    evener_words command = read_items(process, "cmdline", '\0');
    bool ends = command.count >= own->count;

    for (size_t i = 1; i < own->count && ends; i++)
        ends = strcmp(command.items[command.count - i], own->items[own->count - i]) == 0;
    evener_words_free(&command);
    return ends;
}

/* The launcher is the nearest ancestor without the variable. */
bool ancestry_is_rank(const char *variable)
{
    evener_words own = read_items(getpid(), "cmdline", '\0');
    bool wrapped = true;
    const evener_label setting = evener_format("%s=*", variable);

    for (pid_t pid = getppid(); pid > 0 && wrapped && has_item(pid, "environ", '\0', setting.text);
         pid = evener_parent_of(pid))
        wrapped = ends_in_arguments(pid, &own) && !has_item(pid, "maps", '\n', "*/libmpi*");
    evener_words_free(&own);
    return wrapped;
}
