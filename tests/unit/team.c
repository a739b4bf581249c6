#include "products.h"

#include <unistd.h>

#include "base/parallel.h"
#include "worker/stealing.h"

enum { MOST = 4 };

typedef struct {
    evener_worker workers[MOST];
    evener_team_member members[MOST];
    evener_status statuses[MOST];
    evener_product product;
    bool in_turn; /* one after the other, as when no thread can be started */
} team;

static void work(void *context, int index)
{
    team *t = context;
    evener_error own;
    t->statuses[index] = evener_team_work(&t->members[index], &t->product, &own);
}

/* Worker i starts with the columns from edges[i] to edges[i + 1]. */
static void run_team(team *t, size_t count, const int64_t edges[])
{
    const evener_shape *s = &t->product.shape;
    evener_work_queues *queues = calloc(1, evener_work_queues_bytes(count));

    for (size_t i = 0; i < count; i++) {
        t->members[i] = (evener_team_member){queues, count, i, &t->workers[i], .slowdown = 1};
        evener_team_post(&t->members[i], s, (evener_box){{0, s->m}, {edges[i], edges[i + 1] - edges[i]}, {0, s->k}});
    }
    for (size_t i = 0; t->in_turn && i < count; i++)
        work(t, (int)i);
    if (!t->in_turn)
        evener_parallel((int)count, work, t);
    for (size_t i = 0; i < count; i++)
        evener_worker_close(&t->workers[i]);
    free(queues);
}

/* Wrong plans on devices that are slowed by chance, so that work changes hands in every way. */
static void every_term_is_added_once(void **state)
{
    (void)state;
    static const char *const speeds[] = {"throttle=0.1", "throttle=0.4", "throttle=0"};
    unsigned moved = 0;

    for (unsigned seed = 1; seed <= 40; seed++) {
        unsigned s = seed;
        const size_t count = (size_t)pick(&s, 2, MOST);
        evener_shape shape = random_shape(&s, 40, 70, 2500);
        const sample made = sample_of(shape, seed);
        team t = {.product = made.product};
        int64_t edges[MOST + 1] = {0};
        for (size_t i = 0; i < count; i++) {
            open_worker(&t.workers[i], pick(&s, 0, 2) ? "gsl" : gpu_backend(), speeds[pick(&s, 0, 2)]);
            edges[i + 1] = i + 1 == count ? shape.n : pick(&s, edges[i], shape.n);
        }
        run_team(&t, count, edges);

        double volume = 0;
        for (size_t i = 0; i < count; i++) {
            const double planned = (double)(shape.m * (edges[i + 1] - edges[i]) * shape.k);
            assert_int_equal(t.statuses[i], EVENER_OK);
            assert_true(planned > 0 || t.members[i].volume == 0);
            volume += t.members[i].volume;
            moved += t.members[i].volume > planned;
        }
        assert_true(volume == (double)(shape.m * shape.n * shape.k));
        assert_product(made, seed);
    }
    assert_true(moved > 0);
}

/* One slice deep, as a step between nodes may be. The second worker is a tenth as fast as its rates say. */
static void a_cpus_last_slice_can_be_shared(void **state)
{
    (void)state;
    const sample made = sample_of(evener_plain_shape(EVENER_D, 128, 256, 384), 1);
    team t = {.product = made.product};
    open_worker(&t.workers[0], "gsl", "throttle=0.05");
    open_worker(&t.workers[1], "gsl", "throttle=0.005");
    t.workers[0].rates = t.workers[1].rates = (evener_rates){.product = 5e7};
    run_team(&t, 2, (int64_t[]){0, 128, 256});
    assert_true(t.members[0].volume > 1.5 * t.members[1].volume);
    assert_product(made, 1);
}

static void a_failure_does_not_leave_the_others_waiting(void **state)
{
    (void)state;
    const sample made = sample_of(evener_plain_shape(EVENER_D, 64, 64, 2000), 1);
    team t = {.product = made.product};
    open_worker(&t.workers[0], "gsl", "throttle=0.05");
    open_worker(&t.workers[1], "simulated", "");
    t.workers[1].device.memory = 100;
    run_team(&t, 2, (int64_t[]){0, 32, 64});
    assert_int_equal(t.statuses[0], EVENER_OK);
    assert_int_equal(t.statuses[1], EVENER_NO_ROOM);
    free_sample(made);
}

/* The second part is too narrow to cut, and too slow for the first worker to take whole. */
static void nobody_waits_for_a_member_that_has_not_begun(void **state)
{
    (void)state;
    const sample made = sample_of(evener_plain_shape(EVENER_D, 8, 16, 100), 1);
    team t = {.product = made.product, .in_turn = true};
    open_worker(&t.workers[0], "gsl", "throttle=0.0001");
    open_worker(&t.workers[1], "gsl", "");
    t.workers[0].rates = (evener_rates){.product = 1e5};
    t.workers[1].rates = (evener_rates){.product = 1e6};
    alarm(60);
    run_team(&t, 2, (int64_t[]){0, 8, 16});
    alarm(0);
    assert_product(made, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_term_is_added_once),
                                       cmocka_unit_test(a_cpus_last_slice_can_be_shared),
                                       cmocka_unit_test(a_failure_does_not_leave_the_others_waiting),
                                       cmocka_unit_test(nobody_waits_for_a_member_that_has_not_begun)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
