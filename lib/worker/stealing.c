/* A queue is a box: rows and columns of C, and a range of k. Its owner takes tasks off the front, and thieves cut
 * rectangles off the back.
 *
 * A CPU's task is a slice of k, which is how BLAS works anyway, so the rest stays open to thieves at no cost. A GPU is
 * fast only on the whole of k, so its tasks are rectangles, and it leaves one pending only where the extra copies cost
 * less than the noise is likely to. A CPU cuts its last slice in the same way: a step between nodes has only two
 * slices, and would otherwise wait for its slowest core.
 *
 * The assertions state the invariants: a box is only ever cut in two, with nothing lost or shared; only an empty
 * queue is refilled; and nobody starts on a box while earlier slices of it are being added to C. */
#include "worker/stealing.h"

#include <assert.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/number.h"

enum {
    EDGE = 16,   /* cuts fall on multiples of it */
    SLICE = 384, /* the depth that BLAS libraries pack at once, or more */
};

static const double noise = 0.05;      /* the usual error of a predicted time */
static const double least_gain = 2e-4; /* seconds; stealing for less costs more than it saves */

typedef struct {
    evener_box pending;
    double unit_seconds; /* for one unit of its volume; 0 for a member with no part */
    double busy_until;   /* when the latest task ended or should end; 0 before the first */
    uint64_t version;    /* counts the changes to `pending` */
    /* Tasks that write where `pending` will. A thief waits until those that began before its theft have ended. */
    uint64_t writers;
    atomic_ullong writers_ended;
} queue;

struct evener_work_queues {
    atomic_int locked, failed;
    queue of[];
};

_Static_assert(ATOMIC_INT_LOCK_FREE == 2 && ATOMIC_LLONG_LOCK_FREE == 2, "processes can share only lock-free atomics");

size_t evener_work_queues_bytes(size_t count)
{
    return sizeof(evener_work_queues) + count * sizeof(queue);
}

static void lock(evener_work_queues *queues)
{
    while (atomic_exchange(&queues->locked, 1))
        sched_yield();
}

static void unlock(evener_work_queues *queues)
{
    atomic_store(&queues->locked, 0);
}

/* A queue at one moment. Times are predicted from it without the lock; the version tells if it is still true. */
typedef struct {
    evener_box pending;
    double ready, seconds; /* when its owner can start on what is pending, and how long that would take */
    double lead;           /* how much sooner than that another could start on it */
    uint64_t version;
    bool begun;
} snapshot;

static snapshot snapshot_of(const queue *at, double now)
{
    const double ready = fmax(at->busy_until, now);
    const bool being_written = atomic_load(&at->writers_ended) < at->writers;

    assert(atomic_load(&at->writers_ended) <= at->writers);
    return (snapshot){.pending = at->pending,
                      .ready = ready,
                      .seconds = at->unit_seconds * evener_box_volume(at->pending),
                      .lead = being_written ? 0 : ready - now,
                      .version = at->version,
                      .begun = at->busy_until > 0};
}

#ifndef NDEBUG
/* Whether `whole` has been cut in two along one axis. Either part may be empty. */
static bool is_cut_into(evener_box whole, evener_box front, evener_box back)
{
    const bool follows = evener_range_end(front.rows) == back.rows.first ||
                         evener_range_end(front.columns) == back.columns.first ||
                         evener_range_end(front.k) == back.k.first;
    const double missing = evener_box_volume(whole) - evener_box_volume(front) - evener_box_volume(back);

    return (follows || evener_box_volume(back) == 0) && fabs(missing) <= 1e-15 * evener_box_volume(whole);
}
#endif

/* Finite even without the memory for a graph, which is for the product itself to report. */
static double predict(const evener_team_member *me, const evener_shape *shape, evener_box box)
{
    const evener_shape part = evener_shape_part(shape, box);
    const double seconds = evener_predict_product(&me->worker->rates, &part);

    return me->slowdown * (isfinite(seconds) ? seconds : evener_rates_seconds(&me->worker->rates, &part));
}

