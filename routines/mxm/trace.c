/* The last run in Chrome's trace format: a process for each rank, and a thread for each stream. */
#include "mxm_col.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>

#include "base/file.h"

static const char *const stream_names[EVENER_STREAMS] = {"upload",   "multiply", "multiply",
                                                         "download", "stage",    "stage"};

static void add_rank(json_t *list, int rank, const char *device, const evener_event events[], int count, double origin)
{
    bool named[EVENER_STREAMS] = {0};

    json_array_append_new(list, json_pack("{ss ss si s{so}}", "ph", "M", "name", "process_name", "pid", rank, "args",
                                          "name", json_sprintf("%d: %s", rank, device)));
    for (int i = 0; i < count; i++) {
        const int stream = (int)events[i].stream;
        const evener_span span = events[i].span;
        if (!named[stream])
            json_array_append_new(list, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", "thread_name", "pid", rank,
                                                  "tid", stream, "args", "name", stream_names[stream]));
        named[stream] = true;
        json_array_append_new(list, json_pack("{ss ss ss si si sf sf}", "ph", "X", "name", stream_names[stream], "cat",
                                              stream_names[stream], "pid", rank, "tid", stream, "ts",
                                              1e6 * (span.start - origin), "dur", 1e6 * (span.end - span.start)));
    }
}

static evener_status save(const char *path, json_t *list, evener_error *error)
{
    json_t *trace = json_pack("{sO}", "traceEvents", list);
    evener_output output;
    evener_status status = trace ? evener_output_open(&output, path, error) : evener_no_memory(error);

    if (!status) {
        json_dumpf(trace, output.stream, JSON_COMPACT | JSON_REAL_PRECISION(10));
        status = evener_output_commit(&output, EVENER_OK, error);
    }
    json_decref(trace);
    return status;
}

/* Collective. The first rank that was given a file. */
static bool is_writer(const multiplication *m)
{
    int writer = m->arguments.trace ? m->job.rank : INT_MAX;

    MPI_Allreduce(MPI_IN_PLACE, &writer, 1, MPI_INT, MPI_MIN, m->job.all);
    return writer == m->job.rank;
}

evener_status trace_vet(const multiplication *m, evener_error *error)
{
    return evener_agree(
        m->job.all,
        is_writer(m) ? evener_output_vet(m->arguments.trace, "{\"traceEvents\"", "a trace", error) : EVENER_OK, error);
}

/* Every rank hears every other's events. */
evener_status trace_write(multiplication *m, const outcome all[], evener_error *error)
{
    const bool writes = is_writer(m);
    json_t *list = writes ? json_array() : NULL;
    evener_status status = EVENER_OK;

    for (int rank = 0; rank < m->job.size && !status; rank++) {
        int count = (int)m->worker.event_count;
        double origin = m->started; /* each host has its own clock */
        MPI_Bcast(&count, 1, MPI_INT, rank, m->job.all);
        MPI_Bcast(&origin, 1, MPI_DOUBLE, rank, m->job.all);
        evener_event *heard = calloc((size_t)count + 1, sizeof *heard);
        evener_event *events = rank == m->job.rank ? m->worker.events : heard;

        status = evener_agree(m->job.all, heard ? EVENER_OK : evener_no_memory(error), error);
        if (heard && !status) {
            MPI_Bcast(events, count * (int)sizeof *events, MPI_BYTE, rank, m->job.all);
            if (list)
                add_rank(list, rank, all[rank].device, events, count, origin);
        }
        free(heard);
    }
    if (!status && writes)
        status = save(m->arguments.trace, list, error);
    json_decref(list);
    return evener_agree(m->job.all, status, error);
}
