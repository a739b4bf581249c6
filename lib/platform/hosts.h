/* Host names and machinefiles. */
#ifndef EVENER_PLATFORM_HOSTS_H
#define EVENER_PLATFORM_HOSTS_H

#include <stdbool.h>
#include <stddef.h>

#include <evener/status.h>

enum { EVENER_MOST_HOSTS = 100000 };

/* What a list of hosts gives a job on one of them. */
typedef struct {
    int slots;   /* the sum of its counts, where a mention without one is 1 */
    bool whole;  /* the list sets no limit: it names the host once and without a count, or is a conf_file */
    char *cores; /* Grid Engine's SOCKET,CORE pairs, such as 0,0:0,1; NULL if there are none */
} evener_grant;

/* Starts zeroed. */
typedef struct {
    size_t count;
    char **names; /* each host once, in the order of the list */
    evener_grant *grants;
    void *index; /* a search tree of the names */
} evener_hosts;

/* Reads the host files of Open MPI, Hydra, PBS and Grid Engine, and FuPerMod's conf_file. */
evener_status evener_hosts_read(const char *machinefile, evener_hosts *hosts, evener_error *error);
/* Adds a host, or adds to its grant. `slots` is 0 for a mention without a count, and -1 for the whole host. */
evener_status evener_hosts_add(evener_hosts *hosts, const char *name, int slots, const char *cores,
                               evener_error *error);
/* The position of a host, by the rules of evener_same_host; hosts->count if it is absent. */
size_t evener_hosts_find(const evener_hosts *hosts, const char *name);
bool evener_hosts_include(const evener_hosts *hosts, const char *name);
void evener_hosts_free(evener_hosts *hosts);

typedef struct {
    char text[256];
} evener_host_name;

evener_host_name evener_this_host(void);
/* Refuses all but an address, or letters, digits and -_. after a letter or digit: launchers give the rest a meaning. */
evener_status evener_host_check(const char *name, evener_error *error);

/* The one comparison of host names, with a result like strcmp's. localhost is this host, a short name matches its full
 * one, and case does not count. Asks no resolver. */
int evener_host_compare(const char *a, const char *b);

static inline bool evener_same_host(const char *a, const char *b)
{
    return evener_host_compare(a, b) == 0;
}

#endif
