#include "unit.h"

#include "planner/traffic.h"
#include "platforms.h"
#include "summa/steps.h"

static evener_error error;

static bool overlap(evener_block a, evener_block b)
{
    return evener_block_area(evener_block_common(a, b)) > 0;
}

static void zones_tile_the_square_and_keep_to_the_areas(void **state)
{
    (void)state;
    for (unsigned short seed = 1; seed <= 3000; seed++) {
        unsigned short generator[3] = {0, seed, 0};
        platform p = random_platform(seed / EVENER_SCHEMES % FAMILIES, generator);
        int64_t side = (int64_t)pow(1e6, erand48(generator)), area = 0;
        evener_zone zones[MOST_NODES];
        double total = 0;
        assert_ok(evener_zones_draw(evener_schemes[seed % EVENER_SCHEMES], p.speeds, p.count, side, zones, &error));
        for (size_t i = 0; i < p.count; i++)
            total += p.speeds[i];
        for (size_t i = 0; i < 2 * p.count; i++) {
            evener_block r = zones[i / 2].pieces[i % 2];
            bool good = r.columns.first >= 0 && r.rows.first >= 0 && r.columns.count >= 0 && r.rows.count >= 0 &&
                        evener_range_end(r.columns) <= side && evener_range_end(r.rows) <= side &&
                        fabs((double)evener_zone_area(&zones[i / 2]) -
                             p.speeds[i / 2] / total * (double)(side * side)) <= 3 * (double)side;
            for (size_t j = 0; j < i; j++)
                good &= !overlap(r, zones[j / 2].pieces[j % 2]);
            if (!good)
                fail_msg("seed %u, zone %zu", seed, i / 2);
            area += evener_block_area(r);
        }
        assert_int_equal(area, side * side);
    }
}

static void nrrp_keeps_within_its_bound(void **state)
{
    (void)state;
    for (unsigned short seed = 1; seed <= 30000; seed++) {
        unsigned short generator[3] = {0, seed, 0};
        double ratio =
            make_worse(&evener_nrrp, random_platform(seed % FAMILIES, generator), seed <= 300 ? 200 : 0, generator);
        if (!(ratio >= 0.9999 && ratio <= 1.155))
            fail_msg("seed %u: %g", seed, ratio);
    }
}

static void a_corner_beats_a_straight_cut_past_three_to_one(void **state)
{
    const platform ninth = {2, {8, 1}}, quarter = {2, {1, 3}};
    const double bound = 2 * (sqrt(8) + 1) / 3;

    (void)state;
    assert_true(fabs(cost_over_bound(&evener_in_columns, &ninth) * bound - 3) < 1e-6);
    assert_true(fabs(cost_over_bound(&evener_square_corner, &ninth) * bound - 8. / 3) < 1e-6);
    assert_true(fabs(cost_over_bound(&evener_nrrp, &ninth) * bound - 8. / 3) < 1e-6);
    assert_true(fabs(cost_over_bound(&evener_square_corner, &quarter) - cost_over_bound(&evener_in_columns, &quarter)) <
                1e-6);
}

static double a_second(void *context, size_t node, evener_step step, size_t count)
{
    (void)context, (void)node, (void)step, (void)count;
    return 1;
}

static void count_bytes(void *total, evener_matrix matrix, evener_block piece)
{
    (void)matrix;
    *(double *)total += 8 * (double)evener_block_area(piece);
}

static void check_traffic(const evener_zone zones[], const evener_node_cost costs[], size_t count, int64_t side)
{
    evener_region regions[MOST_NODES] = {0};

    for (size_t i = 0; i < count; i++) {
        for (const evener_block *r = zones[i].pieces; r < zones[i].pieces + zones[i].count; r++)
            assert_ok(evener_region_add(&regions[i], *r, &error));
        assert_ok(evener_region_finish(&regions[i], &error));
    }
    for (size_t i = 0; i < count; i++) {
        double sent = 0, received = 0;
        for (size_t other = (i + 1) % count; other != i; other = (other + 1) % count) {
            evener_steps_pieces(&regions[other], (evener_range){0, side}, &regions[i], count_bytes, &sent);
            evener_steps_pieces(&regions[i], (evener_range){0, side}, &regions[other], count_bytes, &received);
        }
        assert_true(costs[i].sent == sent && costs[i].received == received);
        assert_true(costs[i].compute == (double)costs[i].steps);
        assert_true(costs[i].time >= 0.999999 * fmax(costs[i].compute, fmax(sent, received) / 1e6));
    }
    for (size_t i = 0; i < count; i++)
        evener_region_free(&regions[i]);
}

static void traffic_is_what_the_multiply_sends(void **state)
{
    evener_cluster_node nodes[MOST_NODES];

    (void)state;
    for (size_t i = 0; i < MOST_NODES; i++)
        nodes[i] = (evener_cluster_node){.link.bandwidth = 1e6};
    for (unsigned short seed = 1; seed <= 300; seed++) {
        unsigned short generator[3] = {0, seed, 0};
        platform p = random_platform(seed / EVENER_SCHEMES % FAMILIES, generator);
        evener_cluster cluster = {.node_count = p.count, .nodes = nodes};
        evener_request request = {&cluster, .side = (int64_t)pow(1e5, erand48(generator)), .type = EVENER_D};
        evener_zone zones[MOST_NODES];
        evener_node_cost costs[MOST_NODES];
        assert_ok(
            evener_zones_draw(evener_schemes[seed % EVENER_SCHEMES], p.speeds, p.count, request.side, zones, &error));
        assert_ok(evener_traffic_cost(&request, zones, (evener_step_timer){a_second, NULL, 1}, costs, &error));
        check_traffic(zones, costs, p.count, request.side);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zones_tile_the_square_and_keep_to_the_areas),
        cmocka_unit_test(nrrp_keeps_within_its_bound),
        cmocka_unit_test(a_corner_beats_a_straight_cut_past_three_to_one),
        cmocka_unit_test(traffic_is_what_the_multiply_sends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
