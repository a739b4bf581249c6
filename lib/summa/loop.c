#include "summa/loop.h"

#include <limits.h>
#include <sched.h>

#include "base/clock.h"

/* The words. A worker's mark is 2 s + 1 once it has posted step s, and 2 s + 2 once it has done it. */
enum { SUPPLIED, FAILED, MARKS = EVENER_SUMMA_WORDS };

static unsigned long long least_mark(evener_summa summa)
{
    unsigned long long least = ULLONG_MAX;

    for (size_t worker = 0; worker < summa.workers; worker++) {
        const unsigned long long mark = summa.words[MARKS + worker];
        least = mark < least ? mark : least;
    }
    return least;
}

/* Until all workers have reached the mark and the steps are supplied. False if a worker failed instead. */
static bool await(evener_summa summa, size_t mark, size_t steps)
{
    const double start = evener_now();

    while (!summa.words[FAILED] && (least_mark(summa) < mark || summa.words[SUPPLIED] < steps))
        if (evener_now() - start < 2e-4)
            sched_yield();
        else
            evener_sleep(2e-5);
    return !summa.words[FAILED];
}

void evener_summa_reset(evener_summa summa, size_t worker, bool idle)
{
    summa.words[MARKS + worker] = idle ? ULLONG_MAX : 1;
    evener_summa_supply(summa, 0);
}

evener_status evener_summa_work(evener_summa summa, evener_summa_worker me, evener_error *error)
{
    atomic_ullong *mark = &summa.words[MARKS + me.index];
    evener_status status = EVENER_OK;

    for (size_t step = 0; step < summa.steps; *mark = 2 * ++step) {
        if (step > 0 && me.post && await(summa, 2 * step, 0)) {
            me.post(me.context, step);
            *mark = 2 * step + 1;
        }
        if (!await(summa, me.post ? 2 * step + 1 : 0, step + 1) || (status = me.multiply(me.context, step, error)))
            break;
    }
    if (status)
        evener_summa_give_up(summa);
    *mark = ULLONG_MAX;
    return status;
}

void evener_summa_give_up(evener_summa summa)
{
    summa.words[FAILED] = 1;
}

void evener_summa_supply(evener_summa summa, size_t steps)
{
    summa.words[SUPPLIED] = steps;
}

size_t evener_summa_done(evener_summa summa)
{
    const size_t done = least_mark(summa) / 2;

    return done < summa.steps ? done : summa.steps;
}
