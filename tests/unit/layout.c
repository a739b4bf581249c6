#include "unit.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "partition/columns.h"
#include "partition/layout.h"
#include "partition/level.h"

enum { MOST = 48 };

/* Devices that pay to start, for each row and column that they load, and for each element. */
typedef struct {
    double start[MOST], edge[MOST], element[MOST];
    double shares[MOST];
    int64_t limits[MOST];
    evener_block rectangles[MOST];
} platform;

static evener_error error;

static double cost(void *context, size_t device, int64_t width, int64_t height)
{
    platform *p = context;

    return p->start[device] + p->edge[device] * (double)(width + height) +
           p->element[device] * (double)(width * height);
}

static bool overlap(evener_block a, evener_block b)
{
    return evener_block_area(evener_block_common(a, b)) > 0;
}

/* Checks that the rectangles tile the square, and returns the longest time. A limit of 0 stands for none. */
static double lay_out(platform *p, size_t devices, int64_t side, bool by_cost)
{
    evener_layout layout = {side, side, devices, p->shares, p->limits, by_cost ? cost : NULL, p, 0, 0};
    size_t idled;
    int64_t area = 0;
    double longest = 0;

    for (size_t i = 0; i < devices; i++) {
        p->limits[i] = p->limits[i] ? p->limits[i] : side * side;
    }
    assert_ok(evener_lay_out(&layout, p->rectangles, &idled, &error));
    for (size_t i = 0; i < devices; i++) {
        evener_block r = p->rectangles[i];
        assert_true(r.columns.first >= 0 && r.rows.first >= 0 && r.columns.count >= 0 && r.rows.count >= 0 &&
                    evener_range_end(r.columns) <= side && evener_range_end(r.rows) <= side);
        assert_true(evener_block_area(r) <= p->limits[i]);
        for (size_t j = 0; j < i; j++)
            assert_false(overlap(r, p->rectangles[j]));
        area += evener_block_area(r);
        longest = fmax(longest, r.columns.count ? cost(p, i, r.columns.count, r.rows.count) : 0);
    }
    assert_int_equal(area, side * side);
    return longest;
}

static void beaumonts_example_costs_five_and_a_half(void **state)
{
    platform p = {.shares = {5, 5, 8, 10, 10, 12, 20, 30}};
    int64_t edges = 0;

    (void)state;
    lay_out(&p, 8, 7200, false);
    for (int i = 0; i < 8; i++) {
        assert_int_equal(evener_block_area(p.rectangles[i]), (int64_t)p.shares[i] * 7200 * 72);
        edges += p.rectangles[i].columns.count + p.rectangles[i].rows.count;
    }
    assert_int_equal(edges, 7200 * 11 / 2);
}

/* Tries every way to deal the areas from `next` on into columns, in any order. */
static double least_cost(const double areas[], size_t count, size_t next, double widths[], double members[])
{
    double least = INFINITY, total = 0;

    for (size_t c = 0; c < count; c++)
        total += members[c] > 0 ? 1 + members[c] * widths[c] : 0;
    for (size_t c = 0; c <= next && next < count; c++) {
        widths[c] += areas[next];
        members[c]++;
        least = fmin(least, least_cost(areas, count, next + 1, widths, members));
        widths[c] -= areas[next];
        members[c]--;
    }
    return next < count ? least : total;
}

static void columns_match_exhaustive_search(void **state)
{
    (void)state;
    for (unsigned short seed = 1; seed <= 200; seed++) {
        unsigned short generator[3] = {0, seed, 0};
        size_t count = 1 + seed % 7u, members[MOST], starts[MOST];
        double areas[MOST], total = 0, found = 0;
        evener_columns columns = {.members = members, .starts = starts};
        for (size_t i = 0; i < count; i++)
            total += areas[i] = pow(100, erand48(generator));
        for (size_t i = 0; i < count; i++)
            areas[i] /= total;
        assert_ok(evener_columns_arrange(areas, count, 1, &columns, &error));
        for (size_t c = 0; c < columns.count; c++)
            for (size_t at = starts[c]; at < starts[c + 1]; at++)
                found += (at == starts[c]) + (double)(starts[c + 1] - starts[c]) * areas[members[at]];
        if (fabs(found - least_cost(areas, count, 0, (double[MOST]){0}, (double[MOST]){0})) > 1e-9)
            fail_msg("seed %u", seed);
    }
}

