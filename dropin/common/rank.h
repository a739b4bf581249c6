/* The process's rank in a parallel job. */
#ifndef EVENER_DROPIN_RANK_H
#define EVENER_DROPIN_RANK_H

#include <stdlib.h>

/* As Open MPI, MPICH and its kin, or srun tell it. -1 unless the job has several ranks. */
static inline long launched_rank(void)
{
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *rank = getenv(variables[i][0]), *size = getenv(variables[i][1]);
        if (rank && size && strtol(size, NULL, 10) > 1)
            return strtol(rank, NULL, 10);
    }
    return -1;
}

#endif
