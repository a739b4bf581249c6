#include "mpi/distributed.h"

#include <math.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "engine/engine.h"
#include "engine/stepping.h"
#include "mpi/job.h"
#include "mpi/triangle.h"
#include "mpi/workload.h"

static const double overrun_kept = 0.9;

typedef struct {
    evener_distributed *handle;
    evener_matrix_distribution distribution;
    evener_workload work;
    evener_pool pool;
    double began;
    int blas_threads; /* to restore */
    bool begun;       /* C may have changed, on some rank */
    bool must_finish; /* its caller has no way to fail */
    int gpus;         /* at its start */

    atomic_ullong words[EVENER_SUMMA_WORDS + 1];
    evener_summa summa;
    evener_range *written; /* as in evener_addition */
    size_t tile, panel;    /* of the next step */
    evener_status status;  /* of the step in hand */
    evener_error *error;

    evener_stepping stepping; /* of a tile whose C stays on the GPU */
    bool lost;                /* that GPU has failed, so the tile's other steps are left out */
    evener_workload undone;   /* what is then multiplied anew, in a second run */
    bool again;               /* this is that run */
} call;

/* Collective. Checks the arguments, with `status` from what the caller checked, and shares out the work. */
static evener_status begin(call *c, MPI_Comm comm, evener_status status, evener_error *error)
{
    c->began = evener_now();
    c->blas_threads = evener_engine_limit_blas(c->handle->engine);
    c->handle->report = (evener_distributed_report){0};
    c->handle->why_no_gpu = "this process had nothing to multiply";
    c->gpus = evener_engine_gpus(c->handle->engine);
    c->work = (evener_workload){EVENER_KEEPS_C, .seconds = INFINITY};
    c->distribution.pool = &c->pool;
    MPI_Comm_dup(comm, &c->distribution.comm);
    MPI_Comm_rank(comm, &c->distribution.rank);
    MPI_Comm_size(comm, &c->distribution.ranks);
    for (int i = EVENER_A; i <= EVENER_RESULT && !status; i++)
        if (c->distribution.parts[i].data && !evener_engine_can_reach(c->handle->engine, c->distribution.parts[i].data))
            status = evener_fail(error, EVENER_BAD_INPUT, "the data of %c lies in a GPU's memory", "ABC"[i]);
    status = evener_matrix_distribution_gather(&c->distribution, status, error);
    if (!status && c->distribution.shape.k > 0)
        status = evener_workload_choose(c->handle, &c->distribution, &c->work, error);
    c->handle->report.kept = status ? NULL : evener_kept_names[c->work.kept];
    c->handle->report.predicted = isfinite(c->work.seconds) ? c->work.seconds : 0;
    return status;
}

static const evener_index_set *own_block(const call *c)
{
    return c->distribution.local[c->distribution.rank].axes[EVENER_RESULT];
}

static evener_status find_written(call *c, evener_error *error)
{
    const int64_t columns = own_block(c)[EVENER_COLUMNS].size;

    if (!(c->written = evener_take(&c->pool, (size_t)columns, evener_range)))
        return evener_no_memory(error);
    for (int64_t j = 0; j < columns; j++)
        c->written[j] = evener_written_rows(&c->distribution.shape, own_block(c), (evener_range){j, 1});
    return EVENER_OK;
}

