/* Who computes what in the distributed call. The ranks predict each way that may pay, and take the fastest. */
#ifndef EVENER_MPI_WORKLOAD_H
#define EVENER_MPI_WORKLOAD_H

#include <evener/model.h>

#include "mpi/tile.h"

/* Starts zeroed but for the first field. */
typedef struct {
    evener_kept kept;
    size_t count, room;
    evener_tile *tiles; /* this rank's, none of them empty; they last as long as the call */
    double seconds;     /* the slowest rank's predicted time; infinite if there is none */
    double moved;       /* the entries that travel, over all ranks */
    bool sums;          /* whoever computes this rank's C adds to it, even if it is no triangle */
    /* Only with EVENER_KEEPS_GPU: the rank that computes this one's part, and room for each rank to tell afterwards
     * whether its GPU did. */
    int driver, *offloaded;
} evener_workload;

/* What the planning of one call works with. */
typedef struct {
    const evener_distributed *handle;
    const evener_matrix_distribution *distribution;
    bool guesses;     /* by their threads, since some rank has no model or the product would not repay one */
    double bandwidth; /* bytes/s from other ranks */
    bool in_memory;   /* that is the rate of one rank's copies, since no piece crosses a network */
    bool shares_gpus; /* some rank does */
} evener_planning;

/* Collective, with an agreed status. k is positive. */
evener_status evener_workload_choose(const evener_distributed *handle, const evener_matrix_distribution *distribution,
                                     evener_workload *work, evener_error *error);

/* For the ways. Each fills an empty workload. The caller agrees on their statuses, and predicts. */

/* This rank computes its own part of C. */
evener_status evener_keep_c(const evener_planning *planning, evener_workload *work, evener_error *error);
/* Collective. The same, but slow ranks hand their last columns to fast ones. */
evener_status evener_rebalance(const evener_planning *planning, evener_workload *work, evener_error *error);
/* Collective. The same as keeping C, but of the ranks that share a GPU the first computes all their parts. */
evener_status evener_keep_on_gpu(const evener_planning *planning, evener_workload *work, evener_error *error);
/* It multiplies its own part of A or B. */
evener_status evener_keep_operand(const evener_planning *planning, evener_workload *work, evener_error *error);
/* Collective. It computes all of C over a share of k, or in a solve, a share of the right-hand sides. */
evener_status evener_keep_none(const evener_planning *planning, evener_workload *work, evener_error *error);

/* Adds the positions `along` one axis of a tile, cut into as many as the buffers demand. */
evener_status evener_workload_add(const evener_planning *planning, const evener_tile *whole, int axis,
                                  evener_range along, evener_workload *work, evener_error *error);

/* Adds the block of a tile that lies at these positions in it. */
evener_status evener_workload_add_block(evener_pool *pool, evener_tile tile, evener_block positions,
                                        evener_workload *work, evener_error *error);

/* Of a rank's model, for evener_share_units. */
enum { EVENER_SHARE_POINTS = 5 };

/* Collective, with an agreed status. Gives all ranks' shares, which last as long as the call, or NULL if the models
 * allow none. A point with d = 0 is left out. */
evener_status evener_share_units(const evener_matrix_distribution *distribution, int64_t units,
                                 const evener_point mine[EVENER_SHARE_POINTS], int64_t **shares, evener_error *error);

/* The cost model. */

/* In seconds and entries. */
typedef struct {
    double seconds;           /* infinite if there is no telling */
    double fetched, returned; /* from and to other ranks */
    double used;              /* of this rank's own A and B */
} evener_tile_cost;

/* For this rank. Index sets that have only a size stand for any that it does not hold. */
evener_tile_cost evener_tile_predict(const evener_planning *planning, const evener_tile *tile);
/* This rank's part. */
evener_tile_cost evener_workload_predict(const evener_planning *planning, const evener_workload *work);
/* How many ranks add to an entry of C, on average. */
double evener_terms_per_entry(const evener_matrix_distribution *distribution, evener_kept kept);

#endif
