#include "grid.h"

#include <dlfcn.h>
#include <fenv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "../common/account.h"
#include "../common/fork.h"
#include "../common/setting.h"
#include "../common/timings.h"
#include "blas3/parts.h"
#include "engine/engine.h"
#include "mpi/distributed.h"

/* What Cblacs_get is asked for to get the handle of a grid's communicator. */
enum { GRID_HANDLE = 10 };

/* Holds a communicator of any MPI, whether that is a pointer or an int. */
typedef intptr_t any_comm;

typedef struct {
    void (*Cblacs_gridinfo)(int context, int *rows, int *columns, int *row, int *column);
    void (*Cblacs_get)(int context, int what, int *value);
    any_comm (*Cblacs2sys_handle)(int handle);
    void (*Cigamx2d)(int context, const char *scope, const char *topology, int m, int n, int *a, int lda, int *rows,
                     int *columns, int ld_places, int to_row, int to_column);
    int (*PMPI_Comm_size)(any_comm comm, int *size);
} programs_calls;

/* BLACS is not for several threads at once, so nothing here needs a lock. */
static programs_calls program;
static struct {
    __typeof__(evener_distributed_ensure) *evener_distributed_ensure;
    __typeof__(evener_distributed_offload) *evener_distributed_offload;
    __typeof__(evener_distributed_last) *evener_distributed_last;
    __typeof__(evener_distributed_notice) *evener_distributed_notice;
    __typeof__(evener_engine_fork_notice) *evener_engine_fork_notice;
    __typeof__(feholdexcept) *feholdexcept;
    __typeof__(fesetenv) *fesetenv;
} loaded;
static evener_distributed *handle;
static double seconds_offered;
static bool broken;
int grid_always = -1;

#define FIND(table, where, name) ((table).name = (__typeof__((table).name))function_at(where(library, #name)))

/* A ScaLAPACK that was loaded locally finds its BLACS and MPI among the libraries that it needs. */
static void *as_bound(void *library, const char *name)
{
    void *global = dlsym(RTLD_DEFAULT, name);

    return global || !library ? global : dlsym(library, name);
}

/* Only for the first ScaLAPACK that is called: the grids of another mean nothing to this BLACS. */
static bool find_blacs(const own_routine *own)
{
    static void *library;

    if (program.PMPI_Comm_size)
        return own->library == library;
    library = own->library;
    return FIND(program, as_bound, Cblacs_gridinfo) && FIND(program, as_bound, Cblacs_get) &&
           FIND(program, as_bound, Cblacs2sys_handle) && FIND(program, as_bound, Cigamx2d) &&
           FIND(program, as_bound, PMPI_Comm_size);
}

/* NULL, or why libevener_mpi cannot be used. */
static const char *load(void)
{
    if (loaded.fesetenv)
        return NULL;
    void *library = load_beside(DISTRIBUTED_LIBRARY);

    broken = true;
    if (library && function_at(dlsym(library, "PMPI_Comm_size")) != (any_function)program.PMPI_Comm_size)
        return "the program uses another MPI than Evener was built with";
    if (!library || !FIND(loaded, dlsym, evener_distributed_ensure) ||
        !FIND(loaded, dlsym, evener_distributed_offload) || !FIND(loaded, dlsym, evener_distributed_last) ||
        !FIND(loaded, dlsym, evener_distributed_notice) || !FIND(loaded, dlsym, evener_engine_fork_notice) ||
        !FIND(loaded, dlsym, feholdexcept) || !FIND(loaded, dlsym, fesetenv))
        return dlerror();
    broken = false;
    return NULL;
}

typedef struct {
    grid_product *product;
    int context, threads;
    any_comm comm; /* 0 if BLACS does not give it */
    bool always;
    grid_place place;
    evener_part parts[3];
    evener_error error;
} attempt;

/* Collective. It goes through BLACS, since nothing else is known to work yet. */
static bool for_any(const attempt *a, bool mine)
{
    int any = mine;

    program.Cigamx2d(a->context, "All", " ", 1, 1, &any, 1, NULL, NULL, -1, -1, -1);
    return any;
}

