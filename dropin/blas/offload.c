#include "offload.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "../common/setting.h"
#include "engine.h"

bool offload_always;
static bool verbose;

/* This thread is in the engine or in the program's BLAS, whose cblas_dgemm may well call dgemm_. Only a valid call sets
 * it, since xerbla may never return. */
static _Thread_local bool inside __attribute__((tls_model("initial-exec")));

/* Likewise in the program's LAPACK, where gesv may call getrf. The products that it asks of its BLAS are still offered.
 */
static _Thread_local bool inside_lapack __attribute__((tls_model("initial-exec")));

/* For the account, the same for a call that was not checked: where the stack was. Calls from deeper are its own. */
static _Thread_local uintptr_t unchecked __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void read_environment(void)
{
    verbose = verbosity() > 0;
    offload_always = has_option("offload=always");
}

static bool watch_unchecked(int row, passage *passing, const char *reason)
{
    if (inside || (uintptr_t)__builtin_frame_address(0) < unchecked)
        return false;
    unchecked = (uintptr_t)__builtin_frame_address(0);
    passing->valid = false;
    passing->row = row;
    passing->reason = reason;
    passing->timed.function = NULL;
    return passing->watched = true;
}

static void start_clock(passage *passing, int weight)
{
    passing->weight = weight;
    if (weight)
        passing->began = timings_now();
}

void count_tiny(int row, passage *passing)
{
    if (!inside_lapack && watch_unchecked(row, passing, NULL))
        start_clock(passing, account_small(row));
}

void conclude(const passage *passing)
{
    const double seconds = passing->weight ? timings_now() - passing->began : 0;

    if (passing->valid)
        *(passing->lapack ? &inside_lapack : &inside) = false;
    else
        unchecked = 0;
    if (passing->timed.function)
        timings_add(passing->timed, seconds);
    if (passing->reason)
        account_large(passing->row, seconds, passing->reason, 0);
    else if (passing->weight)
        account_small_time(passing->row, seconds * passing->weight);
}

/* What is on offer to the engine: a call, or a group of one. */
typedef struct {
    const own_routine *own;
    bool cblas;
    const evener_product *product;         /* for LAPACK, a gemm of as many flops */
    const evener_lapack_arguments *lapack; /* NULL for a product */
    int64_t info;
    timed_call timed;
    double saved;
    _Atomic bool rescued; /* the program's BLAS had to finish it */
} offer;

static evener_status finish(void *context, const evener_product *part, evener_error *error)
{
    offer *o = context;
    const bool was_inside = inside;

    (void)error;
    inside = true;
    o->rescued = true;
    call_own_gemm(o->own, o->cblas, part);
    inside = was_inside;
    return EVENER_OK;
}

/* Returns whether the work is done. `why` is left empty only if a GPU did it. */
static bool attempt(offer *o, evener_error *why)
{
    const evener_shape *s = &o->product->shape;
    const double began = timings_now(), timed = timings_predict(o->timed);
    const double guess = evener_guess_seconds(s, o->timed.cores);
    const evener_host_blas host = {timed > 0   ? timed
                                   : o->lapack ? evener_lapack_seconds(&o->lapack->call, guess)
                                               : guess,
                                   finish, o};
    const bool patient = offload_always || evener_most_seconds(host.seconds) > 1e-6 * EVENER_OPENING;
    const char *reason = !o->own->gemm ? "its library has no gemm, which a GPU's failure would need"
                         : !evener_rounds_to_nearest()
                             ? EVENER_ROUNDING_IS_DIRECTED
                             : engine_prepare(s->type, o->lapack != NULL, o->timed.cores, host.seconds, patient);

    if (!reason && !offload_always && timings_are_due(o->timed))
        reason = TIMING_IS_DUE;
    evener_describe(why, "%s", reason ? reason : "");

    const double start = timings_now();
    if (reason ||
        !(o->lapack ? engine_offload_lapack(o->lapack, &host, &o->info, why) : engine_offload(o->product, &host, why)))
        return false;
    timings_add_offload(o->timed, timings_now() - start);
    if (o->rescued && !o->lapack)
        evener_describe(why, "a GPU failed");
    o->saved = *why->message ? 0 : host.seconds - (timings_now() - began);
    return true;
}

static words sizes_of(const offer *o)
{
    const evener_shape *s = &o->product->shape;
    const evener_lapack_call *call = o->lapack ? &o->lapack->call : NULL;
    const int64_t more = call ? call->nrhs : s->count;
    words sizes;
    const int length =
        call ? snprintf(sizes.text, sizeof sizes.text, "m=%" PRId64 " n=%" PRId64, call->m, call->n)
             : snprintf(sizes.text, sizeof sizes.text, "m=%" PRId64 " n=%" PRId64 " k=%" PRId64, s->m, s->n, s->k);

    if (more)
        snprintf(sizes.text + length, sizeof sizes.text - (size_t)length, " %s=%" PRId64, call ? "nrhs" : "count",
                 more);
    return sizes;
}

static void tell(const offer *o, bool done, const char *reason)
{
    dprintf(STDERR_FILENO, "evener: %s%s %s threads=%d: %s%s\n", rank_words().text, o->own->name, sizes_of(o).text,
            o->timed.cores,
            !done     ? o->lapack ? "own LAPACK: " : "own BLAS: "
            : *reason ? "on the CPU: "
                      : "offloaded",
            *reason ? reason : engine_account().text);
}

