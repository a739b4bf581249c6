/* Stands in for libevener. It opens only once the file `go` is there, and every product fails half way. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/engine.h"

static atomic_bool opening;

/* As CUDA's handlers do, this takes away what the opening thread uses. */
static void tear_down(void)
{
    if (opening)
        abort();
}

static void linger(void *words)
{
    usleep(200000);
    fputs(words, stderr);
}

evener_status evener_engine_open(const char *suboptions, evener_engine **engine, evener_error *error)
{
    pthread_key_t key;

    if (getenv("LINGER") && pthread_key_create(&key, linger) == 0)
        pthread_setspecific(key, "the thread ends\n");
    opening = true;
    atexit(tear_down);
    while (access("go", F_OK) != 0)
        usleep(1000);
    usleep(100000);
    fprintf(stderr, "opened with %s\n", suboptions);
    opening = false;
    return EVENER_OK;
}

int evener_engine_gpus(const evener_engine *engine)
{
    return 1;
}

evener_status evener_engine_offload(evener_engine *engine, const evener_product *product, int threads, bool *done,
                                    evener_error *error)
{
    volatile double zero = 0;

    *(double *)product->c = 1 / zero;
    return evener_fail(error, EVENER_NO_DEVICE, "the GPU fell off the bus");
}

evener_tally evener_engine_tally(evener_engine *engine)
{
    (void)engine;
    return (evener_tally){0};
}