static void a_gpu_and_many_cores_reach_the_sum_of_their_speeds(void **state)
{
    platform p = {.shares = {900}, .element = {1}};

    (void)state;
    for (int i = 1; i < MOST; i++) {
        p.shares[i] = 1;
        p.element[i] = 2000;
    }
    assert_true(lay_out(&p, MOST, 64000, true) < 1.0005 * 64000. * 64000 / (1 + 47. / 2000));
    for (int i = 0; i < MOST; i++)
        assert_true(p.rectangles[i].columns.first % 8 == 0 && p.rectangles[i].rows.first % 8 == 0);
}

static void a_device_that_would_slow_the_job_is_dropped(void **state)
{
    platform p = {.shares = {80, 10, 10}, .element = {1, 8, 8}, .start = {0, 0, 2e6}};

    (void)state;
    assert_true(lay_out(&p, 3, 1000, true) < 1.003 * 1e6 / (1 + 1. / 8));
    assert_int_equal(p.rectangles[2].columns.count, 0);
}

static void limits_hold(void **state)
{
    platform p = {.shares = {30, 35, 35}, .element = {1, 10, 10}, .limits = {300000}};

    (void)state;
    assert_true(lay_out(&p, 3, 1000, true) < 1.01 * 3.5e6);
}

static void no_layout_is_worse_than_one_device_alone(void **state)
{
    (void)state;
    for (unsigned short seed = 1; seed <= 200; seed++) {
        unsigned short generator[3] = {0, seed, 0};
        size_t devices = 1 + seed % 12u;
        int64_t side = (int64_t)pow(5000, erand48(generator));
        platform p = {0};
        double alone = INFINITY;
        for (size_t i = 0; i < devices; i++) {
            p.start[i] = pow(1e6, erand48(generator));
            p.edge[i] = pow(1e4, erand48(generator));
            p.element[i] = pow(1e3, erand48(generator));
            p.shares[i] = 1e6 / p.element[i];
            alone = fmin(alone, cost(&p, i, side, side));
        }
        double by_area = lay_out(&p, devices, side, false), by_cost = lay_out(&p, devices, side, true);
        if (by_cost > alone || by_cost > 1.0021 * by_area)
            fail_msg("seed %u: %g, against %g alone and %g without the cost", seed, by_cost, alone, by_area);
    }
}

static double time_of_length(void *context, size_t device, int64_t length)
{
    return ((platform *)context)->element[device] * (double)length;
}

/* With two devices, every cut can be tried. */
static void a_side_is_cut_at_the_best_multiple_of_the_grain(void **state)
{
    (void)state;
    for (unsigned short seed = 1; seed <= 500; seed++) {
        unsigned short generator[3] = {0, seed, 0};
        platform p = {.element = {pow(100, erand48(generator)), 10}};
        const int64_t grain = 1 + seed % 8, side = grain * (seed % 41);
        int64_t lengths[2];
        double least = INFINITY;
        for (int64_t cut = 0; cut <= side; cut += grain)
            least = fmin(least, fmax(time_of_length(&p, 0, cut), time_of_length(&p, 1, side - cut)));
        assert_ok(evener_level_cut(side, grain, 2, time_of_length, &p, lengths, &error));
        if (lengths[0] + lengths[1] != side ||
            fmax(time_of_length(&p, 0, lengths[0]), time_of_length(&p, 1, lengths[1])) != least)
            fail_msg("seed %u", seed);

        assert_ok(evener_level_cut(side + 1, grain, 2, time_of_length, &p, lengths, &error));
        if (lengths[0] + lengths[1] != side + 1 || (lengths[1] > 0 && lengths[0] % grain != 0))
            fail_msg("seed %u, with a short grain", seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_side_is_cut_at_the_best_multiple_of_the_grain),
        cmocka_unit_test(beaumonts_example_costs_five_and_a_half),
        cmocka_unit_test(columns_match_exhaustive_search),
        cmocka_unit_test(a_gpu_and_many_cores_reach_the_sum_of_their_speeds),
        cmocka_unit_test(a_device_that_would_slow_the_job_is_dropped),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(no_layout_is_worse_than_one_device_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
