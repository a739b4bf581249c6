#include "platform/machine.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hwloc/linux.h>

/* hwloc's own union gives up if threads come and go meanwhile. A new one has its parent's CPUs, so one pass will do. */
static void add_threads(hwloc_topology_t topology, hwloc_bitmap_t cpus)
{
    DIR *threads = opendir("/proc/self/task");
    hwloc_bitmap_t own = hwloc_bitmap_alloc();

    for (const struct dirent *thread; threads && own && (thread = readdir(threads));)
        if (hwloc_linux_get_tid_cpubind(topology, (pid_t)strtol(thread->d_name, NULL, 10), own) == 0)
            hwloc_bitmap_or(cpus, cpus, own);
    hwloc_bitmap_free(own);
    if (threads)
        closedir(threads);
}

/* Python's wheels bring copies under names such as libgomp-a34b3233.so.1. */
static int find_gnu_openmp(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    return strstr(object->dlpi_name, "libgomp") && snprintf(path, PATH_MAX, "%s", object->dlpi_name) > 0;
}

/* Under OMP_PROC_BIND, GCC's runtime binds the first thread to one place as soon as it is loaded. Until it starts the
 * others, only it knows what the process had. */
static void add_openmp_places(hwloc_bitmap_t cpus)
{
    char path[PATH_MAX];
    void *runtime = dl_iterate_phdr(find_gnu_openmp, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    int (*places)(void), (*size)(int place), ids[CPU_SETSIZE];
    void (*list)(int place, int ids[]);

    if (!runtime)
        return;
    if ((*(void **)&places = dlsym(runtime, "omp_get_num_places")) &&
        (*(void **)&size = dlsym(runtime, "omp_get_place_num_procs")) &&
        (*(void **)&list = dlsym(runtime, "omp_get_place_proc_ids")))
        for (int place = 0; place < places() && size(place) <= CPU_SETSIZE; place++) {
            list(place, ids);
            for (int i = 0; i < size(place); i++)
                hwloc_bitmap_set(cpus, (unsigned)ids[i]);
        }
    dlclose(runtime);
}

bool evener_process_cpus(hwloc_topology_t topology, hwloc_bitmap_t cpus)
{
    if (hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) != 0)
        return false;
    if (hwloc_topology_is_thissystem(topology)) {
        add_threads(topology, cpus);
        add_openmp_places(cpus);
    }
    return true;
}
