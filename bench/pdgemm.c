/* ScaLAPACK's pdgemm and its kin on random matrices. Prints a JSON object for each shape, grid and block size. */
#include <dlfcn.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "../tests/scalapack.h"
#include "blas3/product.h"
#include "common/program.h"

enum { SPOT_CHECKS = 8, WARM_UP_DEPTH = 512 };

/* The last three take the lower triangle. trsm has it on the left, and potrf factors C. */
typedef enum { GEMM, SYRK, TRSM, POTRF, ROUTINES } routine;
static const char *const routine_names[] = {"gemm", "syrk", "trsm", "potrf"};

typedef struct {
    routine routine;
    int m, n, k, rows, block, repeats; /* 0 rows or block: try several */
    bool whole_start, transposed, races;
} wishes;

typedef __typeof__(pdgemm_) gemm_routine;

typedef struct {
    double first;       /* the warm-up's seconds */
    double gflops, own; /* the second is ScaLAPACK's own, in a race */
} speeds;

typedef struct {
    int context, block, sizes[2], mine[2];
} grid;

typedef struct {
    const grid *grid;
    int seed, sizes[2], counts[2], descriptor[9];
    double shift; /* of the diagonal */
    double *data;
} matrix;

static void give_up(const char *reason)
{
    program_say("%s", reason);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static double *numbers(int64_t count)
{
    double *made = calloc((size_t)count + 1, sizeof *made);

    if (!made)
        give_up("out of memory");
    return made;
}

static int64_t global_index(const grid *g, int axis, int64_t local)
{
    return (local / g->block * g->sizes[axis] + g->mine[axis]) * g->block + local % g->block;
}

static void first_values(const matrix *x, evener_range rows, int64_t column, double values[])
{
    evener_fill_random(EVENER_D, values, (evener_range){column * x->sizes[0] + rows.first, rows.count},
                       (uint64_t)x->seed);
    if (column >= rows.first && column < evener_range_end(rows))
        values[column - rows.first] += x->shift;
}

static double first_value(const matrix *x, int64_t row, int64_t column)
{
    double value;

    first_values(x, (evener_range){row, 1}, column, &value);
    return value;
}

static void fill(const matrix *x)
{
    for (int64_t j = 0; j < x->counts[1]; j++)
        for (int64_t i = 0; i < x->counts[0]; i += x->grid->block)
            first_values(x, (evener_range){global_index(x->grid, 0, i), evener_min(x->grid->block, x->counts[0] - i)},
                         global_index(x->grid, 1, j), &x->data[j * x->counts[0] + i]);
}

static matrix make(const grid *g, int seed, int rows, int columns, double shift)
{
    matrix x = {g, seed, {rows, columns}, .descriptor = {1, g->context, rows, columns, g->block, g->block}, shift};

    for (int axis = 0; axis < 2; axis++)
        x.counts[axis] = numroc_(&x.sizes[axis], &g->block, &g->mine[axis], &(int){0}, &g->sizes[axis]);
    x.descriptor[8] = x.counts[0] > 0 ? x.counts[0] : 1;
    x.data = numbers((int64_t)x.counts[0] * x.counts[1]);
    fill(&x);
    return x;
}

/* Collective. A row (axis 0) or a column, as it is now. */
static double *gather_line(const matrix *x, int axis, int64_t index)
{
    double *line = numbers(x->sizes[!axis]);

    for (int64_t i = 0; i < x->counts[axis]; i++)
        for (int64_t j = 0; global_index(x->grid, axis, i) == index && j < x->counts[!axis]; j++)
            line[global_index(x->grid, !axis, j)] = x->data[axis ? i * x->counts[0] + j : j * x->counts[0] + i];
    MPI_Allreduce(MPI_IN_PLACE, line, x->sizes[!axis], MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return line;
}

/* Collective. For one entry, the difference between the two sides of the routine's equation. */
static double residual(const wishes *w, const matrix x[3], int64_t i, int64_t j)
{
    double *left = gather_line(&x[w->routine == POTRF ? 2 : 0], w->transposed, i);
    double *right =
        gather_line(&x[(int[]){1, 0, 2, 2}[w->routine]], w->routine == GEMM || w->routine == TRSM || w->transposed, j);
    double *result = gather_line(&x[2], 1, j), sum = w->routine < TRSM ? -result[i] : -first_value(&x[2], i, j);

    for (int64_t l = 0; l < (w->routine == TRSM ? i + 1 : w->routine == POTRF ? j + 1 : w->k); l++)
        sum += left[l] * right[l];
    free(left);
    free(right);
    free(result);
    return sum;
}

static void check(const wishes *w, const matrix x[3])
{
    for (int64_t spot = 0; spot < SPOT_CHECKS; spot++) {
        const int64_t i = w->m - 1 - spot * 7919 % w->m,
                      j = (spot * 104729 + w->n / 2) % (w->routine == GEMM || w->routine == TRSM ? w->n : i + 1);
        if (!(fabs(residual(w, x, i, j)) < 1e-9))
            give_up("the result is wrong");
    }
}

#define WHOLE(x) (x).data, &(int){1}, &(int){1}, (x).descriptor

/* With less than all of k, it only warms up. */
static void call(const wishes *w, gemm_routine *gemm, const matrix x[3], int k)
{
    const char *trans = w->transposed ? "T" : "N";
    const double one = 1, zero = 0;
    int info = 0;

    if (w->routine == GEMM)
        gemm(trans, "N", &w->m, &w->n, &k, &one, WHOLE(x[0]), WHOLE(x[1]), &zero, WHOLE(x[2]));
    else if (w->routine == SYRK)
        pdsyrk_("L", trans, &w->n, &k, &one, WHOLE(x[0]), &zero, WHOLE(x[2]));
    else if (w->routine == TRSM)
        pdtrsm_("L", "L", "N", "N", &k, &w->n, &one, WHOLE(x[0]), WHOLE(x[2]));
    else
        pdpotrf_("L", &k, WHOLE(x[2]), &info, 1);
    if (info != 0)
        give_up("the matrix is not positive definite");
}

/* The same on all ranks. */
static double timed(const wishes *w, gemm_routine *gemm, const matrix x[3], int k)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    call(w, gemm, x, k);
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* The one in the library that has pdpotrf_, whatever was preloaded. */
static gemm_routine *scalapacks_own(void)
{
    Dl_info found;
    gemm_routine *own;

    if (!dladdr(dlsym(RTLD_NEXT, "pdpotrf_"), &found) ||
        !(*(void **)&own = dlsym(dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD), "pdgemm_")))
        give_up("ScaLAPACK is not a shared library");
    return own;
}

/* A race of short calls goes on for a second. */
static speeds measure(const wishes *w, int rows, int columns, int block)
{
    gemm_routine *const own = w->races ? scalapacks_own() : NULL;
    const double work = 1e-9 * (double[]){2, 1, 1, 1. / 3}[w->routine] * w->m * w->n * w->k;
    grid g = {.block = block};
    double seconds[MOST_REPEATS], owns[MOST_REPEATS], spent = 0;
    size_t done = 0;

    Cblacs_get(-1, 0, &g.context);
    Cblacs_gridinit(&g.context, "Row", rows, columns);
    Cblacs_gridinfo(g.context, &g.sizes[0], &g.sizes[1], &g.mine[0], &g.mine[1]);

    const matrix x[] = {make(&g, 0, w->transposed ? w->k : w->m,
                             w->routine == POTRF ? 0
                             : w->transposed     ? w->m
                                                 : w->k,
                             w->routine == TRSM ? w->m : 0),
                        make(&g, 1, w->k, w->routine == GEMM ? w->n : 0, 0),
                        make(&g, 2, w->m, w->n, w->routine == POTRF ? w->m : 0)};
    const double first = timed(w, pdgemm_, x, w->k > WARM_UP_DEPTH && !w->whole_start ? WARM_UP_DEPTH : w->k);
    for (; done < (size_t)w->repeats || (own && spent < 1 && done < MOST_REPEATS); done++) {
        if (w->routine >= TRSM)
            fill(&x[2]);
        if (own)
            spent += owns[done] = timed(w, own, x, w->k);
        seconds[done] = timed(w, pdgemm_, x, w->k);
    }
    check(w, x);
    for (int i = 0; i < 3; i++)
        free(x[i].data);
    Cblacs_gridexit(g.context);
    return (speeds){first, work / gsl_stats_median(seconds, 1, done), own ? work / gsl_stats_median(owns, 1, done) : 0};
}

static void take(int key, char *text, struct argp_state *state)
{
    wishes *w = state->input;

    if (key == 'p')
        w->rows = (int)program_integer("--rows", text, 1, 1 << 20);
    else if (key == 'b')
        w->block = (int)program_integer("--block", text, 1, 1 << 20);
    else if (key == 'r')
        w->repeats = (int)program_integer("--repeat", text, 1, MOST_REPEATS);
    else if (key == 'f')
        for (w->routine = GEMM; strcmp(text, routine_names[w->routine]) != 0;)
            if (++w->routine == ROUTINES)
                program_usage("--routine must be gemm, syrk, trsm or potrf");
}

static void take_sides(wishes *w, char *const sides[], ptrdiff_t count)
{
    w->m = (int)program_integer("M", sides[0], 1, 1 << 30);
    w->n = (int)program_integer("N", sides[count / 2], 1, 1 << 30);
    w->k = (int)program_integer("K", sides[count - 1], 1, 1 << 30);
    if ((w->m != w->n && (w->routine == SYRK || w->routine == POTRF)) ||
        (w->routine >= TRSM && (w->m != w->k || w->transposed)))
        program_usage("syrk and potrf need M = N; trsm and potrf need M = K, and take no --transposed");
}

/* After a failure to print it still multiplies, since the other ranks do. */
static evener_status try_grids(const wishes *w, evener_status status, evener_error *error)
{
    int rank, size;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int rows = 1; rows <= size; rows++) {
        const int columns = size / rows;
        if (size % rows || (w->rows ? rows != w->rows : rows > 5 * columns || columns > 5 * rows))
            continue;
        for (int block = w->block ? w->block : 128; block <= (w->block ? w->block : 512); block *= 2) {
            const speeds found = measure(w, rows, columns, block);
            if (rank == 0 && !status)
                status =
                    program_print_json(json_pack("{si si sf sf sf}", "rows", rows, "block", block, "gflops",
                                                 found.gflops, "own_gflops", found.own, "warm_up_seconds", found.first),
                                       error);
        }
    }
    return status;
}

