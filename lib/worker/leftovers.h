/* The parts of a product that failed GPUs have left undone. Each is a product of its own, which any device can take
 * once the parts before it are done. */
#ifndef EVENER_WORKER_LEFTOVERS_H
#define EVENER_WORKER_LEFTOVERS_H

#include <stdatomic.h>

#include "blas3/product.h"
#include "runtime/executor.h"

/* Threads may add to it at once. The caller frees `parts`. */
typedef struct {
    pthread_mutex_t lock;
    evener_product *parts;
    size_t count;
    /* A GPU was copying straight into a C whose old entries were still needed. Only starting again can mend that. */
    atomic_bool lost;

    /* Multiplies a part at once, if there is no memory to list it. */
    void (*overflow)(void *context, const evener_product *part);
    void *context;
} evener_leftovers;

/* Both take a NULL list, and then do nothing. */

void evener_leftovers_add(evener_leftovers *list, const evener_product *part);
/* Adds what the product's graph had not delivered when its run failed. */
void evener_leftovers_add_undelivered(evener_leftovers *list, const evener_product *product, const evener_graph *graph,
                                      const evener_progress *progress);

#endif
