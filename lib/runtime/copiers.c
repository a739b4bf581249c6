#include "runtime/copiers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/thread.h"

enum { PIECE = 1 << 17 };            /* bytes */
static const double patience = 1e-3; /* seconds that a helper stays awake with nothing to do */

/* Pieces are numbered through all moves. Whoever is awake takes the next, so a late thread delays nobody. */
struct evener_mover {
    atomic_llong offered, taken, done;
    evener_move move;
    int64_t first, columns; /* the move's first piece, and the columns in each */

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
static void stream(char *to, const char *from, size_t bytes)
{
    const size_t head = bytes < 256 ? bytes : -(uintptr_t)to % 64, tail = (bytes - head) % 64;

    memcpy(to, from, head);
    for (size_t at = head; at < bytes - tail; at += 16)
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
    memcpy(to + bytes - tail, from + bytes - tail, tail);
    _mm_sfence();
}
#else
#define stream memcpy
#endif

static void copy_columns(const evener_move *m, int64_t first, int64_t count)
{
    for (int64_t j = first; j < evener_min(first + count, m->columns); j++)
        if (m->leaves_ring)
            stream(m->to + j * m->to_pitch, m->from + j * m->from_pitch, (size_t)m->length);
        else
            memcpy(m->to + j * m->to_pitch, m->from + j * m->from_pitch, (size_t)m->length);
}

/* False if there was none to take. */
static bool take_piece(evener_mover *mover)
{
    long long piece = atomic_load(&mover->taken);

    if (piece >= atomic_load(&mover->offered))
        return false;
    if (atomic_compare_exchange_strong(&mover->taken, &piece, piece + 1)) {
        copy_columns(&mover->move, (piece - mover->first) * mover->columns, mover->columns);
        atomic_fetch_add(&mover->done, 1);
    }
    return true;
}

static void doze(evener_mover *mover)
{
    pthread_mutex_lock(&mover->lock);
    atomic_fetch_add(&mover->sleepers, 1);
    if (atomic_load(&mover->taken) >= atomic_load(&mover->offered) && !atomic_load(&mover->stopping))
        pthread_cond_wait(&mover->wake, &mover->lock);
    atomic_fetch_sub(&mover->sleepers, 1);
    pthread_mutex_unlock(&mover->lock);
}

static void rouse(evener_mover *mover)
{
    pthread_mutex_lock(&mover->lock);
    pthread_cond_broadcast(&mover->wake);
    pthread_mutex_unlock(&mover->lock);
}

static void *help(void *context)
{
    evener_mover *mover = context;

    for (double busy = 0; !atomic_load(&mover->stopping);) {
        if (take_piece(mover)) {
            busy = evener_now();
        } else if (evener_now() - busy < patience) {
            sched_yield();
        } else {
            doze(mover);
            busy = evener_now();
        }
    }
    return NULL;
}

bool evener_mover_spawn(void *mover, pthread_t *thread, void *(*run)(void *), void *context)
{
    return evener_thread_start(thread, ((const evener_mover *)mover)->cpus, run, context) == 0;
}

evener_mover *evener_mover_start(int threads, const cpu_set_t *cpus)
{
    evener_mover *mover = calloc(1, sizeof *mover + (size_t)threads * sizeof(pthread_t));

    if (!mover)
        return NULL;
    pthread_mutex_init(&mover->lock, NULL);
    pthread_cond_init(&mover->wake, NULL);
    mover->cpus = cpus;
    while (mover->helpers < threads - 1 && evener_mover_spawn(mover, &mover->threads[mover->helpers], help, mover))
        mover->helpers++;
    return mover;
}

void evener_mover_stop(evener_mover *mover)
{
    if (!mover)
        return;
    atomic_store(&mover->stopping, true);
    rouse(mover);
    for (int i = 0; i < mover->helpers; i++)
        pthread_join(mover->threads[i], NULL);
    pthread_cond_destroy(&mover->wake);
    pthread_mutex_destroy(&mover->lock);
    free(mover);
}

void evener_mover_perform(const evener_move *move)
{
    evener_mover *mover = move->mover;

    mover->move = *move;
    mover->first = atomic_load(&mover->offered);
    mover->columns = evener_divide_up(PIECE, move->length);

    const int64_t end = mover->first + evener_divide_up(move->columns, mover->columns);
    atomic_store(&mover->offered, end);
    if (end > mover->first + 1 && atomic_load(&mover->sleepers) > 0)
        rouse(mover);
    while (atomic_load(&mover->done) < end)
        if (!take_piece(mover))
            sched_yield();
}
