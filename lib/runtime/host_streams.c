#include "runtime/host_streams.h"

#include <string.h>

/* Pages are faulted in so many copies ahead, or further when there is nothing else to do. */
enum { LEAST_LEAD = 4 };

/* The graph leaves it to a stream's order to keep two writes to the same place apart. */
bool evener_host_has_room(const evener_host_streams *host, size_t operation)
{
    const evener_view *written = &host->graph->operations[operation].views[1];

    for (int i = 0; i < host->count; i++) {
        const evener_view *other = &host->graph->operations[host->under_way[i].operation].views[1];
        if (other->buffer.number == written->buffer.number && evener_views_overlap(other, written))
            return false;
    }
    return host->count < EVENER_MOST_UNDER_WAY;
}

/* False once no copy out is left. */
static bool fault_next(evener_host_streams *host)
{
    while (host->faulted < host->graph->last[EVENER_STAGE_OUT]) {
        const evener_operation *copy = &host->graph->operations[host->faulted++];
        if (copy->stream != EVENER_STAGE_OUT)
            continue;
        if (evener_view_is_untouched(&copy->views[1]))
            evener_copiers_post(host->copiers, &(evener_host_job){.to = copy->views[1]});
        host->lead++;
        return true;
    }
    return false;
}

bool evener_host_begin(evener_host_streams *host, size_t index)
{
    const evener_operation *operation = &host->graph->operations[index];
    const evener_view *views = operation->views;

    if (evener_pins(operation)) {
        if (!host->device->backend->pin(host->device->handle, evener_view_address(views), evener_view_span(views),
                                        operation->opcode == EVENER_PIN_READ_ONLY))
            return false;
        host->pinned = index + 1;
    } else {
        if (operation->stream == EVENER_STAGE_OUT) {
            while (host->lead < LEAST_LEAD && fault_next(host))
                continue;
            host->lead--;
        }
        evener_copiers_post(host->copiers, &(evener_host_job){views[0], .to = views[1]});
    }
    host->under_way[host->count].operation = index;
    host->under_way[host->count++].job = evener_copiers_posted(host->copiers);
    return true;
}

size_t evener_host_take_ended(evener_host_streams *host)
{
    const size_t oldest = host->under_way[0].operation;

    if (host->count == 0 || !evener_copiers_are_past(host->copiers, host->under_way[0].job))
        return host->graph->count;
    memmove(host->under_way, host->under_way + 1, (size_t)--host->count * sizeof *host->under_way);
    return oldest;
}

/* Asking the device after every piece would cost a lone thread a tenth of its time. Among many, it does better to keep
 * the device's queues full than to copy. */
void evener_host_work(evener_host_streams *host)
{
    enum { PIECES = 8 };

    if (!host->copiers || (evener_copiers_lack_work(host->copiers) && !fault_next(host)) ||
        evener_copiers_are_many(host->copiers)) {
        sched_yield();
        return;
    }
    for (int i = 0; i < PIECES && !evener_copiers_lack_work(host->copiers); i++) {
        evener_copiers_help(host->copiers);
        if (host->count > 0 && evener_copiers_are_past(host->copiers, host->under_way[0].job))
            return;
    }
}

/* Unpinning waits until the device is idle, so it cannot come sooner. */
void evener_host_finish(evener_host_streams *host)
{
    if (host->copiers)
        evener_copiers_finish(host->copiers, evener_copiers_posted(host->copiers));
    for (size_t i = 0; i < host->pinned; i++)
        if (evener_pins(&host->graph->operations[i]))
            host->device->backend->unpin(host->device->handle, evener_view_address(host->graph->operations[i].views));
}
