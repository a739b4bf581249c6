/* This host's cores, as far as the job may use them. */
#ifndef EVENER_PLATFORM_MACHINE_H
#define EVENER_PLATFORM_MACHINE_H

#include <hwloc.h>
#include <stdbool.h>

#include <evener/status.h>

/* The most cores of a host, and the room for a list of them. */
enum { EVENER_MOST_CORES = 4096, EVENER_LIST_LENGTH = 1024 };

/* A set of cores by hwloc's logical numbers inside the cgroup's cpuset, which are the numbers of a rankfile. */
typedef struct {
    bool has[EVENER_MOST_CORES];
} evener_cores;

typedef struct {
    hwloc_topology_t topology;
    hwloc_bitmap_t allowed; /* the job's CPUs, by the operating system's numbers; at first this process's binding */
    int cores, core_depth;  /* of the whole topology, allowed or not */
    int quota;              /* CPUs' worth of time */
} evener_machine;

/* Close it even after a failure. `with_pci` is slower, and lets hwloc find devices. */
evener_status evener_machine_open(evener_machine *machine, bool with_pci, evener_error *error);
/* The same from a loaded topology, which it takes over. All its CPUs are allowed, with no quota. */
evener_status evener_machine_adopt(evener_machine *machine, hwloc_topology_t topology, evener_error *error);
void evener_machine_close(evener_machine *machine);

const char *evener_machine_processor(const evener_machine *machine);
hwloc_obj_t evener_machine_core(const evener_machine *machine, int core);
/* The logical number of the first NUMA node that a core is local to. */
int evener_machine_numa(const evener_machine *machine, int core);
/* The cores that have a CPU which is both allowed and in `cpus`. */
evener_cores evener_machine_cores(const evener_machine *machine, hwloc_const_bitmap_t cpus);
/* How many cores the job may keep busy: those allowed, within the quota. */
int evener_machine_usable(const evener_machine *machine);
/* Sets `cpus` to the allowed CPUs of these cores. */
evener_status evener_machine_cpus(const evener_machine *machine, const evener_cores *cores, hwloc_bitmap_t cpus,
                                  evener_error *error);
/* Narrows the allowed CPUs to those of the cores that a user chose, and refuses a core that has none. */
evener_status evener_machine_keep_to(evener_machine *machine, const evener_cores *wanted, evener_error *error);

/* A core list, as after slot= in a rankfile: CORES, SOCKET:CORES or SOCKET:*, with ; between several. */
evener_status evener_machine_core_list(const evener_machine *machine, const char *core_list, evener_cores *cores,
                                       evener_error *error);

int evener_cores_count(const evener_cores *cores);
/* Such as "0-3,8". */
evener_status evener_cores_text(const evener_cores *cores, char text[EVENER_LIST_LENGTH], evener_error *error);
/* Reads such a list. GPUs are listed in the same way, so `what` names the list in the message. */
evener_status evener_cores_parse(const char *what, const char *text, evener_cores *cores, evener_error *error);

/* The CPUs that this process was given, however its threads have been bound since. False, with errno, if it fails. */
bool evener_process_cpus(hwloc_topology_t topology, hwloc_bitmap_t cpus);

#endif
