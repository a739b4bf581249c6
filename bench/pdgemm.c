/* ScaLAPACK's pdgemm on random matrices, as a peer. Prints a JSON object for each grid and block size that it tries. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#include "../tests/scalapack.h"
#include "blas3/product.h"
#include "common/program.h"

enum { SPOT_CHECKS = 8 };

typedef struct {
    int n, rows, block, repeats; /* 0 rows or block: try several */
    bool whole_start;
} wishes;

typedef struct {
    int processes, mine, count, block;
} axis;

static int64_t global_index(axis along, int64_t local)
{
    return (local / along.block * along.processes + along.mine) * along.block + local % along.block;
}

static double entry(int n, int matrix, int64_t row, int64_t column)
{
    double value;

    evener_fill_random(EVENER_D, &value, (evener_range){column * n + row, 1}, (uint64_t)matrix);
    return value;
}

static double *local_matrix(int n, int matrix, axis down, axis across)
{
    double *local = calloc((size_t)down.count * (size_t)across.count + 1, sizeof *local);

    if (!local)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    for (int64_t j = 0; local && j < across.count; j++)
        for (int64_t i = 0; i < down.count; i++)
            local[j * down.count + i] = entry(n, matrix, global_index(down, i), global_index(across, j));
    return local;
}

static void check(int n, const double c[], axis down, axis across)
{
    for (int64_t spot = 0; spot < SPOT_CHECKS && down.count > 0 && across.count > 0; spot++) {
        const int64_t i = spot * 7919 % down.count, j = across.count - 1 - spot * 104729 % across.count;
        double sum = 0;
        for (int l = 0; l < n; l++)
            sum += entry(n, 0, global_index(down, i), l) * entry(n, 1, l, global_index(across, j));
        if (!(fabs(sum - c[j * down.count + i]) < 1e-9)) {
            program_say("the product is wrong");
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
}

static double gflops(const wishes *w, int rows, int columns, int block, double *first)
{
    const int zero = 0, one = 1, n = w->n;
    axis down = {.block = block}, across = down;
    double seconds[MOST_REPEATS];
    int context;

    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", rows, columns);
    Cblacs_gridinfo(context, &down.processes, &across.processes, &down.mine, &across.mine);
    down.count = numroc_(&n, &block, &down.mine, &zero, &rows);
    across.count = numroc_(&n, &block, &across.mine, &zero, &columns);

    const int layout[] = {1, context, n, n, block, block, 0, 0, down.count > 0 ? down.count : 1};
    double *a = local_matrix(n, 0, down, across), *b = local_matrix(n, 1, down, across);
    double *c = local_matrix(n, 2, down, across);
    for (int i = -1; i < w->repeats; i++) {
        const int depth = i < 0 && n > 512 && !w->whole_start ? 512 : n; /* the first run only warms up */
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        pdgemm_("N", "N", &n, &n, &depth, &(double){1}, a, &one, &one, layout, b, &one, &one, layout, &(double){0}, c,
                &one, &one, layout);
        MPI_Barrier(MPI_COMM_WORLD);
        *(i < 0 ? first : &seconds[i]) = MPI_Wtime() - start;
    }
    check(n, c, down, across);
    free(a);
    free(b);
    free(c);
    Cblacs_gridexit(context);
    return 2e-9 * pow(n, 3) / gsl_stats_median(seconds, 1, (size_t)w->repeats);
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
}

int main(int argc, char **argv)
{
    wishes w = {.repeats = 1};
    const program_option options[] = {
        {"rows", 'p', "COUNT", .doc = "the grid's rows (default: every grid no more than 5 times as long as wide)"},
        {"block", 'b', "SIDE", .doc = "the block size (default: 128, 256 and 512)"},
        {"repeat", 'r', "COUNT", .doc = "report the median of this many runs"},
        {"whole-start", 'w', NULL, "warm up on the whole product, not on k = 512", .is_given = &w.whole_start},
        {0}};
    char **side = program_parse(&(program_command){"pdgemm", options, .arguments = "N", take, &w}, argc, argv);
    evener_error error;
    evener_status status = EVENER_OK;
    int rank, size;

    if (argv + argc - side != 1)
        program_usage("give one side N");
    w.n = (int)program_integer("N", *side, 1, 1 << 20);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int rows = 1; rows <= size; rows++) {
        const int columns = size / rows;
        if (size % rows || (w.rows ? rows != w.rows : rows > 5 * columns || columns > 5 * rows))
            continue;
        for (int block = w.block ? w.block : 128; block <= (w.block ? w.block : 512); block *= 2) {
            double first = 0;
            const double speed = gflops(&w, rows, columns, block, &first);
            if (rank == 0 && !status)
                status = program_print_json(
                    json_pack("{si si sf sf}", "rows", rows, "block", block, "gflops", speed, "warm_up_seconds", first),
                    &error);
        }
    }
    MPI_Finalize();
    return program_finish(status, &error);
}
