#include "measure/timing.h"

#include <inttypes.h>

#include "base/clock.h"

#define SHORTEST_SAMPLE 2e-4

evener_status evener_work_prepare(const evener_routine *routine, void *device, int64_t d, evener_work *work,
                                  evener_error *error)
{
    *work = (evener_work){.steps = 1};
    evener_describe(error, "the routine gave no reason");

    evener_status status = routine->prepare(device, d, work, error);
    if (!status && work->steps < 1) {
        evener_work_release(routine, work);
        status = evener_fail(error, EVENER_BAD_INPUT, "steps is %" PRId64 "; it must be 1 or more", work->steps);
    }
    return status ? evener_fail(error, status, "preparing d = %" PRId64 ": %s", d, error->message) : EVENER_OK;
}

void evener_work_release(const evener_routine *routine, const evener_work *work)
{
    if (routine->release)
        routine->release(work->data);
}

evener_status evener_work_time(const evener_routine *routine, const evener_work *work, double *seconds,
                               evener_error *error)
{
    double start = evener_now(), elapsed = 0;
    int64_t executes = 0;

    /* Doubling keeps the clock's own cost out of a very short execute. */
    for (int64_t goal = 1; elapsed < SHORTEST_SAMPLE; goal *= 2) {
        for (; executes < goal; executes++) {
            evener_status status = routine->execute(work->data, error);
            if (status)
                return status;
        }
        elapsed = evener_now() - start;
    }
    *seconds = elapsed / (double)executes / (double)work->steps;
    return EVENER_OK;
}
