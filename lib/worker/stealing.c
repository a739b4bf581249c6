/* A CPU claims its part a slice of terms at a time, which BLAS would do anyway, so the rest stays free to take at no
 * cost. A GPU needs whole sums for a good schedule, so it claims rectangles, and leaves one free only where the extra
 * copies cost less than the noise is likely to. A CPU cuts its last slice in the same way: a step between nodes has
 * only two slices, and would otherwise wait for its slowest core. */
#include "worker/stealing.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/number.h"

enum {
    EDGE = 16,   /* cuts fall on multiples of it */
    SLICE = 384, /* terms; the depth that BLAS libraries pack at once, or more */
};

static const double noise = 0.05;      /* the usual error of a predicted time */
static const double least_gain = 2e-4; /* seconds; taking over for less costs more than it saves */

typedef struct {
    evener_box free;   /* not claimed yet */
    double pace;       /* seconds for one unit of its volume; 0 for an idle seat */
    double busy_until; /* when the latest claim ended or should end; 0 before the first */
    uint64_t version;
    /* Claims that write where `free` will. Whoever takes from it waits until those made before have ended. */
    uint64_t holds;
    atomic_ullong holds_ended;
} seat;

struct evener_work_queues {
    atomic_int locked, failed;
    seat seats[];
};

_Static_assert(ATOMIC_INT_LOCK_FREE == 2 && ATOMIC_LLONG_LOCK_FREE == 2, "processes can share only lock-free atomics");

size_t evener_work_queues_bytes(size_t seats)
{
    return sizeof(evener_work_queues) + seats * sizeof(seat);
}

static void lock(evener_work_queues *board)
{
    while (atomic_exchange(&board->locked, 1))
        sched_yield();
}

static void unlock(evener_work_queues *board)
{
    atomic_store(&board->locked, 0);
}

/* What a seat held at one moment. Prices are worked out on it without the lock; the version tells if it still holds. */
typedef struct {
    evener_box free;
    double ready, seconds; /* when its owner can start on the free part, and how long that would take */
    double lead;           /* how much sooner than that another could start on it */
    uint64_t version;
    bool begun;
} glance;

static glance look(const seat *at, double now)
{
    const double ready = fmax(at->busy_until, now), lead = atomic_load(&at->holds_ended) < at->holds ? 0 : ready - now;

    return (glance){at->free, ready, at->pace * evener_box_volume(at->free), lead, at->version, at->busy_until > 0};
}

/* Finite even without the memory for a plan, which is for the product itself to report. */
static double cost(const evener_team_member *me, const evener_shape *shape, evener_box box)
{
    const evener_shape part = evener_shape_part(shape, box);
    const double price = evener_predict_gemm(&me->worker->rates, &part);

    return me->slowdown * (isfinite(price) ? price : evener_rates_seconds(&me->worker->rates, &part));
}

/* Cuts about `fraction` off the end of the longer side. A sliver goes with the other piece. */
static evener_box cut(evener_box *box, double fraction)
{
    evener_box piece = *box;
    const bool tall = box->rows.count > box->columns.count;
    evener_range *kept = tall ? &box->rows : &box->columns, *given = tall ? &piece.rows : &piece.columns;
    int64_t keep = llround((double)kept->count * (1 - fraction) / EDGE) * EDGE;

    keep = kept->count - keep < EDGE && keep > 0 ? kept->count : evener_min(keep, kept->count);
    *given = (evener_range){kept->first + keep, kept->count - keep};
    kept->count = keep;
    return piece;
}

/* Splits *rest into the claim, which is returned, and what stays free. `others` is their part of the team's speed. */
static evener_box next_claim(const evener_team_member *me, const evener_shape *shape, evener_box *rest, double others)
{
    const int64_t slice = evener_round_up(evener_max(rest->k.count / 32, 1), SLICE);
    evener_box claim = *rest;

    if (others > 0 && !evener_device_is_gpu(&me->worker->device) && rest->k.count >= slice + SLICE / 2) {
        claim.k.count = slice;
        rest->k = (evener_range){claim.k.first + claim.k.count, rest->k.count - claim.k.count};
        return claim;
    }

    evener_box front = claim;
    const evener_box back = cut(&front, others / 2);
    const double gain = noise * others * me->board->seats[me->seat].pace * evener_box_volume(claim);
    if (gain > least_gain && evener_box_volume(front) > 0 &&
        cost(me, shape, front) + cost(me, shape, back) - cost(me, shape, claim) < gain) {
        *rest = back;
        return front;
    }
    rest->k.count = 0;
    return claim;
}

static double others_share(const evener_team_member *me)
{
    double others = 0;

    for (size_t i = 0; i < me->seats; i++)
        if (i != me->seat && me->board->seats[i].pace > 0)
            others += 1 / me->board->seats[i].pace;
    return others / (others + 1 / me->board->seats[me->seat].pace);
}

