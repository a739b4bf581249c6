/* Products on GSL's plain CBLAS, which has no threads or buffers of its own. So it obeys directed rounding, since new
 * threads inherit the caller's mode, where GPUs and the threads that a BLAS started earlier round to nearest. */
#include "engine/private.h"

#include "base/parallel.h"

static const double least_flops = 1e6; /* for each thread */

typedef struct {
    const evener_product *product;
    evener_device device;
    int threads;
} task;

static void multiply_strip(void *context, int index)
{
    const task *all = context;
    const evener_range whole = {0, evener_strips_length(&all->product->shape)};
    const evener_product part = evener_strip(all->product, evener_range_slice(whole, index, all->threads));

    /* That back end cannot fail. */
    evener_worker_multiply(&(evener_worker){.device = all->device}, &part, &(evener_error){0});
}

evener_status evener_engine_multiply_plainly(const evener_engine *engine, const evener_product *product,
                                             evener_error *error)
{
    const double worth = evener_flops(&product->shape) / least_flops;
    task all = {product, .threads = worth < engine->threads ? (int)worth + 1 : engine->threads};
    evener_facts options = {0};
    evener_status status = evener_facts_set(&options, error, "threads", "0");

    if (!status && !(status = evener_device_open(&options, "gsl", &all.device, error)))
        evener_parallel_on(&engine->cpus, all.threads, multiply_strip, &all);
    evener_device_close(&all.device);
    evener_facts_free(&options);
    return status;
}