/* Collective, with an agreed status. The first step readies C, and each of the others multiplies a panel. */
static evener_status plan(call *c, evener_error *error)
{
    evener_distributed *h = c->handle;
    const evener_matrix_distribution *distribution = &c->distribution;
    const evener_array held[] = {evener_local_array(distribution, EVENER_A), evener_local_array(distribution, EVENER_B),
                                 evener_local_array(distribution, EVENER_RESULT)};
    evener_tile *tiles = c->work.tiles;
    evener_status status = evener_writes_triangle(&distribution->shape) ? find_written(c, error) : EVENER_OK;

    c->summa = (evener_summa){c->words, .workers = 1, .steps = 1};
    evener_summa_reset(c->summa, 0, false);
    for (evener_matrix matrix = EVENER_A; matrix <= EVENER_RESULT; matrix++)
        h->rings[matrix] = (evener_ring){.count = EVENER_CALL_RING};
    for (size_t i = 0; !status && i < c->work.count; c->summa.steps += tiles[i++].panels.count) {
        tiles[i].index = i;
        tiles[i].first_step = c->summa.steps;
        status = evener_tile_plan(h, distribution, &tiles[i], c->work.kept >= EVENER_KEEPS_A, error);
    }
    if (!status && (status = evener_arena_reserve(&h->arena, evener_rings_bytes(h->rings), error)))
        evener_describe(error, "%s; lower the suboption buffers", error->message);
    if (!status)
        evener_rings_place(h->rings, h->arena.own.memory.memory);
    evener_exchange_begin(h->exchange, distribution->comm, distribution->shape.type, held);
    evener_exchange_accept_sums(h->exchange, 1, c->written);
    for (size_t i = 0; !status && i < c->work.count; i++)
        evener_tile_list(h, distribution, &tiles[i],
                         i + EVENER_CALL_RING < c->work.count ? &tiles[i + EVENER_CALL_RING] : NULL);
    return evener_exchange_seal(h->exchange, status, error);
}

static int scaling_threads(const call *c)
{
    enum { THREAD_ENTRIES = 1 << 17 };

    return (int)evener_min(
        c->handle->threads,
        evener_local_entries(&c->distribution, c->distribution.rank, EVENER_RESULT) / THREAD_ENTRIES + 1);
}

/* Threads take the columns in turn, which evens out a triangle. */
static void scale_columns(void *context, int thread)
{
    const call *c = context;
    const evener_shape *s = &c->distribution.shape;
    const evener_array own = evener_local_array(&c->distribution, EVENER_RESULT);

    for (int64_t j = thread; j < own_block(c)[EVENER_COLUMNS].size; j += scaling_threads(c)) {
        const evener_range rows = c->written ? c->written[j] : (evener_range){0, own_block(c)[EVENER_ROWS].size};
        if (rows.count > 0)
            evener_product_scale(
                &(evener_product){{s->type, .m = rows.count, .n = 1, .beta = {s->beta[0], s->beta[1]}},
                                  .c = own.data + (j * own.ld + rows.first) * evener_element_bytes(s->type)});
    }
}

/* Scales a C to which tiles are added, or to which nothing is. */
static void ready_c(call *c)
{
    const evener_matrix_distribution *distribution = &c->distribution;

    evener_local_make_diagonal_real(distribution);
    if (distribution->shape.k == 0 || evener_writes_triangle(&distribution->shape) || c->work.sums)
        evener_parallel_on(evener_engine_cpus(c->handle->engine), scaling_threads(c), scale_columns, c);
}

static void add_undone(void *context, evener_block block)
{
    call *c = context;

    if (!c->status)
        c->status = evener_workload_add_block(&c->pool, c->work.tiles[c->tile], block, &c->undone, c->error);
}

/* Not another rank's old entries, which lie in a buffer: a failed GPU might leave them half written. */
static void keep_c_on_gpu(call *c, const evener_tile *tile)
{
    evener_shape whole = c->distribution.shape;

    if (whole.routine != EVENER_GEMM || evener_tile_fetches_c(&c->distribution, tile))
        return;
    if (evener_tile_is_added(&c->distribution, tile))
        whole.beta[0] = whole.beta[1] = 0;
    whole.m = whole.lda = whole.ldc = tile->block[EVENER_ROWS].size;
    whole.n = tile->block[EVENER_COLUMNS].size;
    whole.k = whole.ldb = tile->k.size;
    evener_stepping_begin(c->handle->engine, &whole, evener_tile_depth(c->handle, &c->distribution, tile),
                          &c->stepping);
}

/* A lost term is still added to C, before the second run makes it anew. */
static void clear(evener_product term)
{
    term.shape.beta[0] = term.shape.beta[1] = 0;
    evener_product_scale(&term);
}