/* BLAS is no point of cancellation. */
static bool make_offer(offer *o, evener_error *why)
{
    const int programs_errno = errno;
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    o->timed = (timed_call){o->own->function, own_threads(o->own), &o->product->shape};
    const bool done = attempt(o, why);
    if (verbose)
        tell(o, done, why->message);
    pthread_setcancelstate(cancel_state, NULL);
    errno = programs_errno;
    return done;
}

static bool is_large(const evener_shape *shape)
{
    return offload_always || evener_product_repays(shape, EVENER_PREDICTING);
}

static void next_group(blas_call *call)
{
    if (call->routine->batch == GROUPED)
        call_skip_groups(call, 1);
}

/* False unless all of them are valid. */
static bool check_groups(blas_call call, evener_product *last, bool *any_large)
{
    const int64_t groups = call_groups(&call);

    for (int64_t group = 0; group < groups; group++, next_group(&call)) {
        if (!call_product(&call, last))
            return false;
        *any_large |= is_large(&last->shape);
    }
    return groups > 0;
}

/* Once the engine has taken a group, the others go to the program's BLAS from here, in runs. */
static bool offer_groups(blas_call call, passage *passing)
{
    const int64_t groups = call_groups(&call);
    const double began = timings_now();
    blas_call run = call;
    int64_t waiting = 0;
    bool on_gpu = false;
    double saved = 0;

    for (int64_t group = 0; group < groups; group++, next_group(&call)) {
        offer o = {call.own, call.routine->cblas, .product = &passing->product};
        if (call_product(&call, &passing->product) && is_large(&passing->product.shape) &&
            make_offer(&o, &passing->why)) {
            on_gpu |= !*passing->why.message;
            saved += o.saved;
            if (waiting > 0)
                call_own_groups(&run, waiting);
            waiting = 0;
        } else if (waiting++ == 0) {
            run = call;
        }
        if (groups == 1)
            passing->timed = o.timed;
    }
    passing->reason = passing->why.message;
    if (waiting == groups)
        return false;
    if (waiting > 0)
        call_own_groups(&run, waiting);
    account_large(passing->row, timings_now() - began, on_gpu ? NULL : passing->reason, saved);
    return true;
}

static bool pass_unoffered(int row, passage *passing, const char *reason)
{
    if (account && watch_unchecked(row, passing, reason))
        start_clock(passing, 1);
    return false;
}

static bool pass_unread(const own_routine *own, int row, passage *passing)
{
    return pass_unoffered(row, passing,
                          own->bits ? "the arguments are not valid"
                                    : "its library has no dcopy to tell the width of its integers");
}

static void watch(int row, bool lapack, passage *passing)
{
    inside = passing->watched = passing->valid = true;
    passing->lapack = lapack;
    passing->row = row;
    passing->reason = NULL;
    passing->timed.function = NULL;
}

static bool pass_on(passage *passing, bool large)
{
    if (!large)
        account_small(passing->row);
    start_clock(passing, large || account);
    return false;
}

bool offload(const blas_call *call, passage *passing)
{
    bool large = false;

    passing->watched = false;
    if (inside)
        return false;
    if (!call->own->bits || !check_groups(*call, &passing->product, &large))
        return pass_unread(call->own, call->routine->row, passing);

    watch(call->routine->row, false, passing);
    if (!large || !offer_groups(*call, passing))
        return pass_on(passing, large);
    inside = false;
    return true;
}

static bool is_singular(const evener_product *trsm)
{
    const evener_shape *s = &trsm->shape;

    for (int64_t i = 0; s->diag != EVENER_UNIT && i < s->m; i++) {
        double entry[2] = {0};
        evener_read_scalar(s->type, (const char *)trsm->a + i * (s->lda + 1) * evener_element_bytes(s->type), entry);
        if (entry[0] == 0 && entry[1] == 0)
            return true;
    }
    return false;
}

bool offload_unless_singular(const blas_call *trsm, passage *passing)
{
    passing->watched = false;
    if (trsm->own->bits && call_product(trsm, &passing->product) && is_singular(&passing->product))
        return pass_unoffered(trsm->routine->row, passing, "the matrix is singular");
    return offload(trsm, passing);
}

bool offload_lapack(const lapack_call *call, passage *passing, int64_t *info)
{
    evener_lapack_arguments arguments;
    offer o = {call->own, .product = &passing->product, .lapack = &arguments};

    passing->watched = false;
    if (inside || inside_lapack)
        return false;
    if (!call->own->bits || !read_lapack_call(call, &arguments))
        return pass_unread(call->own, lapack_row(call->routine), passing);

    watch(lapack_row(call->routine), true, passing);
    passing->product.shape = evener_gemm_like(&arguments.call);
    const bool large = is_large(&passing->product.shape);
    const double began = large ? timings_now() : 0;
    const bool done = large && make_offer(&o, &passing->why);

    inside = false;
    *info = o.info;
    if (done) {
        account_large(passing->row, timings_now() - began, *passing->why.message ? passing->why.message : NULL,
                      o.saved);
        return true;
    }
    inside_lapack = true;
    passing->timed = o.timed;
    passing->reason = large ? passing->why.message : NULL;
    return pass_on(passing, large);
}
