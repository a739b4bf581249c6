/* The engine's calls for Evener's own ways in. They take products by columns, whose arguments the caller has checked.
 *
 * Suboptions of evener_engine_open:
 *   gpus      none, all (the default), or numbers with colons between them; g=N is gpus=N
 *   backend   cuda or simulated for the GPUs, or a BLAS for the CPU
 *   threads   those that copy for the GPUs; by default the process's cores
 *   mem, throttle, arithmetic   for each GPU
 *   sharers   the processes that use these GPUs at once, and so divide their memory
 *   offload   auto, or always: every product goes to the GPUs, however small, and in int8 if that is asked for
 *   measure   yes, or no: a device with no cached model is not used, unless offload=always */
#ifndef EVENER_ENGINE_ENGINE_H
#define EVENER_ENGINE_ENGINE_H

#include <evener/backend.h>
#include <evener/facts.h>

/* BLAS's arguments as such a product. By rows, the same memory holds the transposes, and C' = B' A'. */
static inline evener_product evener_by_columns(evener_order order, evener_product p)
{
    const evener_shape s = p.shape;

    if (order == EVENER_ROW_MAJOR) {
        p = (evener_product){s, p.b, p.a, p.c};
        p.shape.form_a = s.form_b, p.shape.m = s.n, p.shape.lda = s.ldb;
        p.shape.form_b = s.form_a, p.shape.n = s.m, p.shape.ldb = s.lda;
    }
    return p;
}

static inline void evener_read_scalar(evener_type type, const void *scalar, double value[2])
{
    for (int part = 0; part < (evener_is_complex(type) ? 2 : 1); part++)
        value[part] = evener_is_single(type) ? ((const float *)scalar)[part] : ((const double *)scalar)[part];
}

evener_status evener_engine_multiply(evener_engine *engine, const evener_product *product, evener_error *error);

/* The seconds that evener_engine_multiply is predicted to take on malloc's memory. Measures if it has to. */
evener_status evener_engine_price(evener_engine *engine, const evener_shape *shape, double *seconds,
                                  evener_error *error);

/* The seconds that a good BLAS on `threads` threads would take; 0 if there is no model of the CPU. */
double evener_engine_rival_price(evener_engine *engine, const evener_shape *shape, int threads);

/* For a caller with a BLAS of its own, which the engine's CPU would only duplicate. Multiplies on the GPUs if the
 * models say that this is clearly faster than a good BLAS on `threads` threads, and they are free and have kept up with
 * their price of late. Otherwise it sets *done to false and touches nothing. Under offload=always it multiplies unless
 * the GPUs have no room, on the CPU if there are none. It fails only once C may have changed. */
evener_status evener_engine_offload(evener_engine *engine, const evener_product *product, int threads, bool *done,
                                    evener_error *error);

/* After evener_engine_measure: NULL, or why the next program will not find a measured model in the cache. */
const char *evener_engine_unkept(const evener_engine *engine);

/* The suboption gpus or g; NULL if that is missing, or all. */
const char *evener_listed_gpus(const evener_facts *options);

int evener_engine_gpus(const evener_engine *engine);

#endif
