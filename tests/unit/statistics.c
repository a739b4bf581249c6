#include "unit.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

#include "base/statistics.h"

static void students_bound_is_gsls(void **state)
{
    const double probabilities[] = {0.1, 0.5, 0.9, 0.95, 0.9999};

    (void)state;
    for (size_t degrees = 1; degrees < 100000; degrees += 1 + degrees / 4)
        for (size_t i = 0; i < sizeof probabilities / sizeof *probabilities; i++) {
            const double right = gsl_cdf_tdist_Qinv((1 - probabilities[i]) / 2, (double)degrees);
            if (!(fabs(evener_student_bound(probabilities[i], degrees) / right - 1) < 1e-7))
                fail_msg("probability %g with %zu degrees", probabilities[i], degrees);
        }
}

static void the_median_of_an_even_count_lies_between_two(void **state)
{
    (void)state;
    assert_true(evener_median((double[]){7}, 1) == 7);
    assert_true(evener_median((double[]){9, -1, 2}, 3) == 2);
    assert_true(evener_median((double[]){9, 3, -1, 2}, 4) == 2.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(students_bound_is_gsls),
                                       cmocka_unit_test(the_median_of_an_even_count_lies_between_two)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
