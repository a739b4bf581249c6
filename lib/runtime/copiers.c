#include "runtime/copiers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

/* A few threads are bound by memory's latency, and fill the ring faster past the cache: on a Xeon, one at 9 GB/s
 * for 5.5. Many are bound by its bandwidth, which a ring in the cache spares: 16 give 77 GB/s for 70. */
enum { SLOTS = 16, FEW_THREADS = 4 };
static const double patience = 1e-3; /* seconds that a helper stays awake with nothing to do */

typedef struct {
    evener_host_job job;
    atomic_uint pieces, left;
} slot;

/* Whoever is awake takes the next piece, so a late thread delays nobody. Job i lies in slot i % SLOTS. */
struct evener_copiers {
    slot slots[SLOTS];
    _Atomic uint64_t next; /* a job, and in the lower half a piece of it */
    _Atomic uint32_t posted;
    uint32_t done;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_int sleepers;
    atomic_bool stopping;
    const cpu_set_t *cpus;
    int helpers;
    pthread_t threads[];
};

bool evener_copiers_lack_work(const evener_copiers *pool)
{
    return pool->next >> 32 == pool->posted;
}

bool evener_copiers_are_many(const evener_copiers *pool)
{
    return pool->helpers - pool->sleepers >= 2 * FEW_THREADS;
}

/* False if there was none to take. A slot can be filled anew only after `next` has moved on, and then the exchange
 * fails. */
static bool take_piece(evener_copiers *pool)
{
    uint64_t next = pool->next;
    const uint32_t job = (uint32_t)(next >> 32), piece = (uint32_t)next;
    slot *at = &pool->slots[job % SLOTS];

    if (job == pool->posted)
        return false;
    if (atomic_compare_exchange_strong(&pool->next, &next,
                                       piece + 1 < at->pieces ? next + 1 : (uint64_t)(job + 1) << 32)) {
        evener_job_do_piece(&at->job, piece);
        at->left--;
    }
    return true;
}

static void sleep_until_offered(evener_copiers *pool)
{
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    if (evener_copiers_lack_work(pool) && !atomic_load(&pool->stopping))
        pthread_cond_wait(&pool->wake, &pool->lock);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
}

static void wake_helpers(evener_copiers *pool)
{
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void *help(void *context)
{
    evener_copiers *pool = context;

    for (double busy = 0; !atomic_load(&pool->stopping);) {
        if (take_piece(pool)) {
            busy = evener_now();
        } else if (evener_now() - busy < patience) {
            sched_yield();
        } else {
            sleep_until_offered(pool);
            busy = evener_now();
        }
    }
    return NULL;
}

bool evener_copiers_spawn(const evener_copiers *pool, pthread_t *thread, void *(*run)(void *), void *context)
{
    return evener_thread_start(thread, pool->cpus, run, context) == 0;
}

evener_copiers *evener_copiers_start(int threads, const cpu_set_t *cpus)
{
    evener_copiers *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));

    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pool->cpus = cpus;
    while (pool->helpers < threads - 1 && evener_copiers_spawn(pool, &pool->threads[pool->helpers], help, pool))
        pool->helpers++;
    return pool;
}

void evener_copiers_stop(evener_copiers *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    wake_helpers(pool);
    for (int i = 0; i < pool->helpers; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

uint32_t evener_copiers_posted(const evener_copiers *pool)
{
    return pool->posted;
}

void evener_copiers_post(evener_copiers *pool, const evener_host_job *job)
{
    const uint32_t number = pool->posted;
    slot *at = &pool->slots[number % SLOTS];

    evener_copiers_finish(pool, number + 1 - SLOTS);
    at->job = *job;
    at->job.through_cache = job->to.buffer.place != EVENER_PAGEABLE && pool->helpers >= FEW_THREADS;
    at->left = at->pieces = (unsigned)evener_job_pieces(job);
    pool->posted = number + 1;
    if (at->pieces > 1 && pool->sleepers > 0)
        wake_helpers(pool);
}

bool evener_copiers_are_past(evener_copiers *pool, uint32_t job)
{
    while (pool->done != pool->posted && pool->slots[pool->done % SLOTS].left == 0)
        pool->done++;
    return pool->posted - pool->done <= pool->posted - job;
}

void evener_copiers_help(evener_copiers *pool)
{
    if (!take_piece(pool))
        sched_yield();
}

void evener_copiers_finish(evener_copiers *pool, uint32_t job)
{
    while (!evener_copiers_are_past(pool, job))
        evener_copiers_help(pool);
}
