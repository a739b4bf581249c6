/* Load balancing and partial models, on invented devices. */
#include <math.h>

#include <gsl/gsl_randist.h>

#include "partition/balance.h"
#include "unit.h"

enum { MOST = 16, SEEDS = 200, UNITS = 20000 };

/* Past `edge` units, either every unit costs `jump` times as much (a cache), or each further one `slope` times (a
 * link). More than `room` units do not fit. */
typedef struct {
    double unit, overhead, edge, jump, slope, room;
} device;

typedef struct {
    unsigned seed;
    size_t count;
    int64_t units;
    device devices[MOST];
    double noise;
    gsl_rng *random;
    evener_balance balance;
} world;

static double true_time(const device *of, int64_t share)
{
    double d = (double)share, past = fmax(0, d - of->edge);

    if (d > of->room)
        return INFINITY;
    return share ? of->overhead + of->unit * (d + past * (of->slope - 1)) * (past > 0 ? of->jump : 1) : 0;
}

/* From 2 to 16 devices, up to 30 times as fast as each other, with even shares. */
static world invent(unsigned seed, double noise)
{
    world w = {.seed = seed, .count = 2 + seed % (MOST - 1), .noise = noise, .random = gsl_rng_alloc(gsl_rng_taus2)};
    evener_error error;

    w.units = UNITS;
    gsl_rng_set(w.random, seed);
    assert_ok(evener_balance_open(&w.balance, w.count, &error));
    for (size_t i = 0; i < w.count; i++) {
        w.devices[i] = (device){1e-5 * pow(30, gsl_rng_uniform(w.random)), 0, INFINITY, 1, 1, INFINITY};
        w.devices[i].overhead = 5 * w.devices[i].unit * gsl_rng_uniform(w.random);
        w.balance.shares[i] = (int64_t)((i + 1) * UNITS / w.count - i * UNITS / w.count);
    }
    return w;
}

/* Device 0 becomes the fastest, and meets a cliff short of the share that it would otherwise get. */
static void add_cliff(world *w)
{
    double speed = 0, height = 2 * pow(30, gsl_rng_uniform(w->random));

    w->devices[0].unit = 5e-6;
    for (size_t i = 0; i < w->count; i++)
        speed += 1 / w->devices[i].unit;
    w->devices[0].edge = UNITS / w->devices[0].unit / speed * gsl_ran_flat(w->random, 0.2, 1);
    *(w->seed % 2 ? &w->devices[0].jump : &w->devices[0].slope) = height;
}

static void end(world *w)
{
    evener_balance_close(&w->balance);
    gsl_rng_free(w->random);
}

static double longest(const world *w)
{
    double most = 0;

    for (size_t i = 0; i < w->count; i++)
        most = fmax(most, true_time(&w->devices[i], w->balance.shares[i]));
    return most;
}

static double imbalance(const world *w)
{
    double sum = 0;

    for (size_t i = 0; i < w->count; i++)
        sum += true_time(&w->devices[i], w->balance.shares[i]);
    return longest(w) * (double)w->count / sum;
}

/* Each unit in turn goes to the device that would finish it first, which is best for rising curves. */
static double least_possible(const world *w)
{
    int64_t shares[MOST] = {0};
    double time = 0;

    for (int unit = 0; unit < w->units; unit++) {
        size_t best = 0;
        time = INFINITY;
        for (size_t i = 0; i < w->count; i++)
            if (true_time(&w->devices[i], shares[i] + 1) < time)
                time = true_time(&w->devices[best = i], shares[i] + 1);
        shares[best]++;
    }
    return time;
}

static void observe(world *w, double times[MOST])
{
    int64_t units = 0;

    for (size_t i = 0; i < w->count; i++) {
        assert_in_range(w->balance.shares[i], 0, w->balance.limits[i]);
        units += w->balance.shares[i];
        times[i] = true_time(&w->devices[i], w->balance.shares[i]) * exp(gsl_ran_gaussian(w->random, w->noise));
    }
    assert_int_equal(units, w->units);
}

/* Gives the number of moves. */
static int run(world *w, int iterations)
{
    evener_error error;
    double times[MOST];
    int moves = 0;

    while (iterations--) {
        observe(w, times);
        assert_ok(evener_balance_step(&w->balance, times, &error));
        moves += w->balance.last_move == w->balance.steps;
    }
    return moves;
}

static int run_slowed(world *w, size_t victim, double factor, int iterations)
{
    w->devices[victim].unit *= factor;
    int moves = run(w, iterations);
    w->devices[victim].unit /= factor;
    return moves;
}

