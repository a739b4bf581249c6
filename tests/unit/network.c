/* The network's cost model against times that can be worked out by hand. */
#include "unit.h"

#include <math.h>

#include "model/network.h"

static double after_steps(size_t buffers, int steps, double bytes, double seconds)
{
    evener_timeline node = {.link = {1000, 0}, .buffers = buffers};

    for (int step = 0; step < steps; step++)
        evener_timeline_step(&node, bytes, 0, seconds);
    return node.time;
}

static void a_second_buffer_hides_all_but_one_step_of_the_faster_stage(void **state)
{
    (void)state;
    assert_true(after_steps(1, 10, 2000, 3) == 10 * (2 + 3));
    for (size_t buffers = 2; buffers <= EVENER_MOST_PANEL_BUFFERS; buffers++) {
        assert_true(after_steps(buffers, 10, 2000, 3) == 2 + 10 * 3);
        assert_true(after_steps(buffers, 10, 5000, 3) == 10 * 5 + 3);
        assert_true(isinf(after_steps(buffers, 10, 5000, INFINITY)));
    }
}

static void receivers_queue_at_a_slow_sender(void **state)
{
    evener_timeline sender = {.link = {1000, 0.25}, .buffers = 2};
    evener_timeline first = {.link = {8000, 0.25}, .buffers = 2}, second = first;

    (void)state;
    assert_true(evener_timeline_transfer(&sender, &first, 4000) == 0.5 + 4);
    assert_true(evener_timeline_transfer(&sender, &second, 4000) == 0.5 + 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_buffer_hides_all_but_one_step_of_the_faster_stage),
        cmocka_unit_test(receivers_queue_at_a_slow_sender),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
