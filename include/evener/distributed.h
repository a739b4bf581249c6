/* gemm on matrices that are spread over the ranks of a communicator, in the caller's own distribution. Compile with
 * mpicc, and link with `pkg-config --libs evener-mpi`. MPI is called from the calling thread only.
 *
 * A collective call gives every rank the same status and, after a failure, the same message. */
#ifndef EVENER_DISTRIBUTED_H
#define EVENER_DISTRIBUTED_H

#include <mpi.h>

#include <evener/gemm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What one rank holds of a matrix as it is stored, before any transposition: some rows by some columns, counted from
 * 0. Each list rises, without overlap. `data` has them by columns with the gaps closed, as ScaLAPACK does. */
typedef struct {
    const evener_range *rows, *columns;
    size_t row_ranges, column_ranges;
    void *data; /* may be NULL if the part is empty */
    int64_t ld;
} evener_part;

/* What one rank did in a call. Times are in seconds. */
typedef struct {
    double seconds;     /* the whole call, which is the sum of the next four */
    double planning;    /* checking, predicting times and making buffers */
    double waiting;     /* the engine had nothing to work on */
    double multiplying; /* in the engine */
    double finishing;   /* serving the ranks that ended later */

    double copying, messaging; /* beside all that: packing and unpacking, and inside MPI */
    double predicted;          /* the slowest rank's predicted time; 0 if there is none */
    int64_t entries;           /* of C that it computed, for itself or others; with part of k, that part of them */
    int64_t steps;             /* its calls of the engine */
    int64_t bytes_moved;       /* that it fetched from other ranks or returned to them */
    evener_tally tally;        /* of its engine, over all calls so far */
    int64_t bytes_shared;      /* those of bytes_moved that went through shared memory */
    const char *kept;          /* the way that was taken, as the suboption keep names it; NULL after bad arguments */
} evener_distributed_report;

/* A rank's engine, and the buffers that it keeps between calls. One thread at a time may use it. */
typedef struct evener_distributed evener_distributed;

/* Collective. Ranks of one host divide its cores, its memory and that of its GPUs. The suboptions may be NULL and may
 * differ between ranks: those of evener_engine_open, and the ones in doc/options.md. */
evener_status evener_distributed_open(MPI_Comm comm, const char *suboptions, evener_distributed **handle,
                                      evener_error *error);
/* Local. Takes NULL. */
void evener_distributed_close(evener_distributed *handle);

/* Collective, on any communicator whose ranks all have a handle. C = alpha form_a(A) form_b(B) + beta C, where C is
 * m x n, and alpha and beta point to numbers of the type. A rank that holds nothing of a matrix may pass NULL for it.
 * Each entry of A and B has exactly one holder; each holder of an entry of C gets its result. With beta = 0, C is not
 * read; with alpha = 0, A and B are not. After EVENER_BAD_INPUT, C is unchanged. */
evener_status evener_distributed_gemm(evener_distributed *handle, MPI_Comm comm, evener_type type, evener_form trans_a,
                                      evener_form trans_b, int64_t m, int64_t n, int64_t k, const void *alpha,
                                      const evener_part *a, const evener_part *b, const void *beta,
                                      const evener_part *c, evener_error *error);

/* Local. evener_engine_notice, for this rank's engine. */
const char *evener_distributed_notice(evener_distributed *handle);

/* Local. Describes the last call, and lasts as long as the handle. */
const evener_distributed_report *evener_distributed_last(const evener_distributed *handle);

#ifdef __cplusplus
}
#endif

#endif
