#include "worker/lapack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Nothing says that a smaller panel needs less, so the back end is asked about each. */
static evener_status ask_for_scratch(const evener_device *gpu, const evener_lapack_call *call,
                                     evener_lapack_tuning *tuning, evener_error *error)
{
    const evener_emitter e = evener_emitter_of(call, tuning, NULL, NULL, &(evener_graph){0});
    const int64_t order = evener_lapack_order(call);
    const bool lu = evener_is_lu(call->routine);
    int saved = 0;
    evener_status status = gpu->backend->enter ? gpu->backend->enter(gpu->handle, &saved, error) : EVENER_OK;

    tuning->scratch = 0;
    for (int64_t first = 0, bytes = 0; first < order && !status; first += tuning->panel) {
        const evener_range columns = evener_panel_at(&e, first, order);
        const evener_operation panel = {
            call->routine == EVENER_SYEVD ? EVENER_EIGEN
            : lu                          ? EVENER_LU
                                          : EVENER_CHOLESKY,
            .views = {evener_part(e.a, lu ? evener_between(first, call->m) : columns, columns)}, .uplo = call->uplo,
            .vectors = call->vectors};
        status = gpu->backend->prepare_lapack(gpu->handle, &panel, &bytes, error);
        tuning->scratch = evener_max(tuning->scratch, bytes);
    }
    if (gpu->backend->leave)
        gpu->backend->leave(saved);
    return status;
}

evener_status evener_worker_prepare_lapack(evener_worker *gpu, const evener_lapack_call *call,
                                           evener_lapack_tuning *tuning, evener_error *error)
{
    const bool has_panels = evener_factorises(call->routine) || call->routine == EVENER_SYEVD;
    evener_status status = has_panels ? ask_for_scratch(&gpu->device, call, tuning, error) : EVENER_OK;

    /* The workspace that a product was tuned for may have been given back since, and this one may be smaller. */
    gpu->prepared = (evener_tuned_product){0};
    if (status == EVENER_SYSTEM)
        gpu->device.info.lapack = false;
    if (status)
        return status;
    status = evener_device_reserve(&gpu->device, tuning->bytes + tuning->scratch, error);
    if (status == EVENER_NO_ROOM && tuning->int8.side) {
        *tuning = evener_lapack_without_int8(call, *tuning);
        status = evener_device_reserve(&gpu->device, tuning->bytes + tuning->scratch, error);
    }
    return status ? status : evener_staging_prepare(&gpu->staging, &gpu->device, tuning->chunk, error);
}

typedef struct {
    evener_worker *gpu;
    evener_threads threads;
    const evener_lapack_call *call;
    const evener_lapack_tuning *tuning;
    evener_view notes;
    evener_error *error;
} attempt;

/* Counts the columns that reach this buffer, even if the run fails. */
static evener_status run_graph(const attempt *a, void (*emit)(evener_emitter *), int buffer, int64_t *columns)
{
    evener_graph *graph = &a->gpu->graph;
    evener_emitter e = evener_emitter_of(a->call, a->tuning, a->gpu->staging.ring.memory, a->notes.buffer.host, graph);
    evener_progress progress = {0};

    e.tally = &a->gpu->tally;
    emit(&e);
    if (graph->overflowed)
        return evener_no_memory(a->error);
    const evener_status status = graph->count > 0 ? evener_worker_run(a->gpu, &progress, a->error) : EVENER_OK;
    for (const evener_operation *copy = graph->operations; copy < graph->operations + progress.next[EVENER_STAGE_OUT];
         copy++)
        if (copy->stream == EVENER_STAGE_OUT && copy->views[1].buffer.number == buffer)
            *columns += copy->views[1].stored.columns.count;
    return status;
}

static int64_t note(const attempt *a, int64_t panel, int64_t place)
{
    const evener_view one = evener_part(a->notes, (evener_range){place, 1}, (evener_range){panel, 1});
    int32_t value;

    memcpy(&value, evener_view_address(&one), sizeof value);
    return value;
}

/* The first panel's info that lies among so many columns, counted from the matrix's corner. */
static int64_t first_info(const attempt *a, int64_t columns)
{
    const int64_t order = evener_lapack_order(a->call), width = a->tuning->panel;

    for (int64_t first = 0; first < evener_min(columns, order); first += width) {
        const int64_t info = note(a, first / width, evener_min(width, order - first));
        if (info)
            return first + info <= columns ? first + info : 0;
    }
    return 0;
}

