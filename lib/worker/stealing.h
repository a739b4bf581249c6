/* A node's workers on one product. Each starts on the rectangle that the models gave it; one that runs out takes over
 * what another has not begun, where the price says that this ends the job sooner. */
#ifndef EVENER_WORKER_STEALING_H
#define EVENER_WORKER_STEALING_H

#include "worker/worker.h"

/* Lies in memory that the workers share, whether they are threads or processes: it holds no pointers, and only
 * lock-free atomics. Zeroed memory is an empty board. Processes must agree on EVENER_QUEUES_ABI. */
typedef struct evener_work_queues evener_work_queues;

#define EVENER_QUEUES_ABI 1

size_t evener_work_queues_bytes(size_t seats);

typedef struct {
    evener_work_queues *board;
    size_t seats, seat;
    evener_worker *worker;
    double slowdown; /* its time over the price: 1 to begin with, then as seen */
    double volume;   /* the m n k that it has done */
    double ended;    /* when it ended its last claim */
} evener_team_member;

/* Gives the member its part of the product, which may be empty. All members post before any starts to work. */
void evener_team_post(evener_team_member *member, const evener_shape *shape, evener_box part);

/* Returns when no part is left unclaimed. The product is done when all have returned. A member whose own part was
 * empty does nothing, and if one fails the others stop early. */
evener_status evener_team_work(evener_team_member *member, const evener_product *product, evener_error *error);

/* What nobody has claimed of the member's part, once all have returned. It is empty unless one of them failed. */
evener_box evener_team_unclaimed(const evener_team_member *member);

#endif
