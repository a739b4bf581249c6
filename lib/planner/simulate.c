/* A few nodes are simulated together, and queue at each other's links. Of many, each waits only for its own link. */
#include "planner/private.h"

#include <math.h>

enum { MOST_TOGETHER = 16, PARTS_OF_K = 48 };

_Static_assert((int)EVENER_NODE_RING <= (int)EVENER_MOST_PANEL_BUFFERS, "a timeline must hold a node's ring");

typedef struct {
    evener_simulated_node *nodes;
    size_t count;
    double element_bytes;
    evener_step_timer timer;
} simulation;

static double bytes_from(const simulation *sim, const evener_simulated_node *sender,
                         const evener_simulated_node *receiver, evener_range k)
{
    return (double)evener_steps_elements(receiver->region, k, sender->region) * sim->element_bytes;
}

static evener_range next_step(const evener_simulated_node *p)
{
    return evener_stretch_step(&p->stretches, p->stretch, p->taken);
}

/* Moves on by so many steps of one stretch. Returns the seconds that each computes for, and adds them to the cost. */
static double take_steps(const simulation *sim, evener_simulated_node *p, size_t count)
{
    const size_t repeats = p->stretches.repeats[p->stretch];

    if (p->taken == 0) {
        const double copying = (p->cost->sent + p->cost->received) / p->copy_rate / (double)p->stretches.step_count;
        const evener_step next = {next_step(p).count, p->stretch > 0};
        p->step_seconds = sim->timer.seconds(sim->timer.context, p->node, next, repeats) + copying;
    }
    p->taken = (p->taken + count) % repeats;
    p->stretch += p->taken == 0;
    p->cost->compute += (double)count * p->step_seconds;
    return p->step_seconds;
}

/* Returns when all that the next step needs has arrived. */
static double fetch(const simulation *sim, evener_simulated_node *receiver)
{
    const evener_range k = next_step(receiver);
    double arrived = 0;

    for (evener_simulated_node *sender = sim->nodes; sender < sim->nodes + sim->count; sender++) {
        const double bytes = sender == receiver ? 0 : bytes_from(sim, sender, receiver, k);
        if (bytes > 0)
            arrived = fmax(arrived, evener_timeline_transfer(&sender->timeline, &receiver->timeline, bytes));
    }
    return arrived;
}

static bool asks_earlier(const evener_timeline *a, const evener_timeline *b)
{
    const double first = evener_timeline_asks_at(a), second = evener_timeline_asks_at(b);

    return first < second || (first == second && a->step < b->step);
}

static void simulate_together(const simulation *sim)
{
    for (;;) {
        evener_simulated_node *next = NULL;
        for (evener_simulated_node *p = sim->nodes; p < sim->nodes + sim->count; p++)
            if (p->timeline.step < p->stretches.step_count && (!next || asks_earlier(&p->timeline, &next->timeline)))
                next = p;
        if (!next)
            return;
        const double arrived = fetch(sim, next);
        evener_timeline_compute(&next->timeline, arrived, take_steps(sim, next, 1));
    }
}

static void simulate_alone(const simulation *sim, evener_simulated_node *p)
{
    evener_timeline *timeline = &p->timeline;
    /* A rectangle receives as much in each step of a stretch. An L does not, and gets the mean of a few steps. */
    const size_t steps = p->stretches.step_count, most = p->region->count == 1 ? steps : 1 + steps / PARTS_OF_K;

    while (timeline->step < steps) {
        const size_t left = p->stretches.repeats[p->stretch] - p->taken, count = left < most ? left : most;
        const evener_range k = {next_step(p).first, next_step(p).count * (int64_t)count};
        const double needed = (double)(k.count * (p->region->rows.size + p->region->columns.size)) * sim->element_bytes;
        const double received = (needed - bytes_from(sim, p, p, k)) / (double)count;
        const double sent = received > 0 ? received / p->cost->received * p->cost->sent : 0;
        evener_timeline_steps(timeline, count, received, sent, take_steps(sim, p, count));
    }
    /* Whoever gets its last panel has about such a step still to do. */
    timeline->out_free = evener_link_seconds(timeline->link, p->cost->sent) + p->cost->compute / (double)steps;
}

void evener_simulate_steps(evener_simulated_node nodes[], size_t count, double element_bytes, evener_step_timer timer)
{
    const simulation sim = {nodes, count, element_bytes, .timer = timer};

    for (size_t i = 0; i < count; i++)
        nodes[i].timeline.link.bandwidth *= timer.link_part;
    if (count <= MOST_TOGETHER)
        simulate_together(&sim);
    else
        for (size_t i = 0; i < count; i++)
            simulate_alone(&sim, &nodes[i]);
    /* A node that keeps others waiting must look late itself, or it would not be given less. */
    for (size_t i = 0; i < count; i++)
        nodes[i].cost->time = fmax(nodes[i].timeline.time, nodes[i].timeline.out_free);
}
