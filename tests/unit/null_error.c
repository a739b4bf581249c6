/* Each public call fails cleanly when it is given no error to fill in. tests/balancer.c has those that need MPI. */
#include <evener/evener.h>

#include "unit.h"

static void facts(void **state)
{
    evener_facts some = {0}, copy = {0};
    int64_t integer;
    double real;

    (void)state;
    assert_int_equal(evener_facts_set(&some, NULL, "key", "%s", "text"), EVENER_OK);
    assert_int_equal(evener_facts_merge(&copy, &some, NULL), EVENER_OK);
    assert_int_equal(evener_facts_integer(&copy, "key", 0, 1, &integer, NULL), EVENER_BAD_INPUT);
    assert_int_equal(evener_facts_real(&copy, "key", &real, NULL), EVENER_BAD_INPUT);
    assert_int_equal(evener_facts_bytes(&copy, "key", &integer, NULL), EVENER_BAD_INPUT);
    evener_facts_free(&some);
    evener_facts_free(&copy);
}

static void models_and_partitioning(void **state)
{
    evener_model model = {0};
    evener_curve *curve;
    evener_distribution distribution;
    evener_outcome outcome;
    int64_t share;

    (void)state;
    assert_int_equal(evener_model_add(&model, (evener_point){.d = -1}, NULL), EVENER_BAD_INPUT);
    assert_int_not_equal(evener_model_write("/dev/null/model", &model, NULL), EVENER_OK);
    assert_int_not_equal(evener_model_read("/dev/null/model", &model, NULL), EVENER_OK);
    assert_int_equal(evener_distribution_read("/dev/null", &distribution, NULL), EVENER_BAD_INPUT);
    assert_int_equal(evener_curve_fit(&model, EVENER_FIT_LINEAR, &curve, NULL), EVENER_BAD_INPUT);
    assert_int_equal(evener_algorithm_check("nonsense", NULL), EVENER_BAD_INPUT);
    assert_int_equal(evener_partition(&(evener_problem){.units = -1}, NULL, &share, &outcome, NULL), EVENER_BAD_INPUT);
}

static void products(void **state)
{
    const evener_order order = EVENER_COLUMN_MAJOR;
    const evener_form plain = EVENER_PLAIN;
    evener_engine *engine;
    double x[2] = {0};

    (void)state;
    assert_int_equal(evener_engine_open("nonsense=1", &engine, NULL), EVENER_BAD_INPUT);
    assert_int_equal(evener_engine_open("gpus=none", &engine, NULL), EVENER_OK);
    assert_int_equal(evener_engine_measure(engine, (evener_type)7, NULL), EVENER_BAD_INPUT);
    assert_int_equal(evener_sgemm(engine, order, plain, plain, -1, 1, 1, 1, NULL, 1, NULL, 1, 0, NULL, 1, NULL),
                     EVENER_BAD_INPUT);
    assert_int_equal(evener_dgemm(engine, order, plain, plain, -1, 1, 1, 1, x, 1, x, 1, 0, x, 1, NULL),
                     EVENER_BAD_INPUT);
    assert_int_equal(evener_cgemm(engine, order, plain, plain, -1, 1, 1, x, x, 1, x, 1, x, x, 1, NULL),
                     EVENER_BAD_INPUT);
    assert_int_equal(evener_zgemm(engine, order, plain, plain, -1, 1, 1, x, x, 1, x, 1, x, x, 1, NULL),
                     EVENER_BAD_INPUT);
    evener_engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(facts), cmocka_unit_test(models_and_partitioning),
                                       cmocka_unit_test(products)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
