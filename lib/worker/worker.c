#include "worker/worker.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/number.h"

static evener_event *new_events(evener_worker *worker, size_t count)
{
    evener_event *events = realloc(worker->events, (worker->event_count + count) * sizeof *events);

    if (!events)
        return NULL;
    worker->events = events;
    worker->event_count += count;
    return events + worker->event_count - count;
}

static evener_status trace(evener_worker *worker, const evener_span spans[], double start, evener_error *error)
{
    const evener_graph *graph = &worker->graph;
    evener_event *events = new_events(worker, graph->count);

    for (size_t i = 0; events && i < graph->count; i++)
        events[i] = (evener_event){graph->operations[i].stream, {start + spans[i].start, start + spans[i].end}};
    return events ? EVENER_OK : evener_no_memory(error);
}

static double flops_in(const evener_graph *graph)
{
    double flops = 0;

    for (size_t i = 0; i < graph->count; i++) {
        const evener_shape shape = evener_operation_shape(&graph->operations[i]);
        flops += graph->operations[i].opcode == EVENER_COPY ? 0 : evener_flops(&shape);
    }
    return flops;
}

/* With no memory for the times, it runs untimed and then fails. */
evener_status evener_worker_run(evener_worker *worker, evener_progress *progress, evener_error *error)
{
    evener_execution how = {worker->staging.copiers,
                            .spans = worker->tracing ? calloc(worker->graph.count, sizeof *how.spans) : NULL};
    const double start = evener_now();
    evener_status status = evener_execute(&worker->device, &worker->graph, &how, error);

    if (!status && worker->tracing)
        status = how.spans ? trace(worker, how.spans, start, error) : evener_no_memory(error);
    if (!status && worker->device.throttle > 0)
        evener_device_throttle(&worker->device, start, flops_in(&worker->graph));
    if (progress)
        *progress = how.progress;
    free(how.spans);
    return status;
}

static bool is_for(const evener_tuned_gemm *tuned, const evener_shape *shape, const evener_rates *rates)
{
    const evener_shape *own = &tuned->shape;

    return own->type == shape->type && own->m == shape->m && own->n == shape->n && own->k == shape->k &&
           evener_reads_c(own) == evener_reads_c(shape) && tuned->rates.staged == rates->staged &&
           tuned->rates.arithmetic == rates->arithmetic;
}

static evener_status tune(evener_worker *worker, const evener_shape *shape, evener_error *error)
{
    evener_tuned_gemm fresh = {*shape, .rates = worker->rates};

    if (is_for(&worker->predicted, shape, &worker->rates) && worker->predicted.rates.memory == worker->rates.memory)
        return EVENER_OK;
    const evener_status status = evener_gemm_tune(&worker->rates, shape, &fresh.tuning, &fresh.seconds, error);
    worker->predicted = status ? (evener_tuned_gemm){.seconds = INFINITY} : fresh;
    return status;
}

/* Memory that another back end has pinned is pageable to one that cannot pin it. Where nobody has given the speed of
 * staging, it is taken to keep up with the link. */
static void stage_what_is_not_pinned(evener_worker *worker)
{
    if (evener_device_pins(&worker->device))
        return;
    worker->rates.staged = EVENER_ALL_MATRICES;
    if (worker->rates.stage == 0)
        worker->rates.stage = worker->rates.upload;
}

double evener_worker_predict(evener_worker *worker, const evener_shape *shape)
{
    if (!evener_rates_of_gpu(&worker->rates) || evener_flops(shape) == 0)
        return evener_predict_gemm(&worker->rates, shape);
    stage_what_is_not_pinned(worker);
    tune(worker, shape, &(evener_error){0});
    return worker->predicted.seconds;
}

/* A tuning holds until its workspace is given back, or clearly more memory is free than it was made for. */
static bool is_prepared(const evener_worker *worker, const evener_shape *shape)
{
    return is_for(&worker->prepared, shape, &worker->rates) && worker->device.reserved > 0 &&
           worker->rates.memory < worker->prepared.rates.memory * 17 / 16;
}

evener_status evener_worker_prepare(evener_worker *worker, const evener_shape *shape, evener_error *error)
{
    if (!evener_device_is_gpu(&worker->device) || evener_flops(shape) == 0)
        return EVENER_OK;
    worker->rates.memory = fmin(worker->rates.memory, (double)worker->device.memory);
    stage_what_is_not_pinned(worker);
    if (is_prepared(worker, shape))
        return EVENER_OK;

    worker->prepared = (evener_tuned_gemm){0};
    for (const evener_gemm_tuning *tuning = &worker->predicted.tuning;;) {
        evener_status status;
        if ((status = evener_device_compile(&worker->device, shape->type, error)) ||
            (status = tune(worker, shape, error)))
            return status;

        const int64_t bytes = evener_gemm_workspace_of(shape, tuning).bytes;
        status = evener_device_reserve(&worker->device, bytes, error);
        if (status == EVENER_NO_ROOM) {
            worker->rates.memory = (double)bytes / 2;
            continue;
        }
        if (!status && tuning->staged)
            status = evener_staging_prepare(&worker->staging, &worker->device, tuning->chunk, error);
        if (!status)
            worker->prepared = worker->predicted;
        return status;
    }
}

