/* The limits that control groups, version 1 or 2, put on this process. */
#ifndef EVENER_PLATFORM_CGROUP_H
#define EVENER_PLATFORM_CGROUP_H

#include <stdint.h>

/* Each is the tightest of the process's group and those above it, and the type's largest value if there is none. */
typedef struct {
    int64_t memory; /* bytes */
    int64_t room;   /* bytes not yet used, counting cached files as free */
    int cpus;       /* the quota of processor time, rounded up */
} evener_cgroup;

/* `root` is the folder that holds proc and sys: "" for the real ones. */
evener_cgroup evener_cgroup_limits(const char *root);

/* The number after `key` at the start of a line of a kernel's file; `missing` if there is none. */
int64_t evener_kernel_number(const char *folder, const char *file, const char *key, int64_t missing);

#endif
