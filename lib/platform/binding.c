/* Reading and setting a process's binding. sharing.c makes the plan. */
#include "platform/binding.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/words.h"
#include "platform/cgroup.h"

static bool is_launcher(pid_t process)
{
    char program[PATH_MAX];

    return realpath(evener_format("/proc/%d/exe", process).text, program) &&
           evener_is_one_of(basename(program), "orterun", "orted", "prterun", "prte", "prted");
}

pid_t evener_parent_of(pid_t process)
{
    return (pid_t)evener_kernel_number(evener_format("/proc/%d", process).text, "status", "PPid:", 0);
}

pid_t evener_open_mpi_process(void)
{
    pid_t process = getppid();

    while (process > 0 && !is_launcher(process))
        process = evener_parent_of(process);
    return process;
}

static evener_status list_cpus(hwloc_const_bitmap_t cpus, char list[EVENER_LIST_LENGTH], evener_error *error)
{
    if (hwloc_bitmap_list_snprintf(list, EVENER_LIST_LENGTH, cpus) >= EVENER_LIST_LENGTH)
        return evener_fail(error, EVENER_SYSTEM, "the list of CPUs %.40s... is too long", list);
    return EVENER_OK;
}

evener_status evener_binding_wish_of(int threads, bool feeds_gpu, evener_binding_wish *wish, evener_error *error)
{
    evener_machine machine;
    evener_status status = evener_machine_open(&machine, false, error);
    pid_t mpirun = evener_open_mpi_process();
    const char *policy = getenv("EVENER_BIND");

    *wish = (evener_binding_wish){
        .threads = threads, .feeds_gpu = feeds_gpu, .keeps = policy && strcmp(policy, "keep") == 0};
    if (!status)
        status = list_cpus(machine.allowed, wish->cpus, error);
    /* Open MPI binds ranks without regard to a mask that it was started under, but keeps that mask itself. */
    if (!status && mpirun && hwloc_get_proc_cpubind(machine.topology, mpirun, machine.allowed, 0) != 0)
        status = evener_file_error(error, "cannot read mpirun's CPU binding");
    if (!status)
        status = list_cpus(machine.allowed, wish->allocation, error);
    evener_machine_close(&machine);
    return status;
}

static evener_status bind_to(const evener_machine *machine, hwloc_const_bitmap_t cpus, const char *core_list,
                             evener_error *error)
{
    if (hwloc_set_cpubind(machine->topology, cpus, HWLOC_CPUBIND_PROCESS) != 0)
        return evener_fail(error, EVENER_SYSTEM, "cannot bind to cores %s: %s", core_list, strerror(errno));
    return EVENER_OK;
}

evener_status evener_bind(const evener_binding_wish wishes[], size_t count, size_t me, evener_binding *binding,
                          evener_error *error)
{
    evener_machine machine;
    evener_status status = evener_machine_open(&machine, false, error);
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    if (!status)
        status =
            cpus ? evener_binding_plan(&machine, wishes, count, me, binding, cpus, error) : evener_no_memory(error);
    if (!status)
        status = bind_to(&machine, cpus, binding->core_list, error);
    hwloc_bitmap_free(cpus);
    evener_machine_close(&machine);
    return status;
}

evener_status evener_bind_core_list(const char *core_list, evener_error *error)
{
    evener_machine machine;
    evener_cores cores;
    evener_status status = evener_machine_open(&machine, false, error);
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    if (!status)
        status = cpus ? evener_machine_core_list(&machine, core_list, &cores, error) : evener_no_memory(error);
    /* Of a core that the job has only some hardware threads of, the others are another job's. */
    for (int core = 0; core < machine.cores && !status; core++) {
        hwloc_const_bitmap_t own = evener_machine_core(&machine, core)->cpuset;
        if (!hwloc_bitmap_intersects(own, machine.allowed))
            hwloc_bitmap_or(machine.allowed, machine.allowed, own);
    }
    if (!status && !(status = evener_machine_cpus(&machine, &cores, cpus, error)))
        status = bind_to(&machine, cpus, core_list, error);
    hwloc_bitmap_free(cpus);
    evener_machine_close(&machine);
    return status;
}
