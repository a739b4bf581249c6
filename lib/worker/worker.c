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

static evener_status run_traced(evener_worker *worker, evener_cursor *cursor, evener_error *error)
{
    const size_t count = cursor->count;
    evener_span *spans = calloc(count, sizeof *spans);
    evener_event *events = spans ? new_events(worker, count) : NULL;
    const double start = evener_now();
    evener_status status =
        events ? worker->device.backend->run(worker->device.handle, cursor, spans, error) : evener_no_memory(error);

    for (size_t i = 0; events && i < count; i++)
        events[i] = (evener_event){cursor->operations[i].lane, {start + spans[i].start, start + spans[i].end}};
    free(spans);
    return status;
}

static evener_status run(evener_worker *worker, evener_cursor *cursor, evener_error *error)
{
    const double start = evener_now();
    double flops = 0;
    evener_status status = worker->tracing ? run_traced(worker, cursor, error)
                                           : worker->device.backend->run(worker->device.handle, cursor, NULL, error);

    for (size_t i = 0; i < cursor->count; i++)
        if (evener_multiplies((int)cursor->operations[i].lane))
            flops += evener_flops(&cursor->operations[i].product.shape);
    if (!status)
        evener_device_pace(&worker->device, start, flops);
    return status;
}

evener_status evener_worker_run(evener_worker *worker, const evener_operation operations[], size_t count,
                                evener_error *error)
{
    evener_cursor cursor = evener_cursor_start(operations, count);

    return run(worker, &cursor, error);
}

static bool is_for(const evener_priced_strategy *quote, const evener_shape *shape, const evener_rates *rates)
{
    const evener_shape *own = &quote->shape;

    return own->type == shape->type && own->m == shape->m && own->n == shape->n && own->k == shape->k &&
           evener_reads_c(own) == evener_reads_c(shape) && quote->rates.staged == rates->staged &&
           quote->rates.arithmetic == rates->arithmetic;
}

static evener_status quote(evener_worker *worker, const evener_shape *shape, evener_error *error)
{
    evener_priced_strategy fresh = {*shape, .rates = worker->rates};

    if (is_for(&worker->quoted, shape, &worker->rates) && worker->quoted.rates.memory == worker->rates.memory)
        return EVENER_OK;
    const evener_status status = evener_choose_strategy(&worker->rates, shape, &fresh.strategy, &fresh.seconds, error);
    worker->quoted = status ? (evener_priced_strategy){.seconds = INFINITY} : fresh;
    return status;
}

double evener_worker_predict(evener_worker *worker, const evener_shape *shape)
{
    if (!evener_rates_of_gpu(&worker->rates) || evener_flops(shape) == 0)
        return evener_predict_gemm(&worker->rates, shape);
    quote(worker, shape, &(evener_error){0});
    return worker->quoted.seconds;
}

static void release_ring(evener_worker *worker)
{
    if (worker->ring_pinned)
        worker->device.backend->unpin(worker->device.handle, worker->ring.memory);
    worker->ring_pinned = false;
    evener_shared_close(&worker->ring);
}

static evener_status prepare_staging(evener_worker *worker, int64_t bytes, evener_error *error)
{
    if (!worker->mover && !(worker->mover = evener_mover_start(worker->threads, worker->cpus)))
        return evener_no_memory(error);
    if (bytes <= worker->ring.key.bytes)
        return EVENER_OK;
    release_ring(worker);

    evener_status status = evener_private_create(bytes, &worker->ring, error);
    if (!status) {
        evener_shared_populate(&worker->ring, 0, 1);
        worker->ring_pinned =
            worker->device.backend->pin(worker->device.handle, worker->ring.memory, worker->ring.key.bytes);
    }
    return status;
}

/* A plan holds until its workspace is given back, or clearly more memory is free than it was made for. */
static bool is_planned(const evener_worker *worker, const evener_shape *shape)
{
    return is_for(&worker->planned, shape, &worker->rates) && worker->device.reserved > 0 &&
           worker->rates.memory < worker->planned.rates.memory * 17 / 16;
}

evener_status evener_worker_prepare(evener_worker *worker, const evener_shape *shape, evener_error *error)
{
    if (!evener_device_is_gpu(&worker->device) || evener_flops(shape) == 0)
        return EVENER_OK;
    worker->rates.memory = fmin(worker->rates.memory, (double)worker->device.memory);
    if (is_planned(worker, shape))
        return EVENER_OK;

    worker->planned = (evener_priced_strategy){0};
    for (const evener_strategy *strategy = &worker->quoted.strategy;;) {
        evener_status status = quote(worker, shape, error);
        if (status)
            return status;

        const int64_t bytes = evener_workspace_of(shape, strategy).bytes;
        status = evener_device_reserve(&worker->device, bytes, error);
        if (status == EVENER_NO_ROOM) {
            worker->rates.memory = (double)bytes / 2;
            continue;
        }
        if (!status && strategy->staged)
            status = prepare_staging(worker, EVENER_RING_SLOTS * strategy->chunk, error);
        if (!status)
            worker->planned = worker->quoted;
        return status;
    }
}

/* A product with too many operations for one schedule is halved between its tiles. */
static evener_status run_tiles(evener_worker *worker, const evener_product *product, evener_error *error)
{
    const evener_strategy *strategy = &worker->planned.strategy;
    const evener_shape *s = &product->shape;

    evener_plan(product, strategy, (evener_host_side){worker->ring.memory, worker->mover, &worker->tally},
                &worker->schedule);
    if (!worker->schedule.overflowed) {
        evener_cursor cursor = evener_cursor_start(worker->schedule.operations, worker->schedule.count);
        const evener_status status = run(worker, &cursor, error);
        if (status)
            evener_leftovers_add_undelivered(worker->leftovers, product, &cursor);
        return status;
    }

    const bool wide = s->n > strategy->tile_n;
    evener_box box = {{0, s->m}, {0, s->n}, {0, s->k}};
    evener_range *cut = wide ? &box.columns : &box.rows;
    const int64_t size = cut->count, half = evener_round_up(size / 2, wide ? strategy->tile_n : strategy->tile_m);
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
    evener_device_pace(&worker->device, start, evener_flops(s));

    if (worker->tracing) {
        evener_event *event = new_events(worker, 1);
        if (!event)
            return evener_no_memory(error);
        *event = (evener_event){EVENER_MULTIPLY, {start, evener_now()}};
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
    evener_mover_stop(worker->mover);
    release_ring(worker);
    evener_device_close(&worker->device);
    evener_schedule_free(&worker->schedule);
    free(worker->events);
    *worker = (evener_worker){0};
}
