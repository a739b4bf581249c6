/* Cholesky as a routine library, from malloc's memory to malloc's memory through the engine. A unit is the work of
 * order 100, so d units are one matrix of order 100 times the cube root of d. */
#include <evener/routine.h>
#include <math.h>
#include <stdlib.h>

#include "base/options.h"
#include "engine/factorise.h"

enum { UNIT_ORDER = 100 };

typedef struct {
    evener_engine *engine;
    evener_type type;
    int64_t n;
    char *matrix, *factor;
} cholesky;

static void close_device(void *device)
{
    evener_engine_close(((cholesky *)device)->engine);
    free(device);
}

/* The engine gets this one device. */
static evener_status open_engine(const evener_facts *options, bool gpu, evener_engine **engine, evener_error *error)
{
    const char *number = evener_facts_get(options, "g");
    evener_facts own = {0};
    evener_status status = evener_facts_set(&own, error, "gpus", "%s", !gpu ? "none" : number ? number : "0");
    char *text = NULL;

    for (const char *const *key = (const char *[]){"threads", "mem", "arithmetic", NULL}; *key && !status; key++)
        if (evener_facts_get(options, *key))
            status = evener_facts_set(&own, error, *key, "%s", evener_facts_get(options, *key));
    if (!status &&
        !(status = evener_facts_set(&own, error, "backend", "%s", evener_backend_chosen(options, DEFAULT_BACKEND))) &&
        !(status = evener_facts_set(&own, error, "offload", gpu ? "always" : "auto")))
        status = (text = evener_options_text(&own)) ? evener_engine_open(text, engine, error) : evener_no_memory(error);
    free(text);
    evener_facts_free(&own);
    return status;
}

static evener_status open_device(const evener_facts *options, void **device, evener_facts *facts, evener_error *error)
{
    const bool gpu = evener_backend_is_gpu(evener_backend_chosen(options, DEFAULT_BACKEND));
    cholesky *self = calloc(1, sizeof *self);
    evener_status status;

    if (!self)
        return evener_no_memory(error);
    if ((status = evener_type_of(options, &self->type, error)) ||
        (status = open_engine(options, gpu, &self->engine, error)) ||
        (status = evener_device_describe(&self->engine->members[gpu].worker.device, facts, error)) ||
        (status = evener_facts_set(facts, error, "type", "%c", evener_type_letter(self->type))) ||
        (status = evener_facts_set(
             facts, error, "unit-flops", "%.0f",
             evener_lapack_flops(&(evener_lapack_call){EVENER_POTRF, self->type, .m = UNIT_ORDER, .n = UNIT_ORDER}))))
        close_device(self);
    else
        *device = self;
    return status;
}

static int64_t order_of(int64_t d)
{
    return llround(UNIT_ORDER * cbrt((double)d));
}

static int64_t memory(void *device, int64_t d)
{
    return 2 * order_of(d) * order_of(d) * evener_element_bytes(((cholesky *)device)->type);
}

static evener_status prepare(void *device, int64_t d, evener_work *work, evener_error *error)
{
    cholesky *self = work->data = device;
    const int64_t n = self->n = order_of(d), bytes = memory(self, d);

    if (!(self->matrix = malloc((size_t)bytes)))
        return evener_no_memory(error);
    self->factor = memset(self->matrix + bytes / 2, 0, (size_t)bytes / 2);
    evener_fill_random(self->type, self->matrix, (evener_range){0, n * n}, 1);

    const evener_view a = evener_host_matrix(0, self->type, self->matrix, n, n, n);
    for (int64_t i = 0; i < n; i++)
        evener_set_entry(&a, i, i, 2 * (double)n);
    return EVENER_OK;
}

/* A time in which the CPU finished for a failed GPU is not the GPU's. */
static evener_status execute(void *data, evener_error *error)
{
    const cholesky *self = data;
    const evener_status status = evener_engine_cholesky(self->engine, self->type, self->n, EVENER_COLUMN_MAJOR,
                                                        EVENER_LOWER, self->matrix, self->factor, &(int64_t){0}, error);
    const char *notice = evener_engine_notice(self->engine);

    return notice && !status ? evener_fail(error, EVENER_NO_DEVICE, "%s", notice) : status;
}

static void release(void *data)
{
    free(((cholesky *)data)->matrix);
}

const evener_routine evener_routine_table = {.abi = EVENER_ROUTINE_ABI,
                                             .name = "cholesky",
                                             .options =
                                                 (const char *const[]){"type", "backend", "mem", "arithmetic", NULL},
                                             .open = open_device,
                                             .close = close_device,
                                             .memory = memory,
                                             .prepare = prepare,
                                             .execute = execute,
                                             .release = release};