/* A product with too many operations for one graph is halved between its tiles. */
static evener_status run_tiles(evener_worker *worker, const evener_product *product, evener_error *error)
{
    const evener_gemm_tuning *tuning = &worker->prepared.tuning;
    const evener_shape *s = &product->shape;

    evener_gemm_emit(product, tuning, worker->staging.ring.memory, &worker->tally, &worker->graph);
    if (!worker->graph.overflowed) {
        evener_progress progress;
        const evener_status status = evener_worker_run(worker, &progress, error);
        if (status)
            evener_leftovers_add_undelivered(worker->leftovers, product, &worker->graph, &progress);
        return status;
    }

    const bool wide = s->n > tuning->tile_n;
    evener_box box = {{0, s->m}, {0, s->n}, {0, s->k}};
    evener_range *cut = wide ? &box.columns : &box.rows;
    const int64_t size = cut->count, half = evener_round_up(size / 2, wide ? tuning->tile_n : tuning->tile_m);
    if (half <= 0 || half >= size) {
        evener_leftovers_add(worker->leftovers, product);
        return evener_no_memory(error);
    }

    evener_status status = EVENER_OK;
    for (int i = 0; i < 2; i++) {
        *cut = i == 0 ? (evener_range){0, half} : (evener_range){half, size - half};
        const evener_product part = evener_product_part(product, box);
        if (status)
            evener_leftovers_add(worker->leftovers, &part);
        else
            status = run_tiles(worker, &part, error);
    }
    return status;
}

static evener_status multiply_on_gpu(evener_worker *worker, const evener_product *product, evener_error *error)
{
    const evener_status status = evener_worker_prepare(worker, &product->shape, error);

    if (status)
        evener_leftovers_add(worker->leftovers, product);
    return status ? status : run_tiles(worker, product, error);
}

/* BLAS counts in an int. A longer side is halved. So are the columns of a matrix whose leading dimension is too large,
 * until there is one column, which has no use for it. */
static evener_status multiply_in_parts(const evener_device *device, evener_product product, evener_error *error)
{
    const int64_t longest = device->info.longest ? device->info.longest : INT_MAX;
    evener_shape *s = &product.shape;
    evener_box box = {{0, s->m}, {0, s->n}, {0, s->k}};
    const struct {
        int64_t *ld;
        evener_range *rows, *columns;
    } stored[] = {{&s->lda, s->trans_a ? &box.k : &box.rows, s->trans_a ? &box.rows : &box.k},
                  {&s->ldb, s->trans_b ? &box.columns : &box.k, s->trans_b ? &box.k : &box.columns},
                  {&s->ldc, &box.rows, &box.columns}};
    evener_range *cut = NULL;

    for (int i = 0; i < 3; i++)
        if (stored[i].columns->count > (*stored[i].ld > longest ? 1 : longest))
            cut = stored[i].columns;
        else if (stored[i].rows->count > longest)
            cut = stored[i].rows;
    if (!cut) {
        for (int i = 0; i < 3; i++)
            *stored[i].ld = *stored[i].ld > longest ? stored[i].rows->count : *stored[i].ld;
        return device->backend->multiply(device->handle, &product, error);
    }

    const evener_range whole = *cut;
    evener_status status = EVENER_OK;
    for (int half = 0; half < 2 && !status; half++) {
        *cut = evener_range_slice(whole, half, 2);
        status = multiply_in_parts(device, evener_product_part(&product, box), error);
    }
    return status;
}

static evener_status multiply_on_cpu(evener_worker *worker, const evener_product *product, evener_error *error)
{
    const evener_shape *s = &product->shape;
    const double start = evener_now();
    evener_status status = multiply_in_parts(&worker->device, *product, error);

    if (status)
        return status;
    evener_device_throttle(&worker->device, start, evener_flops(s));

    if (worker->tracing) {
        evener_event *event = new_events(worker, 1);
        if (!event)
            return evener_no_memory(error);
        *event = (evener_event){EVENER_COMPUTE, {start, evener_now()}};
    }
    return EVENER_OK;
}

evener_status evener_worker_multiply(evener_worker *worker, const evener_product *product, evener_error *error)
{
    const evener_shape *s = &product->shape;

    if (s->m == 0 || s->n == 0)
        return EVENER_OK;
    if (s->k == 0 || (s->alpha[0] == 0 && s->alpha[1] == 0)) {
        evener_product_scale(product);
        return EVENER_OK;
    }
    return (evener_device_is_gpu(&worker->device) ? multiply_on_gpu : multiply_on_cpu)(worker, product, error);
}

void evener_worker_close(evener_worker *worker)
{
    evener_staging_close(&worker->staging, &worker->device);
    evener_device_close(&worker->device);
    evener_graph_free(&worker->graph);
    free(worker->events);
    *worker = (evener_worker){0};
}