/* cuSOLVER takes a column of NaN for one of zeros, where LAPACK passes the NaN on and has info 0. */
static int64_t first_zero_pivot(const attempt *a, int64_t from, int64_t end)
{
    const evener_view lu = evener_matrix_a(a->call);

    for (int64_t i = from; i < end; i++) {
        const evener_range at = {i, 1};
        if (evener_entry(&lu, i, i) != 0)
            continue;
        if (!isnan(evener_largest_part(a->threads, evener_columns_of(lu, at)) +
                   evener_largest_part(a->threads, evener_part(lu, at, (evener_range){0, i}))))
            return i + 1;
        evener_set_entry(&lu, i, i, NAN);
    }
    return 0;
}

/* Gives the delivered columns the pivots of all the delivered columns, and no others. */
static void settle_pivots(const attempt *a, int64_t columns)
{
    const int64_t width = a->tuning->panel, done = evener_min(columns, evener_lapack_order(a->call));
    const int64_t known = evener_min(evener_round_up(done, width), evener_lapack_order(a->call));
    int64_t *const pivots = a->call->pivots;

    for (int64_t i = 0; i < known; i++)
        pivots[i] = i / width * width + note(a, i / width, i % width);
    if (!a->call->a)
        return;
    const evener_view l = evener_columns_of(evener_matrix_a(a->call), (evener_range){0, done});
    evener_swap_rows(a->threads, l, (evener_swaps){pivots, {0, known}, .panel = width});
    evener_swap_rows(a->threads, l, (evener_swaps){pivots, evener_between(done, known), .backwards = true});
}

/* Cholesky's info, for so many columns. OpenBLAS takes NaN for a pivot, and so at times does cuSOLVER. */
static int64_t first_bad_pivot(const evener_lapack_call *call, int64_t info, int64_t columns)
{
    const evener_view a = evener_matrix_a(call);

    for (int64_t i = 0; i < (info ? info : columns); i++)
        if (!(creal(evener_entry(&a, i, i)) > 0))
            return i + 1;
    return info;
}

static void make_diagonal_real(const evener_lapack_call *call, int64_t count)
{
    const evener_view a = evener_matrix_a(call);

    for (int64_t i = 0; i < count && evener_is_complex(call->type); i++)
        evener_set_entry(&a, i, i, creal(evener_entry(&a, i, i)));
}

static evener_status deliver_a(const attempt *a, evener_delivered *got)
{
    const evener_lapack_call *call = a->call;
    const evener_status status = run_graph(a, evener_emit_for_a, EVENER_DELIVERED_A, &got->columns);
    const int64_t known = status ? got->columns : call->n;

    if (evener_factorises(call->routine))
        got->info = first_info(a, known);
    if (evener_factorises(call->routine) && evener_is_lu(call->routine))
        settle_pivots(a, known);
    else if (evener_factorises(call->routine))
        got->info = first_bad_pivot(call, got->info, known);
    if (got->info && evener_is_lu(call->routine) && call->a)
        got->info = first_zero_pivot(a, got->info - 1, evener_min(known, call->m));
    if (call->routine == EVENER_GETRI && !status)
        evener_unswap_columns(a->threads, evener_matrix_a(call), call->pivots);
    if (!evener_is_lu(call->routine) && call->routine != EVENER_POTRS)
        make_diagonal_real(call, known > call->n ? known - call->n : known);
    return status;
}

static void swap_b(const attempt *a, evener_range columns, bool backwards)
{
    if (evener_is_lu(a->call->routine))
        evener_swap_rows(a->threads, evener_columns_of(evener_matrix_b(a->call), columns),
                         (evener_swaps){a->call->pivots, {0, a->call->n}, .backwards = backwards});
}

/* A's pivots come before a plain solve, and after a transposed one. */
static evener_status deliver_b(const attempt *a, evener_delivered *got)
{
    const bool plain = a->call->trans == EVENER_PLAIN;

    if (plain)
        swap_b(a, (evener_range){0, a->call->nrhs}, false);
    const evener_status status = run_graph(a, evener_emit_for_b, EVENER_DELIVERED_B, &got->solved);
    swap_b(a, plain ? evener_between(got->solved, a->call->nrhs) : (evener_range){0, got->solved}, true);
    return status;
}