static any_comm comm_of_grid(const attempt *a)
{
    int system_handle, size;

    program.Cblacs_get(a->context, GRID_HANDLE, &system_handle);
    const any_comm comm = program.Cblacs2sys_handle(system_handle);
    program.PMPI_Comm_size(comm, &size);
    return size == a->place.sizes[0] * a->place.sizes[1] ? comm : 0;
}

static bool is_first(const attempt *a)
{
    return a->place.mine[0] == 0 && a->place.mine[1] == 0;
}

static timed_call as_timed(const grid_product *product)
{
    return (timed_call){product->own->function, product->cores, &product->shape};
}

static bool make_parts(attempt *a)
{
    const grid_product *p = a->product;

    for (int i = 0; i < 3; i++) {
        if (!submatrix_fits(&p->matrices[i], &a->place))
            return false;
        a->parts[i] =
            submatrix_part(&p->matrices[i], &a->place, i == 2, p->data[i], evener_element_bytes(p->shape.type));
        if (!a->parts[i].rows)
            return false;
    }
    a->product->holds_c = a->parts[2].row_ranges > 0 && a->parts[2].column_ranges > 0;
    return true;
}

/* The products that repay opening the engine also repay measuring a device that has no model. */
static bool open_handle(attempt *a, MPI_Comm comm)
{
    const bool first = !handle;
    char *options = engine_options(a->threads, !a->always);
    const bool no_room = for_any(a, !options);

    broken = no_room || loaded.evener_distributed_ensure(comm, options, &handle, &a->error);
    if (broken && !no_room && is_first(a) && *users_options())
        dprintf(STDERR_FILENO, "evener: EVENER_OPTIONS: %s; the program's own ScaLAPACK does all the work\n",
                a->error.message);
    if (first && handle)
        fork_announce(loaded.evener_engine_fork_notice(handle->engine));
    free(options);
    return !broken;
}

/* The last resort, when even the CPUs have failed half way. PBLAS has no way to fail, and ScaLAPACK would make a
 * plausible wrong answer of what is left of the old C. */
static void mark_as_lost(const attempt *a)
{
    const evener_part *c = &a->parts[2];
    const int64_t bytes = evener_element_bytes(a->product->shape.type);
    int64_t column = 0;

    for (size_t i = 0; c->data && i < c->column_ranges; i++)
        for (int64_t j = c->columns[i].first; j < evener_range_end(c->columns[i]); j++) {
            char *place = (char *)c->data + column++ * c->ld * bytes;
            for (const evener_range *rows = c->rows; rows < c->rows + c->row_ranges; place += rows++->count * bytes) {
                const evener_block lost = evener_written_part(&a->product->shape, (evener_block){*rows, {j, 1}});
                if (evener_block_area(lost) > 0)
                    memset(place + (lost.rows.first - rows->first) * bytes, 0xff, (size_t)(lost.rows.count * bytes));
            }
        }
    if (is_first(a))
        dprintf(STDERR_FILENO, "evener: %s failed after it had begun to change C, which is now NaN: %s\n",
                a->product->name, a->error.message);
}

static const char *multiply(attempt *a)
{
    const grid_product *p = a->product;
    MPI_Comm comm = (MPI_Comm)a->comm;
    bool done;

    if (for_any(a, !handle) && !open_handle(a, comm))
        return "the engine did not open";

    const evener_host_scalapack scalapack = {a->threads, timings_predict(as_timed(p))};
    if (loaded.evener_distributed_offload(handle, comm, &p->shape, a->parts, scalapack, a->always, &done, &a->error)) {
        if (evener_reads_c(&p->shape) || p->shape.routine == EVENER_TRSM)
            mark_as_lost(a);
        done = false;
    }
    if (done && p->holds_c)
        timings_add_offload(as_timed(p), loaded.evener_distributed_last(handle)->seconds);
    for (const char *notice; (notice = loaded.evener_distributed_notice(handle));)
        dprintf(STDERR_FILENO, "evener: %s\n", notice);
    return done ? NULL : a->error.message;
}

