#include "blas3/algorithm.h"

#include <inttypes.h>
#include <math.h>

const evener_blas3_algorithm *evener_algorithm_for(const evener_shape *shape)
{
    return shape->count                   ? &evener_batch_algorithm
           : evener_reads_triangle(shape) ? &evener_slab_algorithm
                                          : &evener_gemm_algorithm;
}

/* Only the host can copy just a triangle, and only what it has copied is known after a failure. */
evener_status evener_tune(const evener_rates *rates, const evener_shape *shape, evener_tuning *tuning,
                          evener_error *error)
{
    evener_rates own = *rates;
    evener_shape first = *shape;

    own.staged |= evener_is_single_gemm(shape) ? 0 : 1U << EVENER_RESULT;
    first.routine = shape->routine == EVENER_SYR2K ? EVENER_GEMMT : shape->routine;
    *tuning = (evener_tuning){0};

    const evener_status status = evener_algorithm_for(shape)->tune(&own, &first, tuning, error);
    tuning->seconds = status ? INFINITY : tuning->seconds * evener_flops(shape) / evener_flops(&first);
    return status;
}

double evener_predict_product(const evener_rates *rates, const evener_shape *shape)
{
    evener_tuning tuning;

    if (evener_flops(shape) == 0)
        return 0;
    if (!evener_rates_of_gpu(rates))
        return evener_rates_seconds(rates, shape);
    evener_tune(rates, shape, &tuning, &(evener_error){0});
    return tuning.seconds;
}

evener_status evener_too_little_memory(const evener_rates *rates, const evener_shape *shape, evener_error *error)
{
    return evener_fail(error, EVENER_NO_ROOM,
                       "%s of GPU memory is too little for a %" PRId64 " x %" PRId64 " x %" PRId64
                       " product; raise mem, or free the GPU",
                       evener_bytes_label(rates->memory).text, shape->m, shape->n, shape->k);
}
