#include "unit.h"

#include <math.h>

#include <gsl/gsl_randist.h>

#include "base/clock.h"
#include "measure/timing.h"

static evener_error error;

/* The deviation is sqrt(2.5), and tables give t = 2.776 for four degrees of freedom and 4.604 at 99%. */
static void the_interval_is_students(void **state)
{
    (void)state;
    double samples[] = {102, 98, 100, 101, 99};
    evener_point point = evener_estimate(7, samples, 5, 0.95);
    assert_int_equal(point.d, 7);
    assert_int_equal(point.repetitions, 5);
    assert_float_equal(point.time, 100, 1e-6);
    assert_float_equal(point.interval, (2.776 * sqrt(0.5)), 1e-3);
    assert_float_equal(evener_estimate(7, samples, 5, 0.99).interval, (4.604 * sqrt(0.5)), 1e-3);
    assert_true(evener_estimate(7, samples, 1, 0.95).interval == 0);
}

static void spikes_do_not_move_the_mean(void **state)
{
    (void)state;
    assert_float_equal(evener_estimate(1, (double[]){1, 50}, 2, 0.95).time, 1, 1e-6);
    assert_float_equal(evener_estimate(1, (double[]){1, 50, 1.02}, 3, 0.95).time, 1.01, 1e-6);
    assert_float_equal(evener_estimate(1, (double[]){3, 1, 50, 1.02, 0.98}, 5, 0.95).time, 1, 1e-6);
}

static void the_interval_covers_the_true_mean_as_often_as_it_says(void **state)
{
    (void)state;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    int covered = 0;
    for (int round = 0; round < 2000; round++) {
        double samples[10];
        for (int i = 0; i < 10; i++)
            samples[i] = 1 + gsl_ran_gaussian(random, 0.05);
        samples[round % 10] *= round % 2 ? 1 : 20;
        evener_point point = evener_estimate(1, samples, 10, 0.95);
        covered += fabs(point.time - 1) <= point.interval;
    }
    assert_in_range(covered, 1860, 1940);
    gsl_rng_free(random);
}

static void repetition_stops_at_the_first_bound_after_the_fewest(void **state)
{
    (void)state;
    const evener_precision precision = {.fewest = 3, .most = 9, .seconds = 2, .confidence = 0.95, .error = 0.1};
    const evener_point tight = {.time = 5, .interval = 0.4}, loose = {.time = 5, .interval = 0.6},
                       unknown = {.time = 5};
    assert_false(evener_enough(&precision, tight, 2, 99));
    assert_true(evener_enough(&precision, tight, 3, 0));
    assert_false(evener_enough(&precision, loose, 8, 1.9));
    assert_false(evener_enough(&precision, unknown, 8, 1.9));
    assert_true(evener_enough(&precision, loose, 9, 0));
    assert_true(evener_enough(&precision, loose, 3, 2));
}

typedef struct {
    int64_t steps, executes, fails_at, releases;
} counter;

static evener_status prepare(void *device, int64_t d, evener_work *work, evener_error *failure)
{
    *work = (evener_work){.data = device, .steps = ((counter *)device)->steps};
    return d > 100 ? evener_fail(failure, EVENER_NO_ROOM, "too big") : EVENER_OK;
}

static evener_status execute(void *data, evener_error *failure)
{
    counter *counts = data;
    evener_sleep(1e-3);
    return ++counts->executes == counts->fails_at ? evener_fail(failure, EVENER_NO_DEVICE, "broke") : EVENER_OK;
}

static void release(void *data)
{
    ((counter *)data)->releases++;
}

static void a_routine_is_timed_by_the_step_and_released(void **state)
{
    (void)state;
    const evener_routine routine = {.name = "count", .prepare = prepare, .execute = execute, .release = release};
    counter counts = {.steps = 1000000, .fails_at = 2};
    evener_work work;
    double seconds;
    assert_ok(evener_work_prepare(&routine, &counts, 5, &work, &error));
    assert_ok(evener_work_time(&routine, &work, &seconds, &error));
    assert_int_equal(counts.executes, 1);
    assert_true(seconds >= 1e-9 && seconds < 1e-4);
    assert_refused(evener_work_time(&routine, &work, &seconds, &error), "broke");
    evener_work_release(&routine, &work);

    assert_refused(evener_work_prepare(&routine, &counts, 101, &work, &error), "d = 101: too big");
    counts.steps = 0;
    assert_refused(evener_work_prepare(&routine, &counts, 5, &work, &error), "steps is 0");
    assert_int_equal(counts.releases, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_is_students),
        cmocka_unit_test(spikes_do_not_move_the_mean),
        cmocka_unit_test(the_interval_covers_the_true_mean_as_often_as_it_says),
        cmocka_unit_test(repetition_stops_at_the_first_bound_after_the_fewest),
        cmocka_unit_test(a_routine_is_timed_by_the_step_and_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