static void multiply_part(void *context, const evener_product *part)
{
    call *c = context;
    evener_engine *engine = c->handle->engine;
    const char *reason = NULL;

    if (c->status || c->lost)
        return;
    c->handle->report.steps++;
    if (c->stepping.engine)
        c->lost = !evener_stepping_take(&c->stepping, part, add_undone, c);
    else
        c->status = evener_engine_multiply_and_explain(engine, part, &reason, c->error);
    if (c->lost && evener_tile_is_added(&c->distribution, &c->work.tiles[c->tile]))
        clear(*part);
    if (c->handle->why_no_gpu && !c->lost)
        c->handle->why_no_gpu = reason;
    if (c->status == EVENER_NO_ROOM && c->must_finish &&
        (c->status = evener_engine_multiply_on_cpu(engine, part, c->error)))
        c->status = evener_engine_multiply_plainly(engine, part, c->error);
}

static void multiply_panel(call *c)
{
    const evener_tile *tile = &c->work.tiles[c->tile];

    if (c->panel == 0 && tile->panels.count > 1 && !c->again)
        keep_c_on_gpu(c, tile);
    evener_tile_step(c->handle, &c->distribution, tile, c->panel++, multiply_part, c);
    if (c->panel < tile->panels.count)
        return;
    if (!c->again)
        c->handle->report.entries +=
            llround((double)(tile->block[EVENER_ROWS].size * tile->block[EVENER_COLUMNS].size) *
                    ((double)tile->k.size / (double)c->distribution.shape.k));
    c->tile++;
    c->lost = false;
    c->panel = 0;
}

static evener_status take_step(void *context, size_t step, evener_error *error)
{
    call *c = context;
    evener_distributed_report *report = &c->handle->report;
    const double began = evener_now();

    report->waiting = began - c->began - report->planning - report->multiplying;
    c->error = error;
    (step == 0 ? ready_c : multiply_panel)(c);
    report->multiplying += evener_now() - began;
    return c->status;
}

/* Collective. A rank whose engine fails still serves the others. */
static evener_status run_steps(call *c, evener_error *error)
{
    evener_distributed_report *report = &c->handle->report;
    const evener_summa_worker worker = {.multiply = take_step, .context = c};
    const evener_status status = evener_summa_run(c->summa, evener_exchange_source(c->handle->exchange), worker, error);
    const evener_exchange_traffic traffic = evener_exchange_last(c->handle->exchange);

    report->copying += traffic.copying;
    report->messaging += traffic.messaging;
    report->bytes_moved += traffic.routed;
    report->bytes_shared += traffic.shared;
    if (!traffic.begun)
        return status;
    c->begun = true;
    evener_local_make_diagonal_real(&c->distribution);
    return evener_agree(c->distribution.comm, status, error);
}

/* Collective, with an agreed status. The panels of a lost sum are gone, so their owners must send them again. */
static evener_status redo_what_was_lost(call *c, evener_error *error)
{
    int any = c->undone.count > 0;

    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, c->distribution.comm);
    if (!any)
        return EVENER_OK;
    c->work = c->undone;
    c->work.kept = EVENER_KEEPS_C;
    c->tile = 0;
    c->again = true;
    const evener_status status = plan(c, error);
    return status ? status : run_steps(c, error);
}

/* Collective. Tells the ranks that another has worked for whether their GPU did it. */
static void learn_from_drivers(call *c, const evener_workload *work)
{
    const int offloaded = !c->handle->why_no_gpu;

    MPI_Allgather(&offloaded, 1, MPI_INT, work->offloaded, 1, MPI_INT, c->distribution.comm);
    if (work->driver != c->distribution.rank)
        c->handle->why_no_gpu =
            work->offloaded[work->driver] ? NULL : "the rank that worked for this one did not use their GPU";
}

/* Collective, with an agreed status. */
static evener_status run(call *c, evener_error *error)
{
    evener_distributed_report *report = &c->handle->report;
    const evener_workload chosen = c->work; /* a second run replaces it */

    report->planning = evener_now() - c->began;
    evener_status status = run_steps(c, error);
    if (!status)
        status = redo_what_was_lost(c, error);
    report->seconds = evener_now() - c->began;
    report->finishing = report->seconds - report->planning - report->multiplying - report->waiting;
    report->tally = evener_engine_tally(c->handle->engine);
    if (evener_engine_gpus(c->handle->engine) < c->gpus)
        c->handle->why_no_gpu = "a GPU failed";
    if (chosen.kept == EVENER_KEEPS_GPU)
        learn_from_drivers(c, &chosen);
    return status;
}

