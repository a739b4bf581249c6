#include "runtime/copiers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "runtime/triangle.h"

enum { PIECE = 1 << 17 };            /* bytes */
static const double patience = 1e-3; /* seconds that a helper stays awake with nothing to do */

typedef struct {
    char *to;
    const char *from;
    int64_t to_pitch, from_pitch;
    evener_view matrix; /* the side that is not in the ring */
    bool leaves_ring;
} host_copy;

/* Pieces are numbered through all copies. Whoever is awake takes the next, so a late thread delays nobody. */
struct evener_copiers {
    atomic_llong offered, taken, done;
    host_copy copy;
    int64_t first, columns; /* the copy's first piece, and the columns in each */

    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_int sleepers;
    atomic_bool stopping;
    const cpu_set_t *cpus;
    int helpers;
    pthread_t threads[];
};

#ifdef __SSE2__
#include <emmintrin.h>

/* Writes past the cache, and so without first reading what it replaces: twice memcpy's rate into a large matrix. */
static void copy_past_cache(char *to, const char *from, size_t bytes)
{
    const size_t head = bytes < 256 ? bytes : -(uintptr_t)to % 64, tail = (bytes - head) % 64;

    memcpy(to, from, head);
    for (size_t at = head; at < bytes - tail; at += 16)
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
    memcpy(to + bytes - tail, from + bytes - tail, tail);
    _mm_sfence();
}
#else
#define copy_past_cache memcpy
#endif

static void copy_columns(const host_copy *m, int64_t first, int64_t count)
{
    const evener_block all = m->matrix.stored;
    const int64_t size = evener_element_bytes(m->matrix.type);

    for (int64_t j = first; j < evener_min(first + count, all.columns.count); j++) {
        const evener_range rows =
            evener_view_trim(&m->matrix, (evener_block){all.rows, {all.columns.first + j, 1}}).rows;
        const int64_t skipped = rows.count ? (rows.first - all.rows.first) * size : 0;
        char *to = m->to + j * m->to_pitch + skipped;
        const char *from = m->from + j * m->from_pitch + skipped;
        if (m->leaves_ring)
            copy_past_cache(to, from, (size_t)(rows.count * size));
        else
            memcpy(to, from, (size_t)(rows.count * size));
    }
}

/* False if there was none to take. */
static bool take_piece(evener_copiers *pool)
{
    long long piece = atomic_load(&pool->taken);

    if (piece >= atomic_load(&pool->offered))
        return false;
    if (atomic_compare_exchange_strong(&pool->taken, &piece, piece + 1)) {
        copy_columns(&pool->copy, (piece - pool->first) * pool->columns, pool->columns);
        atomic_fetch_add(&pool->done, 1);
    }
    return true;
}

static void sleep_until_offered(evener_copiers *pool)
{
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    if (atomic_load(&pool->taken) >= atomic_load(&pool->offered) && !atomic_load(&pool->stopping))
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

void evener_copiers_copy(evener_copiers *pool, const evener_view *from, const evener_view *to)
{
    const bool leaves_ring = to->buffer.place == EVENER_PAGEABLE;

    pool->copy = (host_copy){evener_view_address(to), evener_view_address(from), evener_view_pitch(to),
                             evener_view_pitch(from), leaves_ring ? *to : *from, leaves_ring};
    pool->first = atomic_load(&pool->offered);
    pool->columns = evener_divide_up(PIECE, evener_view_length(from));

    const int64_t end = pool->first + evener_divide_up(from->stored.columns.count, pool->columns);
    atomic_store(&pool->offered, end);
    if (end > pool->first + 1 && atomic_load(&pool->sleepers) > 0)
        wake_helpers(pool);
    while (atomic_load(&pool->done) < end)
        if (!take_piece(pool))
            sched_yield();
}
