/* A few nodes play together, and queue at each other's links. Of many, each waits only for its own link. */
#include "planner/play.h"

#include <math.h>

enum { MOST_TOGETHER = 16, STRETCHES = 48 };

/* Acknowledgements travel behind the data that their node is sending, so traffic in one direction holds up the
 * other for this part of its time. Fitted to bench/slow_link. */
#define CROSSTALK 0.7

typedef struct {
    evener_player *players;
    size_t count;
    double element_bytes;
    evener_step_timer timer;
} game;

static double bytes_from(const game *g, const evener_player *owner, const evener_player *user, evener_range terms)
{
    return (double)evener_steps_elements(user->region, terms, owner->region) * g->element_bytes;
}

static double carrying(const game *g, const evener_player *p, double bytes)
{
    return p->link->bandwidth > 0 ? bytes / (g->timer.link_part * p->link->bandwidth) : 0;
}

/* When the next step's buffer is free. */
static double asks_at(const evener_player *p)
{
    return p->done[p->step % EVENER_NODE_RING];
}

/* How many steps from the next on, up to `most`, are equally deep and follow each other. The first stands alone. */
static size_t stretch_of(const evener_player *p, size_t most)
{
    const evener_range *terms = &p->steps.k[p->step];
    size_t count = 1;

    while (p->step > 0 && count < most && p->step + count < p->steps.count && terms[count].count == terms->count &&
           terms[count].first == evener_range_end(terms[count - 1]))
        count++;
    return count;
}

static void take_step(const game *g, evener_player *p, double supplied)
{
    if (p->step == p->priced) {
        size_t count = stretch_of(p, SIZE_MAX);
        p->each =
            g->timer.seconds(g->timer.context, p->node, (evener_step){p->steps.k[p->step].count, p->step > 0}, count);
        p->each += (p->cost->sent + p->cost->received) / p->copy_rate / (double)p->steps.count;
        p->priced += count;
    }
    p->cost->compute += p->each;
    p->cost->time = (p->cost->time > supplied ? p->cost->time : supplied) + p->each;
    p->done[p->step++ % EVENER_NODE_RING] = p->cost->time;
}

/* Returns when all that the next step needs has arrived. */
static double fetch(game *g, size_t to)
{
    evener_player *user = &g->players[to];
    double supplied = 0;

    for (size_t from = 0; from < g->count; from++) {
        evener_player *owner = &g->players[from];
        double bytes = from == to ? 0 : bytes_from(g, owner, user, user->steps.k[user->step]);
        if (bytes == 0)
            continue;
        double start = asks_at(user) + user->link->latency + owner->link->latency;
        double sending = carrying(g, owner, bytes), receiving = carrying(g, user, bytes);
        owner->out_free = fmax(owner->out_free, start) + sending;
        owner->in_free += CROSSTALK * sending;
        user->in_free = fmax(user->in_free, start) + receiving;
        user->out_free += CROSSTALK * receiving;
        supplied = fmax(supplied, fmax(owner->out_free, user->in_free));
    }
    return supplied;
}

static void play_together(game *g)
{
    for (;;) {
        const evener_player *next = NULL;
        for (const evener_player *p = g->players; p < g->players + g->count; p++)
            if (p->step < p->steps.count &&
                (!next || asks_at(p) < asks_at(next) || (asks_at(p) == asks_at(next) && p->step < next->step)))
                next = p;
        if (!next)
            return;
        size_t index = (size_t)(next - g->players);
        take_step(g, &g->players[index], fetch(g, index));
    }
}

static void play_alone(const game *g, evener_player *p)
{
    while (p->step < p->steps.count) {
        size_t count = stretch_of(p, 1 + p->steps.count / STRETCHES);
        evener_range terms = {p->steps.k[p->step].first, p->steps.k[p->step].count * (int64_t)count};
        double needed = (double)(terms.count * (p->region->rows.size + p->region->columns.size)) * g->element_bytes;
        double bytes = needed - bytes_from(g, p, p, terms),
               sent = bytes > 0 ? bytes / p->cost->received * p->cost->sent : 0;
        double journey = carrying(g, p, bytes + CROSSTALK * sent) / (double)count;
        while (count-- > 0) {
            double start = asks_at(p) + (journey > 0 ? 2 * p->link->latency : 0);
            p->in_free = (p->in_free > start ? p->in_free : start) + journey;
            take_step(g, p, p->in_free);
        }
    }
    /* Whoever gets its last panel has about such a step still to do. */
    p->cost->time = fmax(p->cost->time, carrying(g, p, p->cost->sent) + p->cost->compute / (double)p->steps.count);
}

void evener_play(evener_player players[], size_t count, double element_bytes, evener_step_timer timer)
{
    game g = {players, count, element_bytes, .timer = timer};

    if (count <= MOST_TOGETHER)
        play_together(&g);
    for (size_t i = 0; i < count && count > MOST_TOGETHER; i++)
        play_alone(&g, &players[i]);
    /* A node that keeps others waiting must look late itself, or it would not be given less. */
    for (size_t i = 0; i < count; i++)
        players[i].cost->time = fmax(players[i].cost->time, players[i].out_free);
}
