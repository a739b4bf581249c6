/* Partitioning with partial models, measured only at the shares tried (after Lastovetsky and Reddy 2009). */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "partition/balance.h"

enum { MOST_ROUNDS = 20 };

/* Once a share has not fitted, the limit bisects between that and the largest share that has, and ends at the latter.
 */
static void set_limits(evener_balance *balance, bool final)
{
    for (size_t i = 0; i < balance->devices; i++) {
        const evener_history *history = &balance->histories[i];
        int64_t fits = 0;
        for (size_t mark = 0; mark < history->count && history->marks[mark].d < history->too_many; mark++)
            fits = history->marks[mark].d;
        if (history->too_many)
            balance->limits[i] = final ? evener_max(fits, balance->shares[i]) : (fits + history->too_many) / 2;
    }
}

evener_status evener_partial_step(evener_balance *balance, const double times[], double noise, bool *done,
                                  evener_error *error)
{
    size_t bytes = balance->devices * sizeof *balance->shares;
    evener_prospect prospect;
    double longest = 0;

    balance->retested = NULL;
    for (size_t i = 0; i < balance->devices; i++) {
        if (!balance->shares[i])
            continue;
        longest = fmax(longest, times[i]);
        balance->histories[i].noise = noise;
        if (isinf(times[i]))
            balance->histories[i].too_many = balance->shares[i];
        else
            evener_history_add(&balance->histories[i], balance->shares[i], fmax(times[i], EVENER_SHORTEST));
    }
    /* Between times that noise cannot tell apart, the later shares are the better informed. */
    if (!balance->rounds++ || longest < balance->best_time * (1 + 2 * noise)) {
        balance->best_time = longest;
        memcpy(balance->best, balance->shares, bytes);
    }

    set_limits(balance, false);
    evener_status status = evener_balance_propose(balance, &prospect, error);
    if (status)
        return status;
    /* A bisection of a cliff promises only half of what may be left to gain. */
    const double doubt = balance->rounds > 1 ? 2 * noise : 0; /* or one disturbed sample would keep the first guess */
    bool close = prospect.change <= fmax(balance->tolerance, doubt) &&
                 prospect.gain <= fmax(balance->tolerance / 2, doubt) * longest;
    *done = balance->rounds == MOST_ROUNDS || (isfinite(longest) && close);
    if (*done && isinf(balance->best_time))
        return evener_fail(error, EVENER_NO_ROOM, "none of the %d splits that were tried fits in memory", MOST_ROUNDS);
    memcpy(balance->shares, *done ? balance->best : balance->proposal, bytes);
    set_limits(balance, *done);
    return EVENER_OK;
}
