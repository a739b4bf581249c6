#include "offload.h"

#include <inttypes.h>
#include <pthread.h>

#include "../common/setting.h"
#include "../common/timings.h"
#include "engine.h"

bool offload_always;
static bool verbose;

__attribute__((constructor)) static void read_environment(void)
{
    verbose = verbosity() > 0;
    offload_always = has_option("offload=always");
}

static timed_call as_timed(const blas_call *call)
{
    return (timed_call){call->function, call->threads, &call->product.shape};
}

/* NULL if the engine multiplied, else why it did not. */
static const char *attempt(blas_call *call, evener_error *why)
{
    const evener_shape *s = &call->product.shape;
    const double timed = timings_predict(as_timed(call));
    const evener_host_blas host = {timed > 0 ? timed : evener_guess_seconds(s, call->threads), call->multiply, call};

    if (!evener_rounds_to_nearest())
        return ROUNDING_IS_DIRECTED;
    const char *reason =
        engine_prepare(s->type, call->threads, offload_always || evener_repays(host.seconds, EVENER_OPENING));
    if (reason)
        return reason;
    if (!offload_always && timings_are_due(as_timed(call)))
        return TIMING_IS_DUE;

    const double start = timings_now();
    if (!engine_offload(&call->product, &host, why))
        return why->message;
    timings_add_offload(as_timed(call), timings_now() - start);
    return NULL;
}

/* gemm is no point of cancellation. */
bool offload(blas_call *call)
{
    const evener_shape *s = &call->product.shape;
    evener_error why;
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    const char *reason = attempt(call, &why);
    if (verbose)
        fprintf(stderr, "evener: %s m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " threads=%d: %s%s\n", call->name, s->m,
                s->n, s->k, call->threads, reason ? "own BLAS: " : "offloaded",
                reason ? reason : engine_account().text);
    pthread_setcancelstate(cancel_state, NULL);
    call->passed_on = timings_now();
    return !reason;
}

void offload_passed(const blas_call *call)
{
    timings_add(as_timed(call), timings_now() - call->passed_on);
}
