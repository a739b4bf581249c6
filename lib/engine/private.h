#ifndef EVENER_ENGINE_PRIVATE_H
#define EVENER_ENGINE_PRIVATE_H

#include <pthread.h>
#include <sys/types.h>

#include "engine/engine.h"
#include "gemm/worker.h"

enum { EVENER_TYPES = 4, EVENER_MOST_DEVICES = 33 };

typedef struct evener_allocation {
    struct evener_allocation *next;
    char *memory;
    size_t bytes;
    bool pinned;
} evener_allocation;

typedef struct {
    evener_worker worker;
    evener_rates rates[EVENER_TYPES]; /* no product rate: no model */
} evener_slot;

struct evener_engine {
    pid_t process;
    bool always, measures;
    int threads;
    cpu_set_t cpus; /* those of all the process's threads; under OMP_PROC_BIND, the caller has only one */
    char processor[128];

    /* The CPU is first. Its worker keeps no state, so it needs no lock. */
    size_t count;
    evener_slot slots[EVENER_MOST_DEVICES];

    pthread_mutex_t lock; /* the GPUs, and all that follows */
    bool has_models[EVENER_TYPES];
    evener_error unkept; /* why a measured model is not in the cache */
    evener_allocation *allocations;
    double ruled_out;      /* flops whose preview was unfit for int8 */
    double debt;           /* seconds that offloads have lost against a CPU's price */
    evener_shape declined; /* the last that was priced for offloading and found not to pay */
};

/* The devices for one product, and their parts. */
typedef struct {
    size_t count;
    evener_worker *workers[EVENER_MOST_DEVICES];
    evener_box parts[EVENER_MOST_DEVICES];
    double seconds;             /* infinite if there are no devices */
    const evener_backend *int8; /* NULL unless a GPU's price counted on int8 where it could have been native */
} evener_split;

/* All of these need the lock. */

evener_status evener_engine_find_models(evener_engine *engine, evener_type type, evener_error *error);
/* A bit for each matrix that does not lie in pinned memory of evener_alloc. */
unsigned evener_engine_staged(const evener_engine *engine, const evener_product *product);
void evener_engine_free_memory(evener_engine *engine);

/* How long the threads of all the GPUs take to move these matrices once. */
double evener_staging_seconds(const evener_engine *engine, const evener_shape *shape, unsigned staged);
/* Sets the workers' rates for this product, and chooses among the slots from `first` on. */
evener_split evener_split_choose(evener_engine *engine, const evener_shape *shape, unsigned staged, size_t first,
                                 bool int8);
/* Touches no matrix. */
evener_status evener_split_prepare(const evener_split *split, const evener_shape *shape, evener_error *error);
evener_status evener_split_run(const evener_split *split, const evener_product *product, evener_error *error);

#endif