static evener_status work_on_own(evener_team_member *me, const evener_product *product, evener_error *error)
{
    evener_work_queues *board = me->board;
    seat *mine = &board->seats[me->seat];

    while (!atomic_load(&board->failed)) {
        lock(board);
        glance seen = look(mine, 0);
        const double others = others_share(me);
        unlock(board);
        if (evener_box_volume(seen.free) == 0)
            break;

        const evener_box claim = next_claim(me, &product->shape, &seen.free, others);
        const double start = evener_now(), expected = mine->pace * evener_box_volume(claim);
        const bool holds = claim.k.first != seen.free.k.first;
        lock(board);
        const bool unchanged = mine->version == seen.version;
        if (unchanged) {
            mine->free = seen.free;
            mine->busy_until = start + expected;
            mine->holds += holds;
            mine->version++;
        }
        unlock(board);
        if (!unchanged)
            continue;

        const evener_product part = evener_product_part(product, claim);
        evener_status status = evener_worker_multiply(me->worker, &part, error);
        if (status)
            return status;
        atomic_fetch_add(&mine->holds_ended, holds);
        me->volume += evener_box_volume(claim);
        me->ended = evener_now();

        /* Halfway to what was seen, so that one slow claim does not give the rest away. */
        const double drift = (1 + (me->ended - start) / expected) / 2;
        me->slowdown *= drift;
        lock(board);
        mine->pace *= drift;
        mine->busy_until = me->ended;
        unlock(board);
    }
    return EVENER_OK;
}

/* Of the seats that would end late, the one that can be relieved soonest; `seats` if nothing is free. */
static size_t choose_victim(const evener_team_member *me, double now, glance *chosen)
{
    size_t victim = me->seats;
    double latest = now;

    lock(me->board);
    for (size_t i = 0; i < me->seats; i++) {
        const glance seen = look(&me->board->seats[i], now);
        latest = seen.seconds > 0 ? fmax(latest, seen.ready + seen.seconds) : latest;
    }
    for (size_t i = 0; i < me->seats; i++) {
        const glance seen = look(&me->board->seats[i], now);
        if (seen.seconds > 0 && seen.ready + seen.seconds - now >= 0.8 * (latest - now) &&
            (victim == me->seats || seen.ready < chosen->ready)) {
            victim = i;
            *chosen = seen;
        }
    }
    unlock(me->board);
    return victim;
}

/* The piece of seen->free that lets both end together; empty if no piece is worth taking. */
static evener_box worth_taking(const evener_team_member *me, const evener_shape *shape, glance *seen, double *seconds)
{
    if (seen->seconds < 2 * least_gain)
        return (evener_box){0};

    /* Our time is taken to be fixed + fraction * (whole - fixed), and a quarter gives the fixed part. */
    evener_box probe = seen->free;
    const evener_box quarter = cut(&probe, 0.25);
    const double whole = cost(me, shape, seen->free),
                 share = evener_box_volume(quarter) / evener_box_volume(seen->free);
    const double fixed = share < 1 ? fmax((cost(me, shape, quarter) - share * whole) / (1 - share), 0) : 0;
    const double fraction = (seen->lead + seen->seconds - fixed) / (seen->seconds + whole - fixed);

    if (!(fraction * seen->seconds > least_gain && fraction > noise))
        return (evener_box){0};
    const double volume = evener_box_volume(seen->free);
    const evener_box piece = cut(&seen->free, fraction > 0.9 ? 1 : fraction);
    *seconds = fixed + evener_box_volume(piece) / volume * (whole - fixed);
    return *seconds < seen->lead + seen->seconds ? piece : (evener_box){0};
}

/* Moves work from another seat to this one if that pays now. False once nothing is worth waiting for. */
static bool take_over(evener_team_member *me, const evener_shape *shape)
{
    evener_work_queues *board = me->board;
    glance seen = {0};
    const size_t victim = choose_victim(me, evener_now(), &seen);
    double seconds = 0;

    if (victim == me->seats)
        return false;
    const evener_box piece = worth_taking(me, shape, &seen, &seconds);
    if (evener_box_volume(piece) == 0) {
        /* One that has not begun may have no thread but ours. */
        const bool waits = seen.begun && seen.seconds > 10 * least_gain;
        if (waits)
            evener_sleep(least_gain);
        return waits;
    }

    seat *mine = &board->seats[me->seat], *theirs = &board->seats[victim];
    lock(board);
    const bool unchanged = theirs->version == seen.version;
    const uint64_t holds = theirs->holds;
    if (unchanged) {
        theirs->free = seen.free;
        theirs->version++;
        mine->free = piece;
        mine->pace = seconds / evener_box_volume(piece);
        mine->busy_until = seen.ready - seen.lead;
        mine->holds++; /* a third worker that takes from us must wait as we do */
        mine->version++;
    }
    unlock(board);
    while (unchanged && atomic_load(&theirs->holds_ended) < holds && !atomic_load(&board->failed))
        sched_yield();
    atomic_fetch_add(&mine->holds_ended, unchanged);
    return true;
}

void evener_team_post(evener_team_member *member, const evener_shape *shape, evener_box part)
{
    seat *mine = &member->board->seats[member->seat];
    const double volume = evener_box_volume(part);

    mine->free = part;
    mine->pace = volume > 0 ? cost(member, shape, part) / volume : 0;
    mine->busy_until = 0;
}

evener_status evener_team_work(evener_team_member *member, const evener_product *product, evener_error *error)
{
    evener_status status = EVENER_OK;

    if (member->board->seats[member->seat].pace > 0)
        do
            status = work_on_own(member, product, error);
        while (!status && !atomic_load(&member->board->failed) && take_over(member, &product->shape));
    if (status)
        atomic_store(&member->board->failed, 1);
    return status;
}

evener_box evener_team_unclaimed(const evener_team_member *member)
{
    return member->board->seats[member->seat].free;
}
