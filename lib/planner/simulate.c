/* A few nodes are simulated together, and queue at each other's links. Of many, each waits only for its own link. */
#include "planner/simulate.h"

#include <math.h>

enum { MOST_TOGETHER = 16, STRETCHES = 48 };

/* Acknowledgements travel behind the data that their node is sending, so traffic in one direction holds up the
 * other for this part of its time. Fitted to bench/slow_link. */
#define CROSSTALK 0.7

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

static double transfer_seconds(const simulation *sim, const evener_simulated_node *p, double bytes)
{
    return p->link->bandwidth > 0 ? bytes / (sim->timer.link_part * p->link->bandwidth) : 0;
}

/* When the next step's buffer is free. */
static double asks_at(const evener_simulated_node *p)
{
    return p->done[p->step % EVENER_NODE_RING];
}

/* How many steps from the next on, up to `most`, are equally deep and follow each other. The first stands alone. */
static size_t stretch_of(const evener_simulated_node *p, size_t most)
{
    const evener_range *k = &p->steps.k[p->step];
    size_t count = 1;

    while (p->step > 0 && count < most && p->step + count < p->steps.count && k[count].count == k->count &&
           k[count].first == evener_range_end(k[count - 1]))
        count++;
    return count;
}

static void take_step(const simulation *sim, evener_simulated_node *p, double supplied)
{
    if (p->step == p->timed_until) {
        size_t count = stretch_of(p, SIZE_MAX);
        p->each = sim->timer.seconds(sim->timer.context, p->node, (evener_step){p->steps.k[p->step].count, p->step > 0},
                                     count);
        p->each += (p->cost->sent + p->cost->received) / p->copy_rate / (double)p->steps.count;
        p->timed_until += count;
    }
    p->cost->compute += p->each;
    p->cost->time = (p->cost->time > supplied ? p->cost->time : supplied) + p->each;
    p->done[p->step++ % EVENER_NODE_RING] = p->cost->time;
}

/* Returns when all that the next step needs has arrived. */
static double fetch(simulation *sim, size_t to)
{
    evener_simulated_node *receiver = &sim->nodes[to];
    double supplied = 0;

    for (size_t from = 0; from < sim->count; from++) {
        evener_simulated_node *sender = &sim->nodes[from];
        double bytes = from == to ? 0 : bytes_from(sim, sender, receiver, receiver->steps.k[receiver->step]);
        if (bytes == 0)
            continue;
        double start = asks_at(receiver) + receiver->link->latency + sender->link->latency;
        double sending = transfer_seconds(sim, sender, bytes), receiving = transfer_seconds(sim, receiver, bytes);
        sender->out_free = fmax(sender->out_free, start) + sending;
        sender->in_free += CROSSTALK * sending;
        receiver->in_free = fmax(receiver->in_free, start) + receiving;
        receiver->out_free += CROSSTALK * receiving;
        supplied = fmax(supplied, fmax(sender->out_free, receiver->in_free));
    }
    return supplied;
}

static void simulate_together(simulation *sim)
{
    for (;;) {
        const evener_simulated_node *next = NULL;
        for (const evener_simulated_node *p = sim->nodes; p < sim->nodes + sim->count; p++)
            if (p->step < p->steps.count &&
                (!next || asks_at(p) < asks_at(next) || (asks_at(p) == asks_at(next) && p->step < next->step)))
                next = p;
        if (!next)
            return;
        size_t index = (size_t)(next - sim->nodes);
        take_step(sim, &sim->nodes[index], fetch(sim, index));
    }
}

static void simulate_alone(const simulation *sim, evener_simulated_node *p)
{
    while (p->step < p->steps.count) {
        size_t count = stretch_of(p, 1 + p->steps.count / STRETCHES);
        evener_range k = {p->steps.k[p->step].first, p->steps.k[p->step].count * (int64_t)count};
        double needed = (double)(k.count * (p->region->rows.size + p->region->columns.size)) * sim->element_bytes;
        double bytes = needed - bytes_from(sim, p, p, k),
               sent = bytes > 0 ? bytes / p->cost->received * p->cost->sent : 0;
        double transfer = transfer_seconds(sim, p, bytes + CROSSTALK * sent) / (double)count;
        while (count-- > 0) {
            double start = asks_at(p) + (transfer > 0 ? 2 * p->link->latency : 0);
            p->in_free = (p->in_free > start ? p->in_free : start) + transfer;
            take_step(sim, p, p->in_free);
        }
    }
    /* Whoever gets its last panel has about such a step still to do. */
    p->cost->time =
        fmax(p->cost->time, transfer_seconds(sim, p, p->cost->sent) + p->cost->compute / (double)p->steps.count);
}

void evener_simulate_steps(evener_simulated_node nodes[], size_t count, double element_bytes, evener_step_timer timer)
{
    simulation sim = {nodes, count, element_bytes, .timer = timer};

    if (count <= MOST_TOGETHER)
        simulate_together(&sim);
    for (size_t i = 0; i < count && count > MOST_TOGETHER; i++)
        simulate_alone(&sim, &nodes[i]);
    /* A node that keeps others waiting must look late itself, or it would not be given less. */
    for (size_t i = 0; i < count; i++)
        nodes[i].cost->time = fmax(nodes[i].cost->time, nodes[i].out_free);
}
