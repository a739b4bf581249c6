/* The choice of sizes, on invented devices and an invented clock. */
#include "unit.h"

#include <math.h>

#include <gsl/gsl_rng.h>

#include "measure/series.h"

static evener_error error;
static evener_series all_series[2], *const series = all_series;

typedef struct {
    double unit, overhead, power; /* time = overhead + unit d^power */
    double cliff, fall;           /* above the cliff, time is `fall` times longer */
    double kink;                  /* units above it take ten times longer */
    double prepare;               /* seconds a unit */
    int64_t room;
    gsl_rng *noise;
} device;

static double time_of(const device *invented, double d)
{
    double units = invented->kink > 0 && d > invented->kink ? 10 * d - 9 * invented->kink : d;
    double time = invented->overhead + invented->unit * pow(units, invented->power > 0 ? invented->power : 1);

    return invented->cliff > 0 && d > invented->cliff ? time * invented->fall : time;
}

static void start(evener_series *fresh, int64_t most, int64_t count)
{
    *fresh = (evener_series){
        .request = {.least = 1, .most = most, .count = count, .refinements = 16}, .executes = 5, .ceiling = most};
}

/* Gives the seconds that it took. */
static double run(evener_series *own, const device *invented, double limit)
{
    double clock = 0;

    for (evener_trial trial; evener_series_next(own, (limit - clock) * 2 / 3, &trial);) {
        double noise = invented->noise ? 0.97 + 0.06 * gsl_rng_uniform(invented->noise) : 1;
        trial.execute = trial.point.time = noise * time_of(invented, (double)trial.point.d);
        trial.prepare = invented->prepare * (double)trial.point.d;
        if (invented->room && trial.point.d > invented->room)
            trial.skip = EVENER_SKIP_REFUSED;
        clock += trial.prepare + 5 * trial.execute;
        evener_series_record(own, &trial);
    }
    return clock;
}

static int64_t largest(const evener_series *own)
{
    return own->trials[own->count - 1].point.d;
}

static void assert_asked(const int64_t expected[], size_t count)
{
    int64_t sizes[EVENER_MOST_ASKED];

    assert_int_equal(evener_series_asked(series, sizes), count);
    assert_memory_equal(sizes, expected, count * sizeof *sizes);
}

static void method_0_gives_fupermods_sizes(void **state)
{
    (void)state;
    start(series, 10000, 10);
    assert_asked((int64_t[]){1, 1112, 2223, 3334, 4445, 5556, 6667, 7778, 8889, 10000}, 10);
    start(series, 100, 3);
    assert_asked((int64_t[]){1, 50, 99}, 3);
    start(series, 100, 1);
    assert_asked((int64_t[]){1}, 1);
    start(series, 3, 10);
    assert_asked((int64_t[]){1, 2, 3}, 3);
}

static void method_1_doubles_its_step_as_time_grows(void **state)
{
    (void)state;
    start(series, 40, 0);
    series->request =
        (evener_size_request){.least = 1, .most = 40, .growing = true, .step = 2, .threshold = 2, .exact = true};
    run(series, &(device){.unit = 1}, INFINITY);
    assert_asked((int64_t[]){1, 3, 5, 9, 17, 33}, 6);
    assert_int_equal(series->count, 6);
}

static void with_time_to_spare_every_size_asked_is_measured(void **state)
{
    (void)state;
    for (int exact = 0; exact < 2; exact++) {
        start(series, 10000, 10);
        series->request.exact = exact;
        run(series, &(device){.unit = 1e-6, .overhead = 1e-4}, 60);
        for (int64_t d = 1; d <= 10000; d += 1111)
            assert_true(evener_series_has(series, d));
        assert_in_range(series->count, 10, exact ? 10 : 21);
    }
}

static void a_gpu_and_its_cores_get_their_own_sizes_in_time(void **state)
{
    (void)state;
    const device gpu = {.unit = 1e-5, .overhead = 1e-4, .power = 1.5, .prepare = 2e-3}, core = {.unit = 0.013};
    start(&all_series[0], 10000, 10);
    start(&all_series[1], 10000, 10);
    assert_true(run(&all_series[0], &gpu, 60) <= 60);
    assert_true(run(&all_series[1], &core, 60) <= 60);
    assert_in_range(largest(&all_series[0]), 2223, 4445);
    assert_in_range(largest(&all_series[1]), 64, 512);
}

