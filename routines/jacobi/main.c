/* jacobi: a dense Jacobi solver that balances its rows between unequal ranks. */
#include <stdlib.h>

#include "common/mpi_program.h"
#include "common/program.h"
#include "solver.h"

enum { MOST_ITERATIONS = 1000000 };

static void parse(int argc, char **argv, void *input)
{
    jacobi_request *request = input;
    const program_option options[] = {
        {"options", 'o', "LIST",
         "This rank's suboptions: n (the system's order, 4096), g, threads, backend, mem, throttle",
         .suboptions = &request->options},
        {"distribution", 'p', "FILE", "Start from the partitioner's shares instead of even ones",
         .text = &request->distribution},
        {"partial", 0, NULL, "Choose the first shares with partial models", .integer = &request->all.partial},
        {"static", 0, NULL, "Keep the first shares", .integer = &request->all.fixed},
        {"iterations", 'i', "COUNT", "Iterations to run (250); each takes a tenth off the error",
         .integer = &request->all.iterations, 1, MOST_ITERATIONS, "--iterations"},
        {"slow-from", 0, "ITERATION", "Slow this rank to half speed on purpose from then on",
         .integer = &request->slow_from, 1, MOST_ITERATIONS},
        {"json", 0, NULL, "Print one JSON object, with every iteration's rows and times",
         .integer = &request->all.json},
        {0}};
    const program_command command = {
        "jacobi", options,
        .doc =
            "Solve a dense system by Jacobi's method, moving rows between the ranks to keep them in balance.\v"
            "Start it with mpirun. --partial, --static, --iterations and --json count for all ranks if one has them."};

    program_parse(&command, argc, argv);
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
    jacobi_request request = {0};
    jacobi_solver solver = {0};
    evener_error error;

    mpi_program_parse("jacobi", parse, argc, argv, &request);
    mpi_program_start(&solver.job);
    evener_status status = run(&solver, &request, &error);

    evener_balancer_close(solver.balancer);
    jacobi_close(&solver.rows);
    free(solver.ranks);
    free(solver.records);
    evener_facts_free(&request.options);
    return mpi_program_finish(&solver.job, status, &error);
}
