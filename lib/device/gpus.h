/* Finding this host's GPUs. */
#ifndef EVENER_DEVICE_GPUS_H
#define EVENER_DEVICE_GPUS_H

#include <stdbool.h>
#include <string.h>

#include <evener/facts.h>

enum { EVENER_MOST_GPUS = 64 };

typedef struct {
    const char *backend;
    int index;            /* among that back end's: the suboption g */
    const char *variable; /* by which a batch job grants it; NULL if there is none */
} evener_gpu;

/* A GPU's place in the list is the number that users know it by. */
typedef struct {
    const char *backend; /* the first that was asked */
    int count;
    evener_gpu gpus[EVENER_MOST_GPUS];
    const char *withheld; /* a variable that is not set, for which GPUs were left out; or NULL */
    evener_error why;     /* empty, unless there may be GPUs that cannot be used, as with a driver that is too old */
} evener_gpu_list;

/* Lists the devices of `backend`, or with NULL, CUDA's GPUs and then the other cards that OpenCL has. It starts no
 * driver once it has found `enough`, nor with `only_granted` for GPUs that a batch job would not be granted. */
void evener_gpus_find(const char *backend, int enough, bool only_granted, evener_gpu_list *list);

/* A number that is not in the list goes to the first back end, which can say why it has no such GPU. */
evener_gpu evener_gpu_numbered(const evener_gpu_list *list, int number);

/* Whether it has the back end of GPU 0. A suboption that only the others refuse is no mistake of the user's. */
static inline bool evener_gpu_is_of_first_kind(const evener_gpu_list *list, int number)
{
    return strcmp(evener_gpu_numbered(list, number).backend, evener_gpu_numbered(list, 0).backend) == 0;
}

/* Sets the suboptions that open it. */
evener_status evener_gpu_choose(evener_gpu gpu, evener_facts *options, evener_error *error);

/* Whether its variable is set. Slurm does that wherever it grants a GPU; the others only if the site has arranged it.
 */
bool evener_gpu_is_granted(evener_gpu gpu);

/* Equal in processes of one host that see the same GPUs. */
uint64_t evener_visible_gpus_hash(void);

#endif