static void end(call *c)
{
    evener_engine_restore_blas(c->handle->engine, c->blas_threads);
    evener_pool_free(&c->pool);
    MPI_Comm_free(&c->distribution.comm);
}

evener_status evener_distributed_gemm(evener_distributed *handle, MPI_Comm comm, evener_type type, evener_form trans_a,
                                      evener_form trans_b, int64_t m, int64_t n, int64_t k, const void *alpha,
                                      const evener_part *a, const evener_part *b, const void *beta,
                                      const evener_part *c, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    const evener_part none = {0};
    call it = {handle, .distribution = {.shape = {type, trans_a, trans_b, m, n, .k = k},
                                        .parts = {a ? *a : none, b ? *b : none, c ? *c : none}}};
    evener_status status = EVENER_OK;

    if ((unsigned)type > EVENER_Z) {
        status = evener_fail(error, EVENER_BAD_INPUT, "the type is %d; it must be one of evener_type", (int)type);
    } else if (!alpha || !beta) {
        status = evener_fail(error, EVENER_BAD_INPUT, "%s is NULL", alpha ? "beta" : "alpha");
    } else {
        evener_read_scalar(type, alpha, it.distribution.shape.alpha);
        evener_read_scalar(type, beta, it.distribution.shape.beta);
    }
    status = begin(&it, comm, status, error);
    if (!status)
        status = plan(&it, error);
    if (!status)
        status = run(&it, error);
    end(&it);
    return status;
}

/* Collective. A rank that came early timed its wait for the others too, and one that has no part of C may have left at
 * once, so the least time among C's holders is the true one. Until there is one, ScaLAPACK is taken to give each rank
 * an equal part of the flops, and to hide all its messages. */
static double scalapack_seconds(const call *c, evener_host_scalapack scalapack)
{
    const bool holds_c = evener_local_entries(&c->distribution, c->distribution.rank, EVENER_RESULT) > 0;
    double seconds = holds_c && scalapack.seconds > 0 ? scalapack.seconds : INFINITY;

    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MIN, c->distribution.comm);
    if (isfinite(seconds))
        return seconds;
    seconds = evener_engine_predict_blas(c->handle->engine, &c->distribution.shape, scalapack.threads) /
              c->distribution.ranks;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, c->distribution.comm);
    return seconds;
}

/* Collective. An offload that overran its predicted time raises the next predictions, by less with each product that is
 * passed on. */
static bool gains(const call *c, evener_host_scalapack scalapack, evener_error *error)
{
    const double theirs = scalapack_seconds(c, scalapack);
    double ours = c->work.seconds * (1 + c->handle->overrun);

    MPI_Allreduce(MPI_IN_PLACE, &ours, 1, MPI_DOUBLE, MPI_MAX, c->distribution.comm);
    c->handle->overrun *= overrun_kept;
    if (isfinite(ours))
        evener_describe(error, "predicted at %.3g s against ScaLAPACK's %.3g s", ours, theirs);
    else
        evener_describe(error, "a rank has no model");
    return ours < evener_most_seconds(theirs);
}

evener_status evener_distributed_offload(evener_distributed *handle, MPI_Comm comm, const evener_shape *shape,
                                         const evener_part parts[3], evener_host_scalapack scalapack, bool forced,
                                         bool *done, evener_error *error)
{
    call it = {handle, .distribution = {.shape = *shape, .parts = {parts[0], parts[1], parts[2]}}, .must_finish = true};
    const evener_distributed_report *report = &handle->report;

    *done = !begin(&it, comm, EVENER_OK, error) && (forced || gains(&it, scalapack, error)) && !plan(&it, error);
    const evener_status status = *done ? run(&it, error) : EVENER_OK;
    *done = it.begun;
    if (*done && report->predicted > 0)
        handle->overrun = fmax((report->seconds - report->planning) / report->predicted - 1, 0);
    end(&it);
    return *done ? status : EVENER_OK;
}

const char *evener_distributed_notice(evener_distributed *handle)
{
    return evener_engine_notice(handle->engine);
}

const evener_distributed_report *evener_distributed_last(const evener_distributed *handle)
{
    return &handle->report;
}