/* Cuts about `fraction` off the end of the longer side. A sliver goes with the other piece. */
static evener_box cut(evener_box *box, double fraction)
{
    evener_box piece = *box;
    const bool tall = box->rows.count > box->columns.count;
    evener_range *kept = tall ? &box->rows : &box->columns, *given = tall ? &piece.rows : &piece.columns;
    int64_t keep = llround((double)kept->count * (1 - fraction) / EDGE) * EDGE;

    if (keep > kept->count || (keep > 0 && kept->count - keep < EDGE))
        keep = kept->count;
    *given = (evener_range){kept->first + keep, kept->count - keep};
    kept->count = keep;
    return piece;
}

/* Splits *rest into the task, which is returned, and what stays pending. `others` is their part of the team's speed. */
static evener_box next_task(const evener_team_member *me, const evener_shape *shape, evener_box *rest, double others)
{
    const int64_t slice = evener_round_up(evener_max(rest->k.count / 32, 1), SLICE);
    evener_box task = *rest;

    if (others > 0 && !evener_device_is_gpu(&me->worker->device) && rest->k.count >= slice + SLICE / 2) {
        task.k.count = slice;
        rest->k = (evener_range){task.k.first + task.k.count, rest->k.count - task.k.count};
        return task;
    }

    evener_box front = task;
    const evener_box back = cut(&front, others / 2);
    const double gain = noise * others * me->queues->of[me->number].unit_seconds * evener_box_volume(task);
    if (gain > least_gain && evener_box_volume(front) > 0 &&
        predict(me, shape, front) + predict(me, shape, back) - predict(me, shape, task) < gain) {
        *rest = back;
        return front;
    }
    rest->k.count = 0;
    return task;
}

static double others_share(const evener_team_member *me)
{
    double others = 0;

    for (size_t i = 0; i < me->count; i++)
        if (i != me->number && me->queues->of[i].unit_seconds > 0)
            others += 1 / me->queues->of[i].unit_seconds;
    return others / (others + 1 / me->queues->of[me->number].unit_seconds);
}

static evener_status empty_own_queue(evener_team_member *me, const evener_product *product, evener_error *error)
{
    evener_work_queues *queues = me->queues;
    queue *mine = &queues->of[me->number];

    while (!atomic_load(&queues->failed)) {
        lock(queues);
        snapshot seen = snapshot_of(mine, 0);
        const double others = others_share(me);
        unlock(queues);
        if (evener_box_volume(seen.pending) == 0)
            break;

        const evener_box task = next_task(me, &product->shape, &seen.pending, others);
        const double start = evener_now(), expected = mine->unit_seconds * evener_box_volume(task);
        const bool writes_ahead = task.k.first != seen.pending.k.first;
        lock(queues);
        const bool unchanged = mine->version == seen.version;
        if (unchanged) {
            assert(is_cut_into(mine->pending, task, seen.pending));
            assert(atomic_load(&mine->writers_ended) == mine->writers);
            mine->pending = seen.pending;
            mine->busy_until = start + expected;
            mine->writers += writes_ahead;
            mine->version++;
        }
        unlock(queues);
        if (!unchanged)
            continue;

        const evener_product part = evener_product_part(product, task);
        evener_status status = evener_worker_multiply(me->worker, &part, error);
        if (status)
            return status;
        atomic_fetch_add(&mine->writers_ended, writes_ahead);
        me->volume += evener_box_volume(task);
        me->ended = evener_now();

        /* Halfway to what was seen, so that one slow task does not give the rest away. */
        const double drift = (1 + (me->ended - start) / expected) / 2;
        me->slowdown *= drift;
        lock(queues);
        mine->unit_seconds *= drift;
        mine->busy_until = me->ended;
        unlock(queues);
    }
    return EVENER_OK;
}

/* Of the queues that would end late, the one that can be relieved soonest; `count` if all are empty. */
static size_t choose_victim(const evener_team_member *me, double now, snapshot *chosen)
{
    size_t victim = me->count;
    double latest = now;

    lock(me->queues);
    for (size_t i = 0; i < me->count; i++) {
        const snapshot seen = snapshot_of(&me->queues->of[i], now);
        latest = seen.seconds > 0 ? fmax(latest, seen.ready + seen.seconds) : latest;
    }
    for (size_t i = 0; i < me->count; i++) {
        const snapshot seen = snapshot_of(&me->queues->of[i], now);
        if (seen.seconds > 0 && seen.ready + seen.seconds - now >= 0.8 * (latest - now) &&
            (victim == me->count || seen.ready < chosen->ready)) {
            victim = i;
            *chosen = seen;
        }
    }
    unlock(me->queues);
    return victim;
}