#define assert_below(w, value, bound)                                                                                  \
    do {                                                                                                               \
        double seen = (value);                                                                                         \
        if (!(seen < (bound)))                                                                                         \
            fail_msg("seed %u: %s is %g, not below %g", (w).seed, #value, seen, (double)(bound));                      \
    } while (0)

/* After 4 steps, the shares are those of the fifth iteration. */
static void balances_within_five_iterations_and_follows_changes(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world w = invent(seed, 0.005);
        run(&w, 4);
        assert_below(w, imbalance(&w), 1.05);
        for (int change = 0; change < 2; change++) {
            run(&w, 10);
            w.devices[seed % w.count].unit *= change ? 0.5 : 2;
            run(&w, 4);
            assert_below(w, imbalance(&w), 1.05);
        }
        end(&w);
    }
}

static void noise_moves_little(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS / 4; seed++) {
        world w = invent(seed, 0.05);
        run(&w, 30);
        assert_below(w, run(&w, 200), 8);
        assert_below(w, imbalance(&w), 1.1);
        end(&w);
    }
}

static void a_small_move_forgets_nothing(void **state)
{
    evener_history history = {0};

    (void)state;
    for (int i = 0; i < 20; i++)
        evener_history_watch(&history, 1000, (double[]){1, 0.92, 1.08}[i % 3]);
    evener_history_watch(&history, 1100, 1.1 * 1.12);
    assert_true(fabs(history.marks[history.count - 1].time - 1.1) < 1e-9);

    /* A time that noise does not explain is believed, once it has come twice. */
    evener_error error;
    assert_ok(evener_history_fit(&history, &error));
    for (int i = 0; i < 2; i++)
        evener_history_watch(&history, 1200, 3);
    assert_true(history.marks[history.count - 1].time == 3);
    evener_curve_free(history.curve);
}

static void a_spike_moves_nothing(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world w = invent(seed, 0);
        run(&w, (int)seed % 6);
        run_slowed(&w, seed % w.count, 20, 1);
        run(&w, 4);
        assert_below(w, imbalance(&w), 1.05);
        run(&w, 10);
        assert_below(w, run_slowed(&w, 0, 20, 1) + run(&w, 10), 1);
        end(&w);
    }
}

static void a_change_during_a_move_is_no_lasting_cliff(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world w = invent(seed, 0.005);
        run(&w, seed % 4 < 2 ? 2 : 0);
        if (seed % 2)
            w.devices[seed % w.count].unit *= 2;
        else
            run_slowed(&w, seed % w.count, 3, 2);
        run(&w, 20);
        assert_below(w, longest(&w) / least_possible(&w), 1.05);
        end(&w);
    }
}

static void comes_to_rest_at_a_cliff(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world w = invent(seed, 0.005);
        add_cliff(&w);
        assert_below(w, run(&w, 40), 20);
        assert_below(w, longest(&w) / least_possible(&w), 1.05);
        /* Two of these moves retest the cliff. */
        assert_below(w, run(&w, 100), 6);
        end(&w);
    }
}

/* Four equal devices, with this many units each. */
static world equals(int64_t units)
{
    world w = invent(2, 0.005);

    w.units = 4 * units;
    for (size_t i = 0; i < w.count; i++) {
        w.devices[i] = (device){1e-3, 0, INFINITY, 1, 1, INFINITY};
        w.balance.shares[i] = units;
    }
    return w;
}

/* A spell leaves the device with no work, or with a cliff that is not there. */
static void a_device_gets_its_work_back_after_bad_spells(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 48; seed++) {
        world w = equals((int64_t[]){1, 5, 25, 1000}[seed % 4]);
        w.seed = seed;
        run(&w, seed / 4 % 2 ? 10 : 0);
        for (int spell = 0; spell < 2; spell++) {
            run_slowed(&w, 1, seed / 8 % 2 ? 3 : 30, 2 + (int)seed / 16 * 2);
            run(&w, w.units > 4 ? 130 : 330);
            assert_below(w, imbalance(&w), 1.05);
        }
        end(&w);
    }
}

static void a_device_that_stays_slow_costs_little(void **state)
{
    (void)state;
    for (int dear = 0; dear < 2; dear++) {
        world w = equals(9);
        double spent = 0;
        int moves = 0;
        w.devices[1].unit *= 100;
        run(&w, 5);
        w.balance.unit_seconds = dear ? 1 : 0;
        for (int i = 0; i < 2000; i++) {
            spent += longest(&w);
            moves += run(&w, 1);
        }
        assert_int_equal(moves, dear ? 0 : 6);
        assert_below(w, spent / 2000 / least_possible(&w), 1.02);
        end(&w);
    }
}

/* Devices of 1 and 3 ms a unit: moving 5000 units saves 15 s in each of the 10 iterations that are left. */
static world worked_example(void)
{
    world w = invent(MOST - 1, 0);

    w.devices[0] = w.devices[1] = (device){1e-3, 0, INFINITY, 1, 1, INFINITY};
    w.devices[1].unit = 3e-3;
    w.balance.iterations = 12;
    return w;
}

