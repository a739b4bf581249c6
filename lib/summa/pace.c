#include "summa/pace.h"

#include <limits.h>
#include <sched.h>

#include "base/clock.h"

/* The words. A seat's mark is 2 s + 1 once it has posted step s, and 2 s + 2 once it has done it. */
enum { SUPPLIED, FAILED, MARKS = EVENER_PACE_WORDS };

static unsigned long long least_mark(evener_pace pace)
{
    unsigned long long least = ULLONG_MAX;

    for (size_t seat = 0; seat < pace.seats; seat++) {
        const unsigned long long mark = pace.words[MARKS + seat];
        least = mark < least ? mark : least;
    }
    return least;
}

/* Until all seats have reached the mark and the steps are supplied. False if a seat failed instead. */
static bool await(evener_pace pace, size_t mark, size_t steps)
{
    const double start = evener_now();

    while (!pace.words[FAILED] && (least_mark(pace) < mark || pace.words[SUPPLIED] < steps))
        if (evener_now() - start < 2e-4)
            sched_yield();
        else
            evener_sleep(2e-5);
    return !pace.words[FAILED];
}

void evener_pace_reset(evener_pace pace, size_t seat, bool idle)
{
    pace.words[MARKS + seat] = idle ? ULLONG_MAX : 1;
    evener_pace_supply(pace, 0);
}

evener_status evener_pace_follow(evener_pace pace, evener_stepper me, evener_error *error)
{
    atomic_ullong *mark = &pace.words[MARKS + me.seat];
    evener_status status = EVENER_OK;

    for (size_t step = 0; step < pace.steps; *mark = 2 * ++step) {
        if (step > 0 && me.post && await(pace, 2 * step, 0)) {
            me.post(me.context, step);
            *mark = 2 * step + 1;
        }
        if (!await(pace, me.post ? 2 * step + 1 : 0, step + 1) || (status = me.take(me.context, step, error)))
            break;
    }
    if (status)
        evener_pace_give_up(pace);
    *mark = ULLONG_MAX;
    return status;
}

void evener_pace_give_up(evener_pace pace)
{
    pace.words[FAILED] = 1;
}

void evener_pace_supply(evener_pace pace, size_t steps)
{
    pace.words[SUPPLIED] = steps;
}

size_t evener_pace_done(evener_pace pace)
{
    const size_t done = least_mark(pace) / 2;

    return done < pace.steps ? done : pace.steps;
}