/* The piece of seen->pending that lets both end together; empty if no piece is worth taking. */
static evener_box piece_to_steal(const evener_team_member *me, const evener_shape *shape, snapshot *seen,
                                 double *seconds)
{
    if (seen->seconds < 2 * least_gain)
        return (evener_box){0};

    /* Our time is taken to be fixed + fraction * (whole - fixed), and a quarter gives the fixed part. */
    evener_box probe = seen->pending;
    const evener_box quarter = cut(&probe, 0.25);
    const double whole = predict(me, shape, seen->pending),
                 share = evener_box_volume(quarter) / evener_box_volume(seen->pending);
    const double fixed = share < 1 ? fmax((predict(me, shape, quarter) - share * whole) / (1 - share), 0) : 0;
    const double fraction = (seen->lead + seen->seconds - fixed) / (seen->seconds + whole - fixed);

    if (!(fraction * seen->seconds > least_gain && fraction > noise))
        return (evener_box){0};
    const double volume = evener_box_volume(seen->pending);
    const evener_box piece = cut(&seen->pending, fraction > 0.9 ? 1 : fraction);
    *seconds = fixed + evener_box_volume(piece) / volume * (whole - fixed);
    return *seconds < seen->lead + seen->seconds ? piece : (evener_box){0};
}

/* Moves work from another queue to this one if that pays now. False once nothing is worth waiting for. */
static bool steal(evener_team_member *me, const evener_shape *shape)
{
    evener_work_queues *queues = me->queues;
    snapshot seen = {0};
    const size_t victim = choose_victim(me, evener_now(), &seen);
    double seconds = 0;

    if (victim == me->count)
        return false;
    const evener_box piece = piece_to_steal(me, shape, &seen, &seconds);
    if (evener_box_volume(piece) == 0) {
        /* One that has not begun may have no thread but ours. */
        const bool waits = seen.begun && seen.seconds > 10 * least_gain;
        if (waits)
            evener_sleep(least_gain);
        return waits;
    }

    queue *mine = &queues->of[me->number], *theirs = &queues->of[victim];
    lock(queues);
    const bool unchanged = theirs->version == seen.version;
    const uint64_t writers = theirs->writers;
    if (unchanged) {
        assert(theirs != mine && evener_box_volume(mine->pending) == 0);
        assert(is_cut_into(theirs->pending, seen.pending, piece));
        theirs->pending = seen.pending;
        theirs->version++;
        mine->pending = piece;
        mine->unit_seconds = seconds / evener_box_volume(piece);
        mine->busy_until = seen.ready - seen.lead;
        mine->writers++; /* a thief that steals from us must wait as we do */
        mine->version++;
    }
    unlock(queues);
    while (unchanged && atomic_load(&theirs->writers_ended) < writers && !atomic_load(&queues->failed))
        sched_yield();
    atomic_fetch_add(&mine->writers_ended, unchanged);
    return true;
}

void evener_team_post(evener_team_member *member, const evener_shape *shape, evener_box part)
{
    queue *mine = &member->queues->of[member->number];
    const double volume = evener_box_volume(part);

    mine->pending = part;
    mine->unit_seconds = volume > 0 ? predict(member, shape, part) / volume : 0;
    mine->busy_until = 0;
}

evener_status evener_team_work(evener_team_member *member, const evener_product *product, evener_error *error)
{
    evener_status status = EVENER_OK;

    if (member->queues->of[member->number].unit_seconds > 0)
        do
            status = empty_own_queue(member, product, error);
        while (!status && !atomic_load(&member->queues->failed) && steal(member, &product->shape));
    if (status)
        atomic_store(&member->queues->failed, 1);
    return status;
}

evener_box evener_team_pending(const evener_team_member *member)
{
    return member->queues->of[member->number].pending;
}
