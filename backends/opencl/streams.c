/* Enqueueing operations and events. A stream is an in-order command queue. */
#include "opencl.h"

#include <stdlib.h>

cl_event *opencl_next_event(opencl_device *device, evener_stream stream)
{
    command_list *list = &device->commands[stream];
    command *added = calloc(1, sizeof *added);

    if (!added)
        return NULL;
    *(list->last ? &list->last->next : &list->first) = added;
    list->last = added;
    list->recorded = false;
    return &added->event;
}

void opencl_forget_events(opencl_device *device)
{
    for (command_list *list = device->commands; list < device->commands + EVENER_DEVICE_STREAMS; list++) {
        for (command *at = list->first, *next; at; at = next) {
            next = at->next;
            if (at->event)
                clReleaseEvent(at->event);
            free(at);
        }
        *list = (command_list){0};
    }
    free(device->events);
    device->events = NULL;
}

evener_status opencl_begin(void *handle, const evener_operation operations[], size_t count, size_t events, bool timed,
                           evener_error *error)
{
    opencl_device *device = handle;

    (void)operations, (void)count, (void)timed;
    opencl_forget_events(device);
    device->events = calloc(events + 1, sizeof(cl_event));
    return device->events ? EVENER_OK : evener_no_memory(error);
}

static cl_int copy(opencl_device *device, const evener_operation *operation)
{
    const bool up = operation->views[1].buffer.place == EVENER_ON_DEVICE;
    const evener_view *here = &operation->views[!up], *there = &operation->views[up];
    const size_t offset = (size_t)evener_view_offset(there), pitch = (size_t)evener_view_pitch(there),
                 host_pitch = (size_t)evener_view_pitch(here);
    const size_t length = (size_t)evener_view_length(here), columns = (size_t)here->stored.columns.count;
    const size_t corner[] = {offset % pitch, offset / pitch, 0}, host_corner[] = {0, 0, 0},
                 region[] = {length, columns, 1};
    cl_command_queue queue = device->queues[operation->stream];
    cl_event *event = opencl_next_event(device, operation->stream);
    cl_mem workspace = device->workspace;
    char *host = evener_view_address(here);

    if (!event)
        return CL_OUT_OF_HOST_MEMORY;
    if (columns == 1 || (pitch == length && host_pitch == length))
        return up ? clEnqueueWriteBuffer(queue, workspace, CL_FALSE, offset, length * columns, host, 0, NULL, event)
                  : clEnqueueReadBuffer(queue, workspace, CL_FALSE, offset, length * columns, host, 0, NULL, event);
    return up ? clEnqueueWriteBufferRect(queue, workspace, CL_FALSE, corner, host_corner, region, pitch, 0, host_pitch,
                                         0, host, 0, NULL, event)
              : clEnqueueReadBufferRect(queue, workspace, CL_FALSE, corner, host_corner, region, pitch, 0, host_pitch,
                                        0, host, 0, NULL, event);
}

evener_status opencl_enqueue(void *device, const evener_operation *operation, evener_error *error)
{
    return operation->opcode == EVENER_COPY ? check(copy(device, operation), "to copy", error)
                                            : check(opencl_gemm(device, operation), "to multiply", error);
}

/* An operation's own event tells of its failure, which a marker behind it need not. Another queue may wait for an event
 * only once its queue has been flushed. */
evener_status opencl_record(void *handle, evener_stream stream, size_t event, evener_error *error)
{
    opencl_device *device = handle;
    command_list *list = &device->commands[stream];
    cl_int result = CL_SUCCESS;

    if (!list->last || list->recorded) {
        cl_event *marker = opencl_next_event(device, stream);
        if (!marker)
            return evener_no_memory(error);
        result = clEnqueueMarkerWithWaitList(device->queues[stream], 0, NULL, marker);
    }
    device->events[event] = list->last->event;
    list->recorded = true;
    return check(result == CL_SUCCESS ? clFlush(device->queues[stream]) : result, "to order work", error);
}

evener_status opencl_wait(void *handle, evener_stream stream, size_t event, evener_error *error)
{
    opencl_device *device = handle;

    return check(clEnqueueBarrierWithWaitList(device->queues[stream], 1, &device->events[event], NULL), "to order work",
                 error);
}

/* Negative if the command has failed. */
static cl_int state_of(cl_event event)
{
    cl_int state = CL_QUEUED;
    const cl_int result = clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);

    return result == CL_SUCCESS ? state : result;
}

/* OpenCL leaves it to the driver whether the commands behind a failed one fail too, run on what it left, or never end.
 * So each command that has ended is looked at, once. */
static cl_int first_failure(opencl_device *device)
{
    for (command_list *list = device->commands; list < device->commands + EVENER_DEVICE_STREAMS; list++)
        for (command *at = list->confirmed ? list->confirmed->next : list->first; at && at->event; at = at->next) {
            const cl_int state = state_of(at->event);
            if (state < 0)
                return state;
            if (state != CL_COMPLETE)
                break;
            list->confirmed = at;
        }
    return CL_SUCCESS;
}

evener_status opencl_query(void *handle, size_t event, bool *happened, evener_error *error)
{
    opencl_device *device = handle;
    const cl_int state = state_of(device->events[event]), failure = state < 0 ? state : first_failure(device);

    *happened = state == CL_COMPLETE && failure == CL_SUCCESS;
    return check(failure, "during a product", error);
}

evener_status opencl_finish(void *handle, evener_error *error)
{
    opencl_device *device = handle;
    cl_int first = CL_SUCCESS;

    for (int stream = 0; stream < EVENER_DEVICE_STREAMS; stream++) {
        const cl_int result = clFinish(device->queues[stream]);
        first = first == CL_SUCCESS ? result : first;
    }
    return check(first == CL_SUCCESS ? first_failure(device) : first, "during a product", error);
}

static int64_t nanoseconds_at(cl_event event)
{
    cl_ulong end = 0;

    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    return (int64_t)end;
}

double opencl_elapsed(void *handle, size_t from, size_t to)
{
    const opencl_device *device = handle;

    return 1e-9 * (double)(nanoseconds_at(device->events[to]) - nanoseconds_at(device->events[from]));
}
