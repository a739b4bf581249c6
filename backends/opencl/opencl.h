/* Any OpenCL 1.2 device, through CLBlast. */
#ifndef EVENER_OPENCL_H
#define EVENER_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <evener/backend.h>
#include <signal.h>

typedef struct pinned_block {
    struct pinned_block *next;
    cl_mem buffer;
    void *memory;
} pinned_block;

typedef struct command {
    struct command *next;
    cl_event event; /* NULL if it could not be enqueued */
} command;

/* What a run has put in one queue, in order. */
typedef struct {
    command *first, *last;
    command *confirmed; /* it has succeeded, as have all before it; or NULL */
    bool recorded;      /* an event already stands for the last */
} command_list;

typedef struct {
    struct sigaction actions[NSIG];
    stack_t stack;
    sigset_t mask;
} saved_signals;

typedef struct {
    cl_context context;
    cl_command_queue queues[EVENER_DEVICE_STREAMS];
    int64_t memory;    /* the largest workspace */
    unsigned compiled; /* a bit for each type */
    pinned_block *pinned;

    cl_mem workspace;
    /* For each stream that computes: where CLBlast pads and transposes its operands. */
    cl_mem scratch[EVENER_DEVICE_STREAMS];
    size_t scratch_bytes;

    /* With no int8, a run has one thread. */
    command_list commands[EVENER_DEVICE_STREAMS];
    cl_event *events; /* by their numbers; the commands own them */
} opencl_device;

/* CLBlast's statuses extend OpenCL's. */
static inline evener_status check(cl_int result, const char *doing, evener_error *error)
{
    if (result == CL_SUCCESS)
        return EVENER_OK;
    if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY)
        return evener_fail(error, EVENER_NO_ROOM, "OpenCL has too little memory %s", doing);
    return evener_fail(error, EVENER_NO_DEVICE, "OpenCL failed %s, with status %d", doing, (int)result);
}

/* devices.c */
int opencl_count(evener_error *why);
unsigned opencl_vendor(int index);
/* Fills in all of `info` but the memory and the grain. The context lasts as long as the process. */
evener_status opencl_find(int index, cl_device_id *id, cl_context *context, evener_device_info *info,
                          evener_error *error);

/* gemm.c */
cl_int opencl_gemm(opencl_device *device, const evener_operation *operation);
evener_status opencl_compile(void *device, evener_type type, evener_error *error);

/* signals.c */
/* Around calls that may start a driver or its compiler. With `block`, for those that may start its threads, signals
 * wait until the end. */
void opencl_save_signals(saved_signals *saved, bool block);
void opencl_restore_signals(const saved_signals *saved);

/* streams.c */
evener_status opencl_begin(void *device, const evener_operation operations[], size_t count, size_t events, bool timed,
                           evener_error *error);
evener_status opencl_enqueue(void *device, const evener_operation *operation, evener_error *error);
evener_status opencl_record(void *device, evener_stream stream, size_t event, evener_error *error);
evener_status opencl_wait(void *device, evener_stream stream, size_t event, evener_error *error);
evener_status opencl_query(void *device, size_t event, bool *happened, evener_error *error);
evener_status opencl_finish(void *device, evener_error *error);
double opencl_elapsed(void *device, size_t from, size_t to);
void opencl_forget_events(opencl_device *device);
/* The place for the event of the stream's next command; NULL if there is no memory. */
cl_event *opencl_next_event(opencl_device *device, evener_stream stream);

#endif
