/* Moving the listed pieces in messages. */
#include <math.h>

#include "base/clock.h"
#include "mpi/channel.h"
#include "mpi/job.h"
#include "summa/ring.h"

/* Between the transfer's array and the message's buffer or, if there is none, this rank's own matrix. */
static void copy(evener_exchange *c, const message *m, bool inwards)
{
    const evener_route *route = &m->transfer->route;
    const evener_array other =
        m->buffer ? (evener_array){m->buffer, m->part.rows.count, EVENER_PACKED} : c->held[route->matrix];
    const double began = evener_now();

    evener_piece_copy(&m->transfer->piece, m->part, inwards ? route->mine : other, inwards ? other : route->mine,
                      c->threads, c->cpus);
    c->traffic.copying += evener_now() - began;
}

static bool receives(const channel *ch)
{
    return ch->role == FETCH || ch->role == COLLECT;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow a request from one call to the next */
static void start_next(evener_exchange *c, channel *ch)
{
    const transfer *p = ch->next;
    const size_t slot = ch->started++ % WINDOW;
    message *m = &ch->window[slot];

    *m = (message){p, .request = MPI_REQUEST_NULL};
    if (!evener_piece_part(&p->piece, ch->most, ch->index++, &m->part)) {
        ch->next = p->next;
        ch->index = 0;
    }
    if (ch->peer == c->rank) {
        copy(c, m, receives(ch));
        return;
    }

    const int bytes = (int)(evener_block_area(m->part) * c->element);
    char *data = evener_piece_contiguous(&p->piece, m->part, p->route.mine);
    if (!data)
        data = m->buffer = ch->buffers + (int64_t)slot * c->affordable;
    c->traffic.routed += ch->role >= FETCH ? bytes : 0;
    if (receives(ch)) {
        MPI_Irecv(data, bytes, MPI_BYTE, ch->peer, (int)ch->role % 2, c->comm, &m->request);
        return;
    }
    if (m->buffer)
        copy(c, m, false);
    /* Synchronous, so that small messages do not pile up at a receiver that is not ready for them. */
    MPI_Issend(data, bytes, MPI_BYTE, ch->peer, (int)ch->role % 2, c->comm, &m->request);
    c->traffic.sent += bytes;
}

/* What is collected may still be on its way out, until it is seen to come back. */
static bool may_start(const evener_exchange *c, const channel *ch, size_t done)
{
    int may = ch->role == SERVE || done >= evener_ring_reusable_after(ch->next->route.step, ch->next->route.slots);

    if (ch->role == COLLECT)
        MPI_Iprobe(ch->peer, COLLECT % 2, c->comm, &may, MPI_STATUS_IGNORE);
    return may;
}

/* Starts one message at most: within a host MPI copies at once all that it can match, and serves nobody meanwhile. True
 * if one started or ended. */
static bool advance(evener_exchange *c, channel *ch, size_t done)
{
    const size_t before = ch->started + ch->ended;

    for (int over = 1; over && ch->ended < ch->started; ch->ended += (size_t)over) {
        message *m = &ch->window[ch->ended % WINDOW];
        MPI_Test(&m->request, &over, MPI_STATUS_IGNORE);
        if (over && m->buffer && receives(ch))
            copy(c, m, true);
    }
    if (ch->next && ch->started < ch->ended + WINDOW && may_start(c, ch, done))
        start_next(c, ch);
    return ch->started + ch->ended != before;
}

/* Polls take time from the workers, so they back off while nothing moves. MPI does not tell of a message's progress
 * over TCP, but a poll that moved data takes longer. Yielding to a worker would cost its whole time slice, so that is
 * only for when they are all waiting. */
static evener_status fetch(void *context, evener_summa summa, evener_error *error)
{
    evener_exchange *c = context;
    const double shortest_nap = 5e-5, longest_nap = 1e-3, busy_poll = 5e-5;
    double nap = 0;

    (void)error;
    for (size_t i = 0; i < c->count; i++)
        c->channels[i].next = (const transfer *)c->channels[i].list;
    for (;;) {
        const size_t done = evener_summa_done(summa);
        const double began = evener_now();
        size_t supplied = summa.steps;
        bool moved = false, pending = false;

        for (channel *ch = c->channels; ch < c->channels + c->count; ch++) {
            moved |= advance(c, ch, done);
            const transfer *oldest = ch->ended < ch->started ? ch->window[ch->ended % WINDOW].transfer : ch->next;
            pending |= oldest != NULL;
            if (oldest && ch->role >= FETCH && oldest->route.step < supplied)
                supplied = oldest->route.step;
        }
        evener_summa_supply(summa, supplied);
        c->traffic.messaging += evener_now() - began;
        if (!pending)
            return EVENER_OK;
        if (moved || evener_now() - began > busy_poll)
            nap = 0;
        else if (c->eager || (supplied <= done && done < summa.steps))
            sched_yield();
        else
            evener_sleep(nap = fmin(fmax(2 * nap, shortest_nap), longest_nap));
    }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static evener_status agree(void *context, evener_status status, evener_error *error)
{
    evener_exchange *c = context;

    status = evener_agree(c->comm, status, error);
    c->traffic = (evener_exchange_traffic){.begun = !status};
    return status;
}

evener_panel_source evener_exchange_source(evener_exchange *c)
{
    return (evener_panel_source){c->count > 0 ? fetch : NULL, agree, c, .on_callers_thread = true, .cpus = c->cpus};
}

evener_exchange_traffic evener_exchange_last(const evener_exchange *c)
{
    evener_exchange_traffic traffic = c->traffic;

    traffic.messaging -= traffic.copying;
    return traffic;
}
