/* What the back ends say of the chosen devices. */
#include "evener/job_hosts.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "blas3/product.h"
#include "device/device.h"

typedef struct {
    discovered_devices found;
    evener_status status;
    evener_error error;
} reply;

/* Without `gpu`, the CPU with so many threads. */
static evener_status describe_device(const evener_facts *suboptions, const evener_gpu *gpu, int threads,
                                     discovered_device *seen, evener_error *error)
{
    evener_facts options = {0};
    evener_device device = {0};
    evener_status status = evener_facts_merge(&options, suboptions, error);

    if (!status)
        status = gpu ? evener_gpu_choose(*gpu, &options, error)
                     : evener_facts_set(&options, error, "threads", "%d", threads);
    if (!status && !(status = evener_device_open(&options, "cpu", &device, error))) {
        *seen = (discovered_device){.gpu = -1, .info = device.info};
        snprintf(seen->backend, sizeof seen->backend, "%s", device.backend_name);
    }
    evener_device_close(&device);
    evener_facts_free(&options);
    return status;
}

static evener_status describe_gpu(const choices *chosen, const evener_gpu_list *list, int number,
                                  discovered_device *seen, evener_error *error)
{
    const evener_gpu gpu = evener_gpu_numbered(list, number);
    evener_type type;
    evener_status status;

    if ((status = describe_device(&chosen->gpu, &gpu, 0, seen, error)) ||
        (status = evener_type_of(&chosen->both, &type, error)))
        return status;
    seen->gpu = number;
    seen->index = gpu.index;
    return evener_device_check_type(&seen->info, type, error);
}

static evener_status discover_gpus(const choices *chosen, const job_context *context, discovered_devices *found,
                                   evener_error *error)
{
    const char *named = evener_facts_get(&chosen->gpu, "backend");
    const bool listed = chosen->gpus.kind == CHOSE_LIST,
               needs_grant = context->scheduler && chosen->gpus.kind == CHOSE_NOTHING;
    evener_cores wanted = listed ? chosen->gpus.list : (evener_cores){0};
    evener_gpu_list list;

    evener_gpus_find(named, EVENER_MOST_GPUS, false, &list);
    found->unusable = list.why;
    const int visible = list.count;
    if (!visible && (context->several || (*found->unusable.message && !listed)))
        return EVENER_OK;
    for (int gpu = 0; gpu < visible && !listed; gpu++)
        wanted.has[gpu] = !needs_grant || evener_gpu_is_granted(list.gpus[gpu]);
    if (visible && needs_grant && evener_cores_count(&wanted) == 0) {
        found->withheld_gpus = visible;
        return context->scheduler == EVENER_SLURM
                   ? EVENER_OK
                   : evener_fail(error, EVENER_BAD_INPUT,
                                 "%d GPUs are visible, and %s does not say which are this job's; "
                                 "give --gpus LIST, --gpus all or --gpus none",
                                 visible, list.gpus->variable ? list.gpus->variable : "the scheduler");
    }
    /* Opening a GPU that is not there gives the back end's own account of why. */
    wanted.has[0] |= named && !listed && !context->scheduler;
    for (int gpu = 0; gpu < EVENER_MOST_CORES; gpu++) {
        if (!wanted.has[gpu])
            continue;
        if (found->gpu_count == EVENER_MOST_GPUS)
            return evener_fail(error, EVENER_BAD_INPUT, "choose at most %d GPUs with --gpus", EVENER_MOST_GPUS);
        evener_status status = describe_gpu(chosen, &list, gpu, &found->gpus[found->gpu_count], error);
        evener_error *unusable = &found->unusable;
        if (!status)
            found->gpu_count++;
        else if ((status == EVENER_BAD_INPUT && evener_gpu_is_of_first_kind(&list, gpu)) || listed || !visible)
            return evener_fail(error, status, "GPU %d: %s (--gpus chooses the GPUs to use)", gpu, error->message);
        else
            evener_describe(unusable, "%s%sGPU %d: %s", unusable->message, *unusable->message ? "; " : "", gpu,
                            error->message);
    }
    return EVENER_OK;
}

static evener_status discover(const choices *chosen, const job_context *context, int threads, discovered_devices *found,
                              evener_error *error)
{
    evener_status status = chosen->gpus.kind == CHOSE_NONE ? EVENER_OK : discover_gpus(chosen, context, found, error);

    if (status || chosen->cores.kind == CHOSE_NONE)
        return status;
    return describe_device(&chosen->cpu, NULL, threads, &found->cpu, error);
}

evener_status discover_devices(const choices *chosen, const job_context *context, int threads,
                               discovered_devices *found, evener_error *error)
{
    reply *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        return evener_no_memory(error);
    shared->status =
        evener_fail(&shared->error, EVENER_NO_DEVICE,
                    "a back end or a driver crashed while opening a device; --backend or --gpus none may avoid it");

    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no child could be waited for */
    pid_t pid = fork();
    if (pid == 0) {
        shared->status = discover(chosen, context, threads, &shared->found, &shared->error);
        _exit(0);
    }
    if (pid < 0 || waitpid(pid, NULL, 0) < 0)
        shared->status = evener_file_error(&shared->error, "cannot start a process");

    evener_status status = shared->status;
    *found = shared->found;
    *error = shared->error;
    munmap(shared, sizeof *shared);
    return status;
}
