#ifndef EVENER_PLATFORM_AFFINITY_H
#define EVENER_PLATFORM_AFFINITY_H

#include <hwloc.h>
#include <stdbool.h>

/* The CPUs that this process was given, however its threads have been bound since. False, with errno, if it fails. */
bool evener_process_cpus(hwloc_topology_t topology, hwloc_bitmap_t cpus);

#endif
