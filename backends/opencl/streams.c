/* Enqueueing operations and events. A stream is an in-order command queue. */
#include "opencl.h"

#include <stdlib.h>

static void release(cl_event *event)
{
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

cl_event *opencl_next_event(opencl_device *device, evener_stream stream)
{
    release(&device->last[stream]);
    return &device->last[stream];
}

void opencl_forget_events(opencl_device *device)
{
    for (int stream = 0; stream < EVENER_DEVICE_STREAMS; stream++)
        release(&device->last[stream]);
    while (device->event_count > 0)
        release(&device->events[--device->event_count]);
    free(device->events);
    device->events = NULL;
}

evener_status opencl_begin(void *handle, const evener_operation operations[], size_t count, size_t events, bool timed,
                           evener_error *error)
{
    opencl_device *device = handle;

    (void)operations, (void)count, (void)timed;
    opencl_forget_events(device);
    if (!(device->events = calloc(events + 1, sizeof(cl_event))))
        return evener_no_memory(error);
    device->event_count = events;
    return EVENER_OK;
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
    cl_int result = CL_SUCCESS;

    if (!device->last[stream])
        result = clEnqueueMarkerWithWaitList(device->queues[stream], 0, NULL, &device->last[stream]);
    device->events[event] = device->last[stream];
    device->last[stream] = NULL;
    return check(result == CL_SUCCESS ? clFlush(device->queues[stream]) : result, "to order work", error);
}

evener_status opencl_wait(void *handle, evener_stream stream, size_t event, evener_error *error)
{
    opencl_device *device = handle;

    return check(clEnqueueBarrierWithWaitList(device->queues[stream], 1, &device->events[event], NULL), "to order work",
                 error);
}

/* The state of a command that has failed is a negative status. */
evener_status opencl_query(void *handle, size_t event, bool *happened, evener_error *error)
{
    const opencl_device *device = handle;
    cl_int state = CL_QUEUED;
    const cl_int result =
        clGetEventInfo(device->events[event], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);

    *happened = state == CL_COMPLETE;
    return check(state < 0 ? state : result, "during a product", error);
}

evener_status opencl_finish(void *handle, evener_error *error)
{
    const opencl_device *device = handle;
    cl_int first = CL_SUCCESS;

    for (int stream = 0; stream < EVENER_DEVICE_STREAMS; stream++) {
        const cl_int result = clFinish(device->queues[stream]);
        first = first == CL_SUCCESS ? result : first;
    }
    evener_status status = check(first, "during a product", error);
    for (size_t event = 0; event < device->event_count && !status; event++)
        if (device->events[event])
            status = opencl_query(handle, event, &(bool){false}, error);
    return status;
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
