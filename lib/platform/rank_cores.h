/* The ranks that suit a host: one for each GPU, on a core near it, then one for the other cores of each NUMA node. */
#ifndef EVENER_PLATFORM_RANK_CORES_H
#define EVENER_PLATFORM_RANK_CORES_H

#include "platform/machine.h"

typedef struct {
    size_t gpus;
    const char *const *buses; /* each GPU's PCI address, or "" */
    bool cpu_ranks;
    int threads; /* the most cores of a CPU rank; 0 for no limit. Ranks too wide for a NUMA node span several. */
} evener_ranks_wanted;

/* Uses only allowed cores, and no more of them than the quota. GPUs share cores if they must, and may leave none for
 * CPU ranks. `ranks` has room for wanted->gpus + machine->cores; the GPUs' come first. Returns how many there are. */
size_t evener_rank_cores_choose(const evener_machine *machine, const evener_ranks_wanted *wanted, evener_cores ranks[]);

#endif