static void moves_only_when_it_pays(void **state)
{
    (void)state;
    for (int dear = 0; dear < 2; dear++) {
        world w = worked_example();
        w.balance.unit_seconds = (dear ? 151.0 : 149.0) / 5000;
        assert_int_equal(run(&w, 12), !dear);
        assert_int_equal(w.balance.shares[0], dear ? 10000 : 15000);
        end(&w);
    }
}

/* When the slow device becomes as fast as the other, moving 5000 units back saves 5 s in each of 7 iterations. */
static void learns_what_a_move_costs(void **state)
{
    evener_error error;

    (void)state;
    for (int dear = 0; dear < 2; dear++) {
        world w = worked_example();
        assert_int_equal(run(&w, 3), 1);
        assert_ok(evener_balance_moved(&w.balance, dear ? 36 : 34, &error));
        w.devices[1].unit = 1e-3;
        assert_int_equal(run(&w, 9), !dear);
        end(&w);
    }
}

static void keeps_to_limits_and_employs_an_empty_device(void **state)
{
    world w = worked_example();

    (void)state;
    w.balance.shares[0] = 0;
    w.balance.shares[1] = UNITS;
    w.balance.limits[0] = 12000;
    run(&w, 6);
    assert_int_equal(w.balance.shares[0], 12000);
    end(&w);
}

/* Gives the seconds spent on measuring, with all devices at work side by side. */
static double measure(world *w)
{
    evener_error error;
    double times[MOST], spent = 0;

    for (bool done = false; !done;) {
        observe(w, times);
        spent += isfinite(longest(w)) ? longest(w) : 0;
        assert_ok(evener_partial_step(&w->balance, times, w->noise, &done, &error));
    }
    return spent;
}

static double cost_of_full_models(const world *w)
{
    double spent = 0;

    for (int point = 1; point <= 50; point++) {
        double most = 0;
        for (size_t i = 0; i < w->count; i++)
            most = fmax(most, true_time(&w->devices[i], point * UNITS / 50));
        spent += most;
    }
    return spent;
}

static void partial_models_come_close_for_a_tenth_of_the_measuring(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world w = invent(seed, 0.002);
        if (seed % 4 > 1)
            add_cliff(&w);
        /* Bisection pays for each size that it tries on top of a sheer cliff. */
        assert_below(w, measure(&w) / cost_of_full_models(&w), w.devices[0].jump > 1 ? 0.33 : 0.1);
        assert_below(w, longest(&w) / least_possible(&w), 1.03);
        end(&w);
    }
}

static void partial_models_do_not_chase_noise(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world w = invent(seed, 0.03);
        measure(&w);
        assert_below(w, w.balance.rounds, 11);
        assert_below(w, imbalance(&w), 1.15);
        end(&w);
    }
}

static void partial_models_find_what_fits(void **state)
{
    world w = worked_example();
    evener_error error;
    bool done;

    (void)state;
    w.devices[0].room = 9000;
    measure(&w);
    assert_in_range(w.balance.shares[0], 8700, 9000);
    end(&w);

    w = worked_example();
    assert_refused(evener_partial_step(&w.balance, (double[]){INFINITY, INFINITY}, 0, &done, &error), "room");
    end(&w);
}

static void a_disturbed_first_round_does_not_end_the_measuring(void **state)
{
    world w = worked_example();
    evener_error error;
    bool done;

    (void)state;
    assert_ok(evener_partial_step(&w.balance, (double[]){3, 1}, 0.6, &done, &error));
    assert_true(!done && w.balance.shares[1] > w.balance.shares[0]);
    end(&w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(balances_within_five_iterations_and_follows_changes),
        cmocka_unit_test(noise_moves_little),
        cmocka_unit_test(a_small_move_forgets_nothing),
        cmocka_unit_test(a_spike_moves_nothing),
        cmocka_unit_test(a_change_during_a_move_is_no_lasting_cliff),
        cmocka_unit_test(comes_to_rest_at_a_cliff),
        cmocka_unit_test(a_device_gets_its_work_back_after_bad_spells),
        cmocka_unit_test(a_device_that_stays_slow_costs_little),
        cmocka_unit_test(moves_only_when_it_pays),
        cmocka_unit_test(learns_what_a_move_costs),
        cmocka_unit_test(keeps_to_limits_and_employs_an_empty_device),
        cmocka_unit_test(partial_models_come_close_for_a_tenth_of_the_measuring),
        cmocka_unit_test(partial_models_do_not_chase_noise),
        cmocka_unit_test(partial_models_find_what_fits),
        cmocka_unit_test(a_disturbed_first_round_does_not_end_the_measuring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
