/* Drives libevener_mpi with invented times; balancer.bats starts it on three ranks. */
#include <math.h>
#include <stdlib.h>

#include <evener/distributed.h>
#include <evener/mpi.h>

#include "unit/unit.h"

enum { UNITS = 600 };

static int rank(void)
{
    int mine;

    MPI_Comm_rank(MPI_COMM_WORLD, &mine);
    return mine;
}

static evener_balancer *open_with(evener_balance_settings settings)
{
    evener_balancer *balancer;
    evener_error error;

    assert_ok(evener_balancer_open(MPI_COMM_WORLD, &settings, &balancer, &error));
    return balancer;
}

/* Rank 0 starts with everything. The speeds are 1, 2 and 3, and then 3, 2 and 1. */
static void units_follow_the_shares(void **state)
{
    evener_balancer *balancer = open_with((evener_balance_settings){.count = rank() ? 0 : UNITS});
    const evener_shares *shares = evener_balancer_shares(balancer);
    void *units = malloc(UNITS * sizeof(int));
    evener_error error;

    (void)state;
    for (int i = 0; i < shares->count; i++)
        ((int *)units)[i] = i;
    for (int iteration = 1; iteration <= 20; iteration++) {
        int speed = iteration <= 10 ? 1 + rank() : 3 - rank();
        assert_ok(evener_balancer_step(balancer, (double)shares->count / speed, &error));
        assert_ok(evener_balancer_move(balancer, &units, sizeof(int), &error));
        for (int i = 0; i < shares->count; i++)
            assert_int_equal(((int *)units)[i], shares->first + i);
        if (iteration % 10 == 0) {
            assert_int_equal(shares->count, 100 * speed);
            assert_int_equal(shares->offsets[2] + shares->counts[2], UNITS);
            assert_false(shares->changed);
        }
    }
    free(units);
    evener_balancer_close(balancer);
}

static void one_ranks_dear_move_stops_the_next(void **state)
{
    evener_balancer *balancer = open_with((evener_balance_settings){.count = UNITS / 3});
    const evener_shares *shares = evener_balancer_shares(balancer);
    evener_error error;
    int moves = 0;

    (void)state;
    for (int iteration = 1; iteration <= 20; iteration++) {
        assert_ok(evener_balancer_step(balancer, shares->count * (iteration <= 10 ? 1.0 + rank() : 1.0), &error));
        moves += shares->changed;
        if (shares->changed && rank() == 2)
            evener_balancer_moved(balancer, 1e9);
    }
    assert_int_equal(moves, 1);
    evener_balancer_close(balancer);
}

/* Speeds 1, 2 and 3, with room for *data units. */
static evener_status invented(void *data, int64_t d, double *seconds, evener_error *error)
{
    *seconds = (double)d / (1 + rank());
    if (*(int *)data < 0)
        return evener_fail(error, EVENER_NO_DEVICE, "unplugged");
    return d > *(int *)data ? evener_no_memory(error) : EVENER_OK;
}

static void partial_models_keep_to_limits(void **state)
{
    evener_balancer *balancer = open_with((evener_balance_settings){.count = 200, .limit = rank() == 2 ? 240 : 0});
    evener_model model = {0};
    evener_error error;

    (void)state;
    assert_ok(evener_balancer_measure(balancer, invented, &(int){UNITS}, &model, &error));
    assert_memory_equal(evener_balancer_shares(balancer)->counts, ((int[]){120, 240, 240}), 3 * sizeof(int));
    assert_false(evener_balancer_shares(balancer)->changed);
    assert_int_equal(model.count, 2);
    evener_model_free(&model);

    assert_ok(evener_balancer_measure(balancer, invented, &(int){rank() == 1 ? 220 : UNITS}, NULL, &error));
    assert_in_range(evener_balancer_shares(balancer)->counts[1], 200, 220);
    evener_balancer_close(balancer);
}

