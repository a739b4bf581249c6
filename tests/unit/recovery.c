/* A GPU that fails costs time, and nothing else. */
#include "scratch.h"

#include "products.h"

#include "engine/private.h"

/* Each GPU fails its Nth operation. */
static evener_engine *failing_engine(int operation, const char *options)
{
    char number[16];

    snprintf(number, sizeof number, "%d", operation);
    setenv("EVENER_SIMULATED_FAULT", number, 1);
    evener_engine *engine = engine_with("simulated", options);
    unsetenv("EVENER_SIMULATED_FAULT");
    return engine;
}

static int count_notices(evener_engine *engine)
{
    int count = 0;

    for (const char *notice; (notice = evener_engine_notice(engine)); count++)
        assert_non_null(strstr(notice, "has failed and is no longer used: the simulated GPU fell off the bus"));
    return count;
}

static void *pinned_copy(evener_engine *engine, const sample *made)
{
    const evener_shape *s = &made->product.shape;

    return memcpy(evener_alloc(engine, bytes_of(s->type, s->ldc, s->n)), made->before, bytes_of(s->type, s->ldc, s->n));
}

static void products_are_right_wherever_the_gpus_fail(void **state)
{
    (void)state;
    int retired = 0, lost = 0;

    for (unsigned trial = 0, seed = 1; trial < 150; trial++) {
        const int gpus = trial % 2 ? 1 : 3;
        evener_engine *engine =
            failing_engine((int)pick(&seed, 1, 45), gpus == 1 ? "offload=always,measure=no,mem=40K,gpus=0"
                                                              : "offload=always,measure=no,mem=40K,gpus=0:1:2");
        for (unsigned i = 0; i < 3; i++) {
            const sample made = sample_of(random_shape(&seed, 1, 60, 60), trial);
            const evener_shape *s = &made.product.shape;
            const bool pinned = trial % 3 > 0, direct = trial % 3 == 2;
            evener_product product = made.product;

            product.c = pinned ? pinned_copy(engine, &made) : product.c;
            const evener_status status =
                direct ? call(engine, false, &product, &error) : evener_engine_multiply(engine, &product, &error);
            memmove(made.product.c, product.c, bytes_of(s->type, s->ldc, s->n));
            if (status && direct && evener_reads_c(s) && strstr(error.message, "C is lost")) {
                lost++;
                free_sample(made);
            } else {
                assert_ok(status);
                assert_product(made, trial);
            }
        }
        assert_int_equal(count_notices(engine), gpus - evener_engine_gpus(engine));
        retired += gpus - evener_engine_gpus(engine);
        evener_engine_close(engine);
    }
    assert_in_range(retired, 100, 300);
    assert_true(lost > 0);
}

static void the_other_gpu_takes_over_and_keeps_the_memory_pinned(void **state)
{
    (void)state;
    evener_engine *engine = engine_with("simulated", "offload=always,measure=no,gpus=0:1");
    evener_device *first = &engine->members[1].worker.device;
    evener_engine *donor = failing_engine(1, "gpus=0");
    const sample made = sample_of(evener_plain_shape(EVENER_D, 40, 40, 40), 1);
    const evener_product pinned = {.c = evener_alloc(engine, 8)};

    void *sound = first->handle;
    first->handle = donor->members[1].worker.device.handle;
    donor->members[1].worker.device.handle = sound;
    evener_engine_close(donor);

    assert_ok(evener_engine_multiply(engine, &made.product, &error));
    assert_product(made, 1);
    assert_int_equal(evener_engine_gpus(engine), 1);
    assert_int_equal(count_notices(engine), 1);
    assert_true(engine->members[2].worker.prepared.tuning.seconds > 0);
    assert_int_equal(evener_engine_staged(engine, &pinned) >> EVENER_RESULT, 0);
    evener_engine_close(engine);
}

static void a_gpu_that_fails_while_it_is_measured_is_retired(void **state)
{
    (void)state;
    evener_engine *engine = failing_engine(3, "gpus=0");
    double seconds = 0;
    const evener_shape shape = evener_plain_shape(EVENER_S, 300, 300, 300);

    assert_ok(evener_engine_predict(engine, &shape, &seconds, &error));
    assert_true(seconds > 0 && isfinite(seconds));
    assert_int_equal(count_notices(engine), 1);
    evener_engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_are_right_wherever_the_gpus_fail),
                                       cmocka_unit_test(the_other_gpu_takes_over_and_keeps_the_memory_pinned),
                                       cmocka_unit_test(a_gpu_that_fails_while_it_is_measured_is_retired)};
    return cmocka_run_group_tests(tests, use_an_empty_cache, remove_scratch);
}
