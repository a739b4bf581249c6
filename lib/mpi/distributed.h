/* The inside of a rank's handle, and the distributed call for Evener's own ways in. */
#ifndef EVENER_MPI_DISTRIBUTED_H
#define EVENER_MPI_DISTRIBUTED_H

#include "mpi/distribution.h"
#include "mpi/exchange.h"
#include "summa/ring.h"

/* Two panels each of A and of B, and two tiles of C, so that one travels while the other is in use. */
enum { EVENER_CALL_RING = 2 };

/* The matrix that stays where it is, in the order in which the ways are tried. */
typedef enum {
    EVENER_KEEPS_ANY,
    EVENER_KEEPS_C,
    EVENER_KEEPS_GPU, /* C, on a GPU that one rank drives for all its sharers */
    EVENER_KEEPS_NONE,
    EVENER_KEEPS_A,
    EVENER_KEEPS_B
} evener_kept;

/* As the suboption keep spells them, and NULL. */
extern const char *const evener_kept_names[];

struct evener_distributed {
    evener_engine *engine;
    evener_exchange *exchange;
    bool leads; /* it is the first on its host */
    int threads;
    evener_kept kept;
    int64_t budget;   /* bytes, for the buffers */
    bool capped;      /* the user has set that, so it does not grow by those of the ranks that this one works for */
    double bandwidth; /* bytes/s from other ranks, if the user has said; else 0 */
    /* Seconds that the engine takes, or infinity if it cannot say. */
    double (*predict)(const evener_distributed *handle, const evener_shape *shape);
    double overrun;    /* how much longer than predicted the last offload took, as a part of that */
    bool predicts_all; /* even products that do not repay it */

    evener_arena arena;
    evener_ring rings[3]; /* in it, by evener_matrix */
    evener_distributed_report report;
    const char *why_no_gpu; /* of the last call; NULL if a GPU did some of this rank's work, and none failed */
};

/* A handle that can only choose workloads, around the caller's engine. It is not to be closed. */
evener_distributed evener_distributed_planner(evener_engine *engine, int threads, int64_t budget);

/* Collective. evener_distributed_open for those ranks whose *handle is NULL. */
evener_status evener_distributed_ensure(MPI_Comm comm, const char *suboptions, evener_distributed **handle,
                                        evener_error *error);

/* A program's own ScaLAPACK, on this rank. */
typedef struct {
    int threads;    /* of its BLAS */
    double seconds; /* that it would take, by earlier calls; 0 if there were none */
} evener_host_scalapack;

/* Collective, for a caller with a ScaLAPACK of its own. The routine is gemm, syrk or trsm, with its operands as in
 * evener_product. Multiplies if that is predicted to be
 * clearly faster, or if `forced`, which is the same for all. Otherwise it sets *done to
 * false on all ranks, gives the reason in `error` and touches nothing. It fails only once C may have changed. */
evener_status evener_distributed_offload(evener_distributed *handle, MPI_Comm comm, const evener_shape *shape,
                                         const evener_part parts[3], evener_host_scalapack scalapack, bool forced,
                                         bool *done, evener_error *error);

#endif
