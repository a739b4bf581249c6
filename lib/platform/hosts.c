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

    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

static const char *own_name_for_loopback(const char *name, const char *own)
{
    static const char *const loopback[] = {"localhost", "localhost.localdomain", "127.0.0.1", "::1", NULL};

    return evener_position(name, loopback, strcasecmp) < 0 ? name : own;
}

static bool is_short_for(const char *name, const char *full)
{
    size_t length = strlen(name);

    return strncasecmp(name, full, length) == 0 && full[length] == '.' && !is_address(full);
}

static bool same_host(const char *a, const char *b, const char *own)
{
    a = own_name_for_loopback(a, own);
    b = own_name_for_loopback(b, own);
    return strcasecmp(a, b) == 0 || is_short_for(a, b) || is_short_for(b, a);
}

evener_host_name evener_this_host(void)
{
    evener_host_name name = {0};

    gethostname(name.text, sizeof name.text - 1);
    return name;
}

bool evener_same_host(const char *a, const char *b)
{
    return same_host(a, b, evener_this_host().text);
}

size_t evener_hosts_find(const evener_hosts *hosts, const char *name)
{
    evener_host_name own = evener_this_host();
    size_t i = 0;

    while (i < hosts->count && !same_host(hosts->names[i], name, own.text))
        i++;
    return i;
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

typedef struct {
    const char *name;
    size_t position;
} entry;

static int compare_entries(const void *a, const void *b)
{
    return strcasecmp(((const entry *)a)->name, ((const entry *)b)->name);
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
    entry *const *known = tfind(&(entry){.name = name}, &hosts->index, compare_entries);
    evener_status status = evener_host_check(name, error);

    if (status)
        return status;
    if (!known && hosts->count == EVENER_MOST_HOSTS)
        return evener_fail(error, EVENER_BAD_INPUT, "there are more than %d hosts", EVENER_MOST_HOSTS);
    if (!known && !append(hosts, name))
        return evener_no_memory(error);

    evener_grant *grant = &hosts->grants[known ? (*known)->position : hosts->count - 1];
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