int main(int argc, char **argv)
{
    wishes w = {.repeats = 1};
    const program_option options[] = {
        {"rows", 'p', "COUNT", .doc = "the grid's rows (default: every grid no more than 5 times as long as wide)"},
        {"block", 'b', "SIDE", .doc = "the block size (default: 128, 256 and 512)"},
        {"repeat", 'r', "COUNT", .doc = "report the median of this many runs"},
        {"whole-start", 'w', NULL, "warm up on the whole product, not on k = 512", .is_given = &w.whole_start},
        {"routine", 'f', "NAME", .doc = "gemm (the default), syrk, trsm or potrf"},
        {"transposed", 't', NULL, "store A as its transpose", .is_given = &w.transposed},
        {"race", 's', NULL, "take turns with ScaLAPACK's own pdgemm, behind any preloaded one", .is_given = &w.races},
        {0}};
    char **side =
        program_parse(&(program_command){"pdgemm", options, .arguments = "N\nM N K...", take, &w}, argc, argv);
    const ptrdiff_t count = argv + argc - side;
    evener_error error;
    evener_status status = EVENER_OK;

    if (count != 1 && (count == 0 || count % 3))
        program_usage("give one side N, or M, N and K of each shape");
    if (w.races && w.routine != GEMM)
        program_usage("--race is only for gemm");
    MPI_Init(NULL, NULL);
    for (ptrdiff_t i = 0; i < count; i += 3) {
        take_sides(&w, side + i, evener_min(count, 3));
        status = try_grids(&w, status, &error);
    }
    MPI_Finalize();
    return program_finish(status, &error);
}
