/* Giving each rank of a host its cores. */
#ifndef EVENER_PLATFORM_BINDING_H
#define EVENER_PLATFORM_BINDING_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "platform/machine.h"

/* Plain data, to be sent between ranks. */
typedef struct {
    char cpus[EVENER_LIST_LENGTH]; /* the binding that the launcher gave, as a list of the operating system's numbers */
    char allocation[EVENER_LIST_LENGTH]; /* mpirun's own binding; without mpirun, `cpus` again */
    int threads;                         /* those asked for; 0 for the default */
    bool feeds_gpu;
    bool keeps; /* EVENER_BIND is keep: the launcher's binding stays, even if other ranks share it */
} evener_binding_wish;

typedef struct {
    int threads;                        /* one for each core, within the CPU quota, unless a number was asked for */
    char core_list[EVENER_LIST_LENGTH]; /* as a rankfile names it */
    char processor[128];                /* the CPU's name */
    bool crowded;                       /* it has fewer cores to itself than threads */
} evener_binding;

/* 0 if that cannot be told. */
pid_t evener_parent_of(pid_t process);
/* The mpirun or daemon of Open MPI that started this process, perhaps through scripts; 0 if there is none. */
pid_t evener_open_mpi_process(void);

evener_status evener_binding_wish_of(int threads, bool feeds_gpu, evener_binding_wish *wish, evener_error *error);

/* Binds this process, the rank `me` of a host's `count`. Every rank computes the same plan from the same wishes: the
 * launcher's bindings if they are disjoint and large enough, else cores shared out inside the job's allocation. */
evener_status evener_bind(const evener_binding_wish wishes[], size_t count, size_t me, evener_binding *binding,
                          evener_error *error);

/* Binds this process to a rankfile's core list, which may lie outside its present binding. */
evener_status evener_bind_core_list(const char *core_list, evener_error *error);

/* The plan alone: narrows the machine's allowed CPUs to the allocation, and sets `cpus` to those of the rank `me`. */
evener_status evener_binding_plan(evener_machine *machine, const evener_binding_wish wishes[], size_t count, size_t me,
                                  evener_binding *binding, hwloc_bitmap_t cpus, evener_error *error);

#endif