/* Some vectors and some of A would be of no use to anybody, so the vectors gather in the spare columns. A NaN is
 * left to the CPU, as cuSOLVER promises nothing for it. */
static evener_status deliver_eigen(const attempt *a)
{
    const evener_lapack_call *call = a->call;

    if (!isfinite(evener_largest_part(a->threads, evener_triangle_of(evener_matrix_a(call), call->uplo))))
        return evener_fail(a->error, EVENER_NUMERICAL, "the matrix has a NaN or an infinity");
    const evener_status status = run_graph(a, evener_emit_for_a, EVENER_DELIVERED_A, &(int64_t){0});
    if (status || note(a, 0, call->n) != 0)
        return status ? status : evener_fail(a->error, EVENER_NUMERICAL, "the eigenvalues did not converge");
    memcpy(call->values, a->notes.buffer.host, (size_t)(call->n * evener_element_bytes(a->notes.type)));
    if (call->vectors)
        evener_copy_matrix(a->threads, evener_host_matrix(0, call->type, call->spare, call->n, call->n, call->n),
                           evener_matrix_a(call));
    return EVENER_OK;
}

evener_status evener_worker_run_lapack(evener_worker *gpu, evener_threads threads, const evener_lapack_call *call,
                                       const evener_lapack_tuning *tuning, evener_delivered *delivered,
                                       evener_error *error)
{
    attempt a = {gpu, threads, call, tuning, evener_notes_of(call, tuning, NULL), error};

    *delivered = (evener_delivered){0};
    if (!(a.notes.buffer.host = calloc((size_t)a.notes.stored.columns.count, (size_t)evener_view_pitch(&a.notes))))
        return evener_no_memory(error);
    /* LAPACK ignores those imaginary parts, which cuSOLVER does not promise. */
    if (!call->source &&
        (call->routine == EVENER_POTRF || call->routine == EVENER_POSV || call->routine == EVENER_SYEVD))
        make_diagonal_real(call, call->n);
    evener_status status = call->routine == EVENER_SYEVD ? deliver_eigen(&a) : deliver_a(&a, delivered);
    if (!status && !delivered->info && call->nrhs > 0)
        status = deliver_b(&a, delivered);
    free(a.notes.buffer.host);
    return status;
}

typedef struct {
    evener_steps steps;
    evener_worker *worker;
    evener_error *error;
} on_cpu;

static void multiply_on_cpu(evener_steps *steps, const evener_product *product)
{
    on_cpu *cpu = (on_cpu *)steps;

    if (!steps->status)
        steps->status = evener_worker_multiply(cpu->worker, product, cpu->error);
}

static int64_t call_on_cpu(evener_steps *steps, const evener_lapack_call *call)
{
    on_cpu *cpu = (on_cpu *)steps;
    const evener_device *device = &cpu->worker->device;
    const int64_t longest = evener_max(evener_max(call->n, call->nrhs), evener_max(call->lda, call->ldb));
    int64_t info = 0;

    if (steps->status)
        return 0;
    if (device->info.lapack && longest <= INT32_MAX && call->routine != EVENER_POSV && call->routine != EVENER_GESV) {
        steps->status = device->backend->lapack(device->handle, call, &info, cpu->error);
        return call->routine == EVENER_POTRF && !steps->status ? first_bad_pivot(call, info, call->n) : info;
    }
    if (call->routine != EVENER_SYEVD)
        return evener_lapack_recurse(steps, call);
    steps->status = evener_fail(cpu->error, EVENER_NO_DEVICE,
                                "%s needs a GPU that has room for it, or a CPU back end with LAPACK, such as openblas",
                                evener_lapack_name(call->routine, call->type));
    return 0;
}

evener_status evener_worker_lapack_on_cpu(evener_worker *cpu, evener_threads threads, const evener_lapack_call *call,
                                          int64_t *info, evener_error *error)
{
    on_cpu work = {{multiply_on_cpu, call_on_cpu, .threads = threads}, cpu, .error = error};

    *info = call_on_cpu(&work.steps, call);
    return work.steps.status;
}
