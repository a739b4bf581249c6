#include "platform/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/number.h"
#include "base/words.h"

static bool is_address(const char *name)
{
    struct in6_addr address;

    return strchr(name, ':') ? inet_pton(AF_INET6, name, &address) == 1
                             : isdigit((unsigned char)*name) && inet_pton(AF_INET, name, &address) == 1;
}

static const char *own_name_for_loopback(const char *name, evener_host_name *own)
{
    static const char *const loopback[] = {"localhost", "localhost.localdomain", "127.0.0.1", "::1", NULL};

    if (evener_position(name, loopback, strcasecmp) < 0)
        return name;
    *own = evener_this_host();
    return own->text;
}

/* A dot sorts first, so that the full names of a short one lie together. */
static int sort_key(char letter)
{
    return letter == '.' ? 1 : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : (unsigned char)letter;
}

int evener_host_compare(const char *a, const char *b)
{
    evener_host_name own;

    if (strcmp(a, b) == 0)
        return 0;
    a = own_name_for_loopback(a, &own);
    b = own_name_for_loopback(b, &own);

    const bool address = is_address(a);
    if (address != is_address(b))
        return address ? -1 : 1;
    for (; *a && sort_key(*a) == sort_key(*b); b++)
        a++;
    return !address && ((!*a && *b == '.') || (*a == '.' && !*b)) ? 0 : sort_key(*a) - sort_key(*b);
}

evener_host_name evener_this_host(void)
{
    evener_host_name name = {0};

    gethostname(name.text, sizeof name.text - 1);
    return name;
}

typedef struct {
    const char *name;
    size_t position;
} entry;

static int compare_entries(const void *a, const void *b)
{
    return evener_host_compare(((const entry *)a)->name, ((const entry *)b)->name);
}

size_t evener_hosts_find(const evener_hosts *hosts, const char *name)
{
    entry *const *known = tfind(&(entry){.name = name}, &hosts->index, compare_entries);

    return known ? (*known)->position : hosts->count;
}

bool evener_hosts_include(const evener_hosts *hosts, const char *name)
{
    return evener_hosts_find(hosts, name) < hosts->count;
}

evener_status evener_host_check(const char *name, evener_error *error)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) || (length && name[length] && strchr("-_.", name[length])))
        length++;
    if ((length && !name[length] && length < sizeof(evener_host_name)) || is_address(name))
        return EVENER_OK;
    return evener_fail(error, EVENER_BAD_INPUT, "'%.300s' is no host name that a launcher takes", name);
}

static bool append(evener_hosts *hosts, const char *name)
{
    size_t at = hosts->count;

    if (!evener_grow(hosts->names, at) || !evener_grow(hosts->grants, at))
        return false;
    hosts->grants[at] = (evener_grant){0};
    hosts->names[hosts->count++] = strdup(name);

    entry *added = hosts->names[at] ? malloc(sizeof *added) : NULL;
    if (added)
        *added = (entry){hosts->names[at], at};
    if (added && tsearch(added, &hosts->index, compare_entries))
        return true;
    free(added);
    return false;
}

evener_status evener_hosts_add(evener_hosts *hosts, const char *name, int slots, const char *cores, evener_error *error)
{
    const size_t at = evener_hosts_find(hosts, name);
    const bool known = at < hosts->count;
    evener_status status = evener_host_check(name, error);

    if (status)
        return status;
    if (!known && hosts->count == EVENER_MOST_HOSTS)
        return evener_fail(error, EVENER_BAD_INPUT, "there are more than %d hosts", EVENER_MOST_HOSTS);
    if (!known && !append(hosts, name))
        return evener_no_memory(error);

    evener_grant *grant = &hosts->grants[at];
    grant->whole = slots < 0 || (!known && !slots);
    grant->slots = (int)evener_min(INT_MAX, grant->slots + evener_max(1, slots));
    if (cores) {
        char *joined;
        if (asprintf(&joined, "%s%s%s", cores, grant->cores ? ":" : "", grant->cores ? grant->cores : "") < 0)
            return evener_no_memory(error);
        free(grant->cores);
        grant->cores = joined;
    }
    return EVENER_OK;
}

void evener_hosts_free(evener_hosts *hosts)
{
    tdestroy(hosts->index, free);
    for (size_t i = 0; i < hosts->count; i++) {
        free(hosts->names[i]);
        free(hosts->grants[i].cores);
    }
    free(hosts->names);
    free(hosts->grants);
    *hosts = (evener_hosts){0};
}