/* Speeds of 100000 and 47 times 77 units a second share 10000 as 9651 and 7.4 each. */
static void sizes_are_added_where_shares_land(void **state)
{
    (void)state;
    const device fast = {.unit = 1e-5}, slow = {.unit = 0.013};
    start(&all_series[0], 10000, 2);
    start(&all_series[1], 10000, 2);
    run(&all_series[0], &fast, 10);
    run(&all_series[1], &slow, 10);
    assert_false(evener_series_has(&all_series[1], 5));
    assert_ok(evener_series_shares(all_series, (int[]){1, 47}, 2, &error));
    assert_in_range(all_series[0].shares[0], 9620, 9680);
    assert_in_range(all_series[1].shares[0], 7, 8);
    run(&all_series[1], &slow, 10);
    assert_true(evener_series_has(&all_series[1], 5) || evener_series_has(&all_series[1], 6));
}

static void a_cliff_is_found_with_few_points(void **state)
{
    (void)state;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    for (unsigned seed = 1; seed <= 300; seed++) {
        gsl_rng_set(random, seed);
        device invented = {.unit = 1e-7, .noise = random};
        invented.cliff = floor(exp(3 + 8.4 * gsl_rng_uniform(random)));
        invented.fall = 1.5 + 20 * pow(gsl_rng_uniform(random), 3);
        start(series, 100000, 3);
        run(series, &invented, 60);
        const evener_trial *above = &series->trials[evener_series_find(series, (int64_t)invented.cliff + 1)];
        if ((double)(above->point.d - above[-1].point.d) > fmax(1, 0.02 * invented.cliff) || series->refined > 7)
            fail_msg("seed %u", seed);
    }
    gsl_rng_free(random);
}

static void a_kink_is_followed_closely(void **state)
{
    (void)state;
    for (int kink = 100; kink < 5000; kink += 137) {
        const device invented = {.unit = 1e-6, .kink = kink};
        evener_model model = {0};
        evener_curve *curve;
        start(series, 10000, 2);
        run(series, &invented, 60);
        assert_ok(evener_series_model(series, &model, &error));
        assert_ok(evener_curve_fit(&model, EVENER_FIT_LINEAR, &curve, &error));
        for (int d = 1; d <= 10000; d += 7)
            if (fabs(evener_curve_time(curve, d) / time_of(&invented, d) - 1) > 0.15)
                fail_msg("kink %d, d %d: %g", kink, d, evener_curve_time(curve, d) / time_of(&invented, d));
        evener_curve_free(curve);
        evener_model_free(&model);
    }
}

static void smooth_curves_are_not_refined(void **state)
{
    (void)state;
    for (int power = 1; power <= 3; power++) {
        start(series, 10000, 10);
        run(series, &(device){.unit = 1e-12, .power = power}, 60);
        assert_int_equal(series->refined, 0);
    }
    start(series, 10000, 10);
    series->request.refinements = 2;
    run(series, &(device){.unit = 1e-6, .cliff = 700, .fall = 5}, 60);
    assert_int_equal(series->refined, 2);
}

static void memory_bounds_the_sizes(void **state)
{
    (void)state;
    start(series, 10000, 10);
    series->ceiling = 1500;
    series->skip = EVENER_SKIP_HOST_MEMORY;
    run(series, &(device){.unit = 1e-6}, 60);
    assert_int_equal(largest(series), 1500);

    start(series, 10000, 10);
    run(series, &(device){.unit = 1e-6, .room = 1500}, 60);
    assert_in_range(largest(series), 1470, 1500);
    assert_int_equal(series->skip, EVENER_SKIP_REFUSED);
}

static void a_disturbed_point_is_measured_again(void **state)
{
    (void)state;
    start(series, 100, 3);
    evener_series_record(series, &(evener_trial){.point = {.d = 1, .time = 0.05}, .execute = 0.05});
    run(series, &(device){.unit = 1e-3}, 60);
    assert_true(series->trials[0].point.time == 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(method_0_gives_fupermods_sizes),
        cmocka_unit_test(method_1_doubles_its_step_as_time_grows),
        cmocka_unit_test(with_time_to_spare_every_size_asked_is_measured),
        cmocka_unit_test(a_gpu_and_its_cores_get_their_own_sizes_in_time),
        cmocka_unit_test(sizes_are_added_where_shares_land),
        cmocka_unit_test(a_cliff_is_found_with_few_points),
        cmocka_unit_test(a_kink_is_followed_closely),
        cmocka_unit_test(smooth_curves_are_not_refined),
        cmocka_unit_test(memory_bounds_the_sizes),
        cmocka_unit_test(a_disturbed_point_is_measured_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