/* NULL, or why this process cannot use the engine now. */
static const char *obstacle(const attempt *a)
{
    if (!evener_rounds_to_nearest())
        return EVENER_ROUNDING_IS_DIRECTED;
    if (!a->always && !handle && must_save_address_space())
        return ADDRESS_SPACE_IS_LIMITED;
    if (!a->always && a->product->holds_c && timings_are_due(as_timed(a->product)))
        return TIMING_IS_DUE;
    return broken ? "the engine did not open" : load();
}

/* NULL if the engines multiplied, else why they did not. The program may trap floating-point exceptions. */
static const char *offer(attempt *a, double seconds)
{
    fenv_t programs;

    if (!a->comm)
        return "this BLACS does not give the grid's communicator";
    if (for_any(a, !make_parts(a)))
        return "a descriptor is invalid";
    seconds_offered += seconds / a->threads;
    a->always = for_any(a, a->always);
    if (!a->always && !for_any(a, evener_repays(seconds_offered, EVENER_OPENING)))
        return "the products so far would not repay opening the engine";
    const char *reason = obstacle(a);
    if (for_any(a, reason))
        return reason ? reason : "another process cannot use the engine";
    loaded.feholdexcept(&programs);
    reason = multiply(a);
    loaded.fesetenv(&programs);
    return reason;
}

/* One write, so that the ranks' lines do not mingle. */
static void tell(const attempt *a, const char *reason)
{
    const evener_shape *s = &a->product->shape;
    char times[600] = "";

    if (!reason) {
        const evener_distributed_report *r = loaded.evener_distributed_last(handle);
        const char *why = handle->why_no_gpu;
        snprintf(times, sizeof times,
                 "%s%s: keep=%s entries=%" PRId64 " steps=%" PRId64 " bytes_moved=%" PRId64 " bytes_shared=%" PRId64
                 " predicted=%.4f seconds=%.4f "
                 "planning=%.4f waiting=%.4f multiplying=%.4f finishing=%.4f copying=%.4f messaging=%.4f%s",
                 why ? "on the CPU: " : "offloaded", why ? why : "", r->kept, r->entries, r->steps, r->bytes_moved,
                 r->bytes_shared, r->predicted, r->seconds, r->planning, r->waiting, r->multiplying, r->finishing,
                 r->copying, r->messaging, tally_words(r->tally).text);
    }
    dprintf(STDERR_FILENO, "evener: %s%s m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " grid=%dx%d at=%d,%d: %s%s\n",
            rank_words().text, a->product->name, s->m, s->n, s->k, a->place.sizes[0], a->place.sizes[1],
            a->place.mine[0], a->place.mine[1], reason ? "own ScaLAPACK: " : times, reason ? reason : "");
}

bool grid_offload(grid_product *product)
{
    attempt a = {product, .context = product->matrices[0].context};
    grid_place *place = &a.place;

    if (!find_blacs(product->own))
        return false;
    program.Cblacs_gridinfo(a.context, &place->sizes[0], &place->sizes[1], &place->mine[0], &place->mine[1]);
    if (place->sizes[0] < 1)
        return false;
    a.always = grid_takes_all();
    const double seconds = evener_guess_seconds(&product->shape, (double)place->sizes[0] * place->sizes[1]);
    if (!evener_repays(seconds, EVENER_AGREEING) && !a.always)
        return false;

    a.comm = comm_of_grid(&a);
    a.threads = own_threads(product->own);
    product->cores = a.threads * place->sizes[0] * place->sizes[1];
    const double began = timings_now(), timed = timings_predict(as_timed(product));
    const char *reason = offer(&a, seconds);
    const double took = timings_now() - began;
    if (reason)
        evener_describe(&product->why, "%s", reason);
    else
        account_large(product->row, took, handle->why_no_gpu, (timed > 0 ? timed : seconds / a.threads) - took);
    if (verbosity() > !is_first(&a))
        tell(&a, reason);
    for (int i = 0; i < 3; i++)
        free((void *)a.parts[i].rows);
    return !reason;
}

void grid_passed(const grid_product *product, double seconds)
{
    const int row = product->row;

    if (product->cores > 0) {
        if (product->holds_c)
            timings_add(as_timed(product), seconds);
        account_large(row, seconds, product->why.message, 0);
    } else {
        account_small(row);
        account_small_time(row, seconds);
    }
}
