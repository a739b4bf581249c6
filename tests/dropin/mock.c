/* Stands in for libevener. It opens only once the file `go` is there, and every product fails half way. */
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

evener_status evener_engine_open(const char *suboptions, evener_engine **engine, evener_error *error)
{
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