static void all_ranks_learn_of_a_failure(void **state)
{
    evener_balancer *balancer;
    evener_error error;

    (void)state;
    assert_refused(
        evener_balancer_open(MPI_COMM_WORLD, &(evener_balance_settings){.count = 1 - rank()}, &balancer, &error),
        "rank 2 on");
    assert_refused(evener_balancer_open(MPI_COMM_WORLD, &(evener_balance_settings){0}, &balancer, &error), "0 units");
    assert_refused(
        evener_balancer_open(MPI_COMM_WORLD, &(evener_balance_settings){.count = 1 << 30}, &balancer, &error),
        "3221225472 units");

    balancer = open_with((evener_balance_settings){.count = 200});
    assert_refused(evener_balancer_step(balancer, rank() == 1 ? NAN : 1, &error), "rank 1 on");
    assert_refused(evener_balancer_measure(balancer, invented, &(int){rank() == 2 ? -1 : UNITS}, NULL, &error),
                   "unplugged");
    assert_ok(evener_balancer_step(balancer, 1, &error));
    assert_refused(evener_balancer_measure(balancer, invented, &(int){150}, NULL, &error), "room");
    evener_balancer_close(balancer);
}

static evener_status cannot_prepare(void *device, int64_t d, evener_work *work, evener_error *error)
{
    (void)device, (void)d, (void)work;
    return evener_fail(error, EVENER_NUMERICAL, "singular");
}

/* Rank 0 wants the message; the rank that fails does not. */
static void some_ranks_may_take_no_error(void **state)
{
    evener_balancer *balancer;
    evener_distributed *handle;
    evener_error error, *mine = rank() == 0 ? &error : NULL;
    const evener_routine routine = {.prepare = cannot_prepare};
    const double one = 1;
    void *array = NULL;

    (void)state;
    assert_int_equal(
        evener_balancer_open(MPI_COMM_WORLD, &(evener_balance_settings){.count = 1 - rank()}, &balancer, mine),
        EVENER_BAD_INPUT);
    assert_true(!mine || strstr(error.message, "rank 2 on"));

    assert_int_equal(evener_balancer_open_fortran(MPI_Comm_c2f(MPI_COMM_WORLD), &(evener_balance_settings){.count = -1},
                                                  &balancer, mine),
                     EVENER_BAD_INPUT);
    balancer = open_with((evener_balance_settings){.count = 200});
    assert_int_equal(evener_balancer_step(balancer, rank() == 1 ? NAN : 1, mine), EVENER_BAD_INPUT);
    assert_int_equal(evener_balancer_measure(balancer, invented, &(int){-1}, NULL, NULL), EVENER_NO_DEVICE);
    assert_int_equal(evener_balancer_measure_routine(balancer, &routine, NULL, NULL, NULL), EVENER_NUMERICAL);
    while (!evener_balancer_shares(balancer)->changed)
        assert_int_equal(evener_balancer_step(balancer, 1 + rank(), NULL), EVENER_OK);
    assert_int_not_equal(evener_balancer_move(balancer, &array, SIZE_MAX, NULL), EVENER_OK);
    evener_balancer_close(balancer);

    assert_int_equal(evener_distributed_open(MPI_COMM_WORLD, "nonsense=1", &handle, mine), EVENER_BAD_INPUT);
    assert_int_equal(evener_distributed_open(MPI_COMM_WORLD, "gpus=none", &handle, NULL), EVENER_OK);
    assert_int_equal(evener_distributed_gemm(handle, MPI_COMM_WORLD, EVENER_D, EVENER_PLAIN, EVENER_PLAIN, -1, 1, 1,
                                             &one, NULL, NULL, &one, NULL, mine),
                     EVENER_BAD_INPUT);
    evener_distributed_close(handle);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_follow_the_shares), cmocka_unit_test(one_ranks_dear_move_stops_the_next),
        cmocka_unit_test(partial_models_keep_to_limits), cmocka_unit_test(all_ranks_learn_of_a_failure),
        cmocka_unit_test(some_ranks_may_take_no_error)};

    MPI_Init(NULL, NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
