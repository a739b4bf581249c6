#include "model/network.h"

/* Acknowledgements travel behind the data that their node is sending, so traffic in one direction holds up the
 * other for this part of its time. Fitted to bench/slow_link. */
#define CROSSTALK 0.7

/* Unlike fmax, this is inlined. */
static double later(double a, double b)
{
    return a > b ? a : b;
}

double evener_link_seconds(evener_link link, double bytes)
{
    return link.bandwidth > 0 ? bytes / link.bandwidth : 0;
}

double evener_timeline_transfer(evener_timeline *sender, evener_timeline *receiver, double bytes)
{
    const double start = evener_timeline_asks_at(receiver) + receiver->link.latency + sender->link.latency;
    const double sending = evener_link_seconds(sender->link, bytes);
    const double receiving = evener_link_seconds(receiver->link, bytes);

    sender->out_free = later(sender->out_free, start) + sending;
    sender->in_free += CROSSTALK * sending;
    receiver->in_free = later(receiver->in_free, start) + receiving;
    receiver->out_free += CROSSTALK * receiving;
    return later(sender->out_free, receiver->in_free);
}

void evener_timeline_compute(evener_timeline *timeline, double arrived, double seconds)
{
    timeline->time = later(timeline->time, arrived) + seconds;
    timeline->ended[timeline->step++ % timeline->buffers] = timeline->time;
}

void evener_timeline_step(evener_timeline *timeline, double received, double sent, double seconds)
{
    const double transfer = evener_link_seconds(timeline->link, received + CROSSTALK * sent);
    const double start = evener_timeline_asks_at(timeline) + (transfer > 0 ? 2 * timeline->link.latency : 0);

    timeline->in_free = later(timeline->in_free, start) + transfer;
    evener_timeline_compute(timeline, timeline->in_free, seconds);
}
