#include "offload.h"

#include <inttypes.h>

#include "../common/setting.h"
#include "../common/timings.h"
#include "engine.h"

/* About 400 cubed. Below it a GPU cannot win even against one core. */
double offload_least = 0x1p26;

static bool always, verbose;

__attribute__((constructor)) static void read_environment(void)
{
    verbose = verbosity() > 0;
    if ((always = has_option("offload=always")))
        offload_least = 0;
}

/* NULL if the engine multiplied, else why it did not. */
static const char *attempt(const char *name, const evener_product *product, int threads, evener_error *error)
{
    const evener_shape *s = &product->shape;
    const char *reason =
        engine_prepare(s->type, threads, always || guessed_seconds(s, threads) > SECONDS_WORTH_OPENING);
    bool done = false;

    if (reason)
        return reason;
    if (engine_offload(product, threads, &done, error) == EVENER_OK)
        return done ? NULL : "the GPUs have no model or no room, are busy, or would be no faster";
    require_fresh_start(name, s, error);
    return error->message;
}

bool offload(blas_call *call)
{
    const char *name = call->name;
    const evener_product *product = &call->product;
    const int threads = call->threads;
    const evener_shape *s = &product->shape;
    evener_error error;
    const char *reason = attempt(name, product, threads, &error);

    if (verbose)
        fprintf(stderr, "evener: %s m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " threads=%d: %s%s\n", name, s->m, s->n,
                s->k, threads, reason ? "own BLAS: " : "offloaded",
                reason              ? reason
                : engine_has_gpus() ? tally_words(engine_tally()).text
                                    : ", with no GPU");
    call->passed_on = timings_now();
    return !reason;
}

void offload_passed(const blas_call *call)
{
    timings_add((timed_call){call->function, call->threads, &call->product.shape}, timings_now() - call->passed_on);
}
