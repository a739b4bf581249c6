/* Giving the GPUs' memory back when no product has come for a while. To do so after each would cost a small product
 * more than its own time. */
#include "engine/private.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"

/* The C++ ABI's atexit, which alone can be withdrawn: finalising an owner runs its handlers and forgets them. */
int at_exit_for(void (*handler)(void *), void *argument, void *owner) __asm__("__cxa_atexit");
void finalize(void *owner) __asm__("__cxa_finalize");

static const double idle_seconds = 0.8, retry_seconds = 0.05;

void evener_idler_open(evener_idler *idler)
{
    pthread_mutex_init(&idler->lock, NULL);
    pthread_cond_init(&idler->wake, NULL);
}

static void release(evener_engine *engine)
{
    for (size_t i = 1; i < engine->count; i++)
        evener_device_release(&engine->members[i].worker.device);
}

/* It never waits for the engine's lock, so that whoever holds that can stop it. */
static void *watch(void *context)
{
    evener_engine *engine = context;
    evener_idler *me = &engine->idler;

    pthread_mutex_lock(&me->lock);
    while (!me->stopping) {
        const struct timespec due = {(time_t)me->due, (long)(1e9 * fmod(me->due, 1))};
        if (me->due == 0) {
            pthread_cond_wait(&me->wake, &me->lock);
        } else if (evener_now() < me->due) {
            pthread_cond_clockwait(&me->wake, &me->lock, CLOCK_MONOTONIC, &due);
        } else if (pthread_mutex_trylock(&engine->lock) == 0) {
            release(engine);
            pthread_mutex_unlock(&engine->lock);
            me->due = 0;
        } else {
            me->due = evener_now() + retry_seconds;
        }
    }
    pthread_mutex_unlock(&me->lock);
    return NULL;
}

/* Also runs at exit, and there before CUDA's own handlers, which were added earlier. */
static void stop(void *context)
{
    evener_engine *engine = context;
    evener_idler *idler = &engine->idler;

    if (engine->process != getpid())
        return;
    pthread_mutex_lock(&idler->lock);
    const bool running = idler->started && !idler->stopping;
    idler->stopping = true;
    pthread_cond_signal(&idler->wake);
    pthread_mutex_unlock(&idler->lock);
    if (running)
        pthread_join(idler->thread, NULL);
}

void evener_engine_stay_busy(evener_engine *engine)
{
    evener_idler *idler = &engine->idler;

    pthread_mutex_lock(&idler->lock);
    if (idler->due == 0)
        pthread_cond_signal(&idler->wake);
    idler->due = evener_now() + idle_seconds;
    if (!idler->started && !idler->stopping &&
        (idler->started = evener_thread_start(&idler->thread, &engine->cpus, watch, engine) == 0))
        at_exit_for(stop, engine, engine);
    const bool watched = idler->started;
    pthread_mutex_unlock(&idler->lock);
    if (!watched)
        release(engine);
}

void evener_engine_close_idler(evener_engine *engine)
{
    stop(engine);
    finalize(engine);
    pthread_cond_destroy(&engine->idler.wake);
    pthread_mutex_destroy(&engine->idler.lock);
}
