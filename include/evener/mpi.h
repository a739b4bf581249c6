/* Balancing an MPI program as it runs. Compile with mpicc, and link with `pkg-config --libs evener-mpi`.
 *
 * The ranks hold consecutive ranges of equal units of work, such as rows; at most INT_MAX in all. A collective call
 * gives every rank the same status and, after a failure, the same message. */
#ifndef EVENER_MPI_H
#define EVENER_MPI_H

#include <mpi.h>
#include <stdbool.h>

#include <evener/routine.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zero asks for the default. */
typedef struct {
    int64_t count; /* the units that this rank starts with */
    int64_t limit; /* the most that it can hold; by default any number */

    /* Rank 0's values of these hold for all. */
    int64_t iterations;  /* how many the job will run, to weigh a gain against a move's cost; by default unknown */
    double unit_seconds; /* the cost of moving one unit, until a move has been timed; by default nothing */
    double tolerance;    /* a relative change in the times that is not worth a move; by default 0.02 */
} evener_balance_settings;

typedef struct {
    int first, count;            /* this rank's units */
    const int *counts, *offsets; /* every rank's, as MPI_Allgatherv takes them */

    bool changed; /* by the last step, on any rank */
    /* The last step's move, in units, as MPI_Alltoallv takes it: from this rank's old range into its new one. */
    const int *send_counts, *send_offsets, *receive_counts, *receive_offsets;
} evener_shares;

typedef struct evener_balancer evener_balancer;

/* Collective. */
evener_status evener_balancer_open(MPI_Comm comm, const evener_balance_settings *settings, evener_balancer **balancer,
                                   evener_error *error);
/* The same with Fortran's handle of a communicator, for evener_mpi.f90. */
evener_status evener_balancer_open_fortran(MPI_Fint comm, const evener_balance_settings *settings,
                                           evener_balancer **balancer, evener_error *error);
/* Collective. Takes NULL. */
void evener_balancer_close(evener_balancer *balancer);

/* Local. The pointer lasts as long as the balancer, and always shows the current shares. */
const evener_shares *evener_balancer_shares(const evener_balancer *balancer);

/* Gives the seconds that d units take, d > 0. All ranks with a share are called at once; it must not communicate.
 * EVENER_NO_ROOM means that d is too many. */
typedef evener_status evener_timer(void *data, int64_t d, double *seconds, evener_error *error);

/* Collective. Partial models: measures the current shares, partitions again, and so on until the times agree. It sets
 * the shares and describes no move, so call it before the data is placed. Later steps build on what it learnt. This
 * rank's measurements are added to `model`, unless that is NULL. */
evener_status evener_balancer_measure(evener_balancer *balancer, evener_timer *timer, void *data, evener_model *model,
                                      evener_error *error);
/* Collective. The same for a routine and the device that its open gave, with each size repeated as the builder does. */
evener_status evener_balancer_measure_routine(evener_balancer *balancer, const evener_routine *routine, void *device,
                                              evener_model *model, evener_error *error);

/* Collective. Takes the seconds that this rank computed in one iteration, without its waits for other ranks. If the
 * shares have then changed, move the data before the next iteration. */
evener_status evener_balancer_step(evener_balancer *balancer, double seconds, evener_error *error);

/* Collective. Carries out the last step's move, if any, on an array from malloc, which it replaces; after a failure
 * the array is as it was. Call it once for each array. Its time counts as the move's cost. */
evener_status evener_balancer_move(evener_balancer *balancer, void **array, size_t unit_bytes, evener_error *error);
/* Local. Adds to the cost of the last move, for a program that moves data itself. */
void evener_balancer_moved(evener_balancer *balancer, double seconds);

#ifdef __cplusplus
}
#endif

#endif
