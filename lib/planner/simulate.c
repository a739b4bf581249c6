/* A few nodes are simulated together, and queue at each other's links. Of many, each waits only for its own link. */
#include "planner/private.h"

#include <math.h>

enum { MOST_TOGETHER = 16, STRETCHES = 48 };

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

/* How many steps from the next on, up to `most`, are equally deep and follow each other. The first stands alone. */
static size_t stretch_of(const evener_simulated_node *p, size_t most)
{
    const size_t step = p->timeline.step;
    const evener_range *k = &p->steps.k[step];
    size_t count = 1;

    while (step > 0 && count < most && step + count < p->steps.count && k[count].count == k->count &&
           k[count].first == evener_range_end(k[count - 1]))
        count++;
    return count;
}

/* The seconds that the next step computes for, which are added to the node's cost. */
static double time_next_step(const simulation *sim, evener_simulated_node *p)
{
    const size_t step = p->timeline.step;

    if (step == p->timed_until) {
        const size_t count = stretch_of(p, SIZE_MAX);
        const double copying = (p->cost->sent + p->cost->received) / p->copy_rate / (double)p->steps.count;
        const evener_step next = {p->steps.k[step].count, step > 0};
        p->step_seconds = sim->timer.seconds(sim->timer.context, p->node, next, count) + copying;
        p->timed_until += count;
    }
    p->cost->compute += p->step_seconds;
    return p->step_seconds;
}

/* Returns when all that the next step needs has arrived. */
static double fetch(const simulation *sim, evener_simulated_node *receiver)
{
    const evener_range k = receiver->steps.k[receiver->timeline.step];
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
            if (p->timeline.step < p->steps.count && (!next || asks_earlier(&p->timeline, &next->timeline)))
                next = p;
        if (!next)
            return;
        const double arrived = fetch(sim, next);
        evener_timeline_compute(&next->timeline, arrived, time_next_step(sim, next));
    }
}

static void simulate_alone(const simulation *sim, evener_simulated_node *p)
{
    evener_timeline *timeline = &p->timeline;

    while (timeline->step < p->steps.count) {
        const size_t count = stretch_of(p, 1 + p->steps.count / STRETCHES);
        const evener_range k = {p->steps.k[timeline->step].first, p->steps.k[timeline->step].count * (int64_t)count};
        const double needed = (double)(k.count * (p->region->rows.size + p->region->columns.size)) * sim->element_bytes;
        const double received = (needed - bytes_from(sim, p, p, k)) / (double)count;
        const double sent = received > 0 ? received / p->cost->received * p->cost->sent : 0;
        for (size_t i = 0; i < count; i++)
            evener_timeline_step(timeline, received, sent, time_next_step(sim, p));
    }
    /* Whoever gets its last panel has about such a step still to do. */
    timeline->out_free = evener_link_seconds(timeline->link, p->cost->sent) + p->cost->compute / (double)p->steps.count;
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
