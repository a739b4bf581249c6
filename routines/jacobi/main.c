/* jacobi: a dense Jacobi solver that balances its rows between unequal ranks. */
#include <stdlib.h>

#include "base/options.h"
#include "common/mpi_program.h"
#include "common/program.h"
#include "solver.h"

enum { PARTIAL = 256, STATIC, SLOW_FROM, JSON, MOST_ITERATIONS = 1000000 };

static const struct argp_option flags[] = {
    {"options", 'o', "LIST", 0,
     "This rank's suboptions: n (the system's order, 4096), g, threads, backend, mem, throttle", 0},
    {"distribution", 'p', "FILE", 0, "Start from the partitioner's shares instead of even ones", 0},
    {"partial", PARTIAL, NULL, 0, "Choose the first shares with partial models", 0},
    {"static", STATIC, NULL, 0, "Keep the first shares", 0},
    {"iterations", 'i', "COUNT", 0, "Iterations to run (250); each takes a tenth off the error", 0},
    {"slow-from", SLOW_FROM, "ITERATION", 0, "Slow this rank to half speed on purpose from then on", 0},
    {"json", JSON, NULL, 0, "Print one JSON object, with every iteration's rows and times", 0},
    {0}};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    jacobi_request *request = state->input;
    evener_error error;

    switch (key) {
    case 'o':
        program_require(state, evener_options_parse(text, &request->options, &error), &error);
        break;
    case 'p':
        request->distribution = text;
        break;
    case 'i':
        request->all.iterations = program_integer(state, "--iterations", text, 1, MOST_ITERATIONS);
        break;
    case SLOW_FROM:
        request->slow_from = program_integer(state, "--slow-from", text, 1, MOST_ITERATIONS);
        break;
    case PARTIAL:
        request->all.partial = true;
        break;
    case STATIC:
        request->all.fixed = true;
        break;
    case JSON:
        request->all.json = true;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static evener_status run(jacobi_solver *solver, jacobi_request *request, evener_error *error)
{
    evener_status status;

    if ((status = jacobi_start(solver, request, error)) || (status = jacobi_solve(solver, request, error)) ||
        (solver->job.rank == 0 && (status = jacobi_report(solver, request->all.json, error))))
        return status;
    if (!jacobi_passed(solver))
        return evener_fail(error, EVENER_CHECK_FAILED, "the answer is wrong: its largest error is %g, and may be %g",
                           solver->error, solver->bound);
    return EVENER_OK;
}

int main(int argc, char **argv)
{
    static const struct argp argp = {
        .options = flags,
        .parser = parse_flag,
        .doc =
            "Solve a dense system by Jacobi's method, moving rows between the ranks to keep them in balance.\v"
            "Start it with mpirun. --partial, --static, --iterations and --json count for all ranks if one has them."};
    jacobi_request request = {0};
    jacobi_solver solver = {0};
    evener_error error;

    mpi_program_parse("jacobi", &argp, argc, argv, &request);
    mpi_program_start(&solver.job);
    evener_status status = run(&solver, &request, &error);

    evener_balancer_close(solver.balancer);
    jacobi_close(&solver.rows);
    free(solver.ranks);
    free(solver.records);
    evener_facts_free(&request.options);
    return mpi_program_finish(&solver.job, status, &error);
}
