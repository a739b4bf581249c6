#include "unit.h"

#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include <evener/model.h>

#include "base/file.h"
#include "partition/distribution.h"

static evener_error error;
static char scratch[] = "formats-XXXXXX";

static const char *file_of(const char *text)
{
    FILE *stream = fopen(scratch, "w");

    assert_non_null(stream);
    fputs(text, stream);
    assert_int_equal(fclose(stream), 0);
    return scratch;
}

static void hand_written_models_read_alike(void **state)
{
    static const char *const texts[] = {
        "10 0.5\n2000 7\n",
        "\357\273\277d,time\r\n10,0.5\r\n\r\n2000,7",
        "My GPU, 2 March\r\rTime (s);D;note\r0.5;10;\r7;2e3;warm cache\r;;\r",
        "# time d\n7 2000\n  0.5   10.0  # cold\n0 0\n",
        "# the time of each d, in seconds\n10\t0.5\t\n2000\t\t7\n",
        "```\n\"d\"\t\"time\"\t\"GFLOP per s\"\n\"10\"\t\"0.5\"\t\"3\"\n\"2000\"\t\"7\"\t\"4\"\n```\n",
        "d time [s]\n10 0.4\n2000 7\n10 0.6\n10 0.5\n"};

    (void)state;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        evener_model model;
        assert_ok(evener_model_read(file_of(texts[i]), &model, &error));
        assert_int_equal(model.count, 2);
        assert_true(model.points[0].d == 10 && model.points[1].d == 2000 && model.points[1].time == 7);
        assert_float_equal(model.points[0].time, 0.5, 1e-7);
        evener_model_free(&model);
    }
}

static void bad_models_are_refused_with_their_line(void **state)
{
    static const char *const cases[][2] = {{"1 1\n2 nan\n", ":2: time is 'nan'"},
                                           {"1 1\n\n2 -0.2\n", ":3: time is -0.2"},
                                           {"1 0\n", ":1: time is 0"},
                                           {"0 1\n", ":1: d is 0"},
                                           {"1.5 1\n", ":1: d is 1.5"},
                                           {"1.000 1\n", "thousands separator"},
                                           {"d;time\n1;0,5\n", ":2: time is '0,5'"},
                                           {"d,time\n1,0,5\n", ":2: the table has 2 columns, and this row has 3"},
                                           {"d time\n1 1\n2\n", ":3: the table has 2 columns"},
                                           {"x 1\n2 2\n", ":1: expected a line that names the columns d, time"},
                                           {"d,time (ms)\n1,1\n", ":1: expected a line that names"},
                                           {"1 2 3\n", ":1: expected a line that names"},
                                           {"d time time\n1 2 3\n", "two columns are named time"},
                                           {"8 1\n8 3\n", ":2: size 8 takes 3 s here and 1 s on line 1"},
                                           {"# limit: 5\n# Limit = 6\n1 1\n", ":2: limit is 6, but line 1 says 5"},
                                           {"\n# limit: -5\n1 1\n", ":2: limit is '-5'"},
                                           {"# format: evener-model 2\n1 1\n", ":1: the format is 'evener-model 2'"},
                                           {"d time\n", "no rows"},
                                           {"", "empty"}};
    evener_model model;

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(evener_model_read(file_of(cases[i][0]), &model, &error), cases[i][1]);
    assert_refused(evener_model_read("/dev/zero", &model, &error), "not UTF-8 text");
    assert_refused(evener_model_read(".", &model, &error), "directory");
}

static void a_model_of_version_1_is_read_and_written(void **state)
{
    char path[PATH_MAX];

    (void)state;
    assert_ok(evener_path(path, &error, "%s/tests/data/version1.model", getenv("SOURCE")));
    for (int pass = 0; pass < 2; pass++) {
        evener_model model;
        assert_ok(evener_model_read(pass ? scratch : path, &model, &error));
        assert_int_equal(model.count, 3);
        assert_memory_equal(&model.points[1], (&(evener_point){16, 1, 0.02, 7}), sizeof(evener_point));
        assert_int_equal(model.facts.count, 8);
        assert_string_equal(evener_facts_get(&model.facts, "device"), "Invented GPU: 80 GB");
        assert_ok(evener_model_write(scratch, &model, &error));
        evener_model_free(&model);
    }
}

static void a_distribution_of_version_1_is_read_and_written(void **state)
{
    char path[PATH_MAX];

    (void)state;
    assert_ok(evener_path(path, &error, "%s/tests/data/version1.dist", getenv("SOURCE")));
    for (int pass = 0; pass < 2; pass++) {
        evener_distribution d;
        assert_ok(evener_distribution_read(pass ? scratch : path, &d, &error));
        assert_true(d.units == 16 && d.k == 64 && d.side == 256 && d.count == 3);
        assert_true(d.parts[0].count == 2 && d.parts[1].count == 0 && d.parts[2].d == 2 && d.parts[2].time == 0.25);
        assert_memory_equal(d.parts[2].rectangles, (&(evener_block){{128, 128}, {192, 64}}), sizeof(evener_block));
        assert_string_equal(d.parts[1].host, "node1");
        assert_string_equal(evener_facts_get(&d.parts[0].device, "rate.product"), "5e+13");
        assert_string_equal(evener_facts_get(&d.facts, "routine"), "mxm");
        assert_ok(evener_distribution_write(scratch, &d, &error));
        evener_distribution_free(&d);
    }
}

#define HEAD "# D: 4\n# k: 2\n# side: 4\n# ranks: 2\nrank host d time x y w h device\n0 a 2 1 0 0 2 4 -\n"

static void bad_distributions_are_refused(void **state)
{
    static const char *const cases[][2] = {{HEAD "1 a 1 1 2 0 2 4 -\n", ":1: D is 4, but the shares sum to less"},
                                           {HEAD "1 a 2 1 1 0 2 4 -\n", "overlap or leave"},
                                           {HEAD "1 a 2 1 0 0 2 4 -\n", "overlap or leave"},
                                           {HEAD "1 a 2 1 2 0 2 3 -\n", "overlap or leave"},
                                           {HEAD "1 a 2 1 3 0 2 4 -\n", ":7: the rectangle reaches outside"},
                                           {HEAD "2 a 2 1 2 0 2 4 -\n", ":7: rank 2 stands where rank 1 should"},
                                           {HEAD "0 a 3 1 2 0 2 4 -\n", ":7: the rows of rank 0 differ"},
                                           {HEAD, ":4: ranks is 2, but the table has 1"},
                                           {"0 a 2 1 0 0 0 0 -\n", "'# D: UNITS' is missing"}};
    evener_distribution distribution;

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(evener_distribution_read(file_of(cases[i][0]), &distribution, &error), cases[i][1]);
}

static void a_callers_decimal_comma_changes_nothing(void **state)
{
    evener_model model, again;
    double rate = 0;
    int64_t bytes = 0;
    char half[32];

    (void)state;
    /* Only the numbers are defined, which localedef reports with a status of 1. */
    file_of("LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    setenv("DEFINITION", scratch, 1);
    setenv("LOCPATH", ".", 1);
    bool made = system("localedef -c -i ./$DEFINITION ./comma-locale 2>/dev/null") >= 0 &&
                setlocale(LC_NUMERIC, "comma-locale");
    assert_int_equal(system("rm -rf comma-locale"), 0);
    if (!made)
        skip();

    assert_ok(evener_model_read(file_of("# mem: 1.5K\n10 0.5\n"), &model, &error));
    assert_ok(evener_facts_set(&model.facts, &error, "rate.product", "%g", 2.5));
    assert_ok(evener_model_write(scratch, &model, &error));
    assert_ok(evener_model_read(scratch, &again, &error));
    assert_ok(evener_facts_real(&again.facts, "rate.product", &rate, &error));
    assert_ok(evener_facts_bytes(&again.facts, "mem", &bytes, &error));
    snprintf(half, sizeof half, "%g", again.points[0].time);
    setlocale(LC_NUMERIC, "C");
    assert_string_equal(half, "0,5");
    assert_true(rate == 2.5 && bytes == 1536);
    evener_model_free(&model);
    evener_model_free(&again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hand_written_models_read_alike),
        cmocka_unit_test(bad_models_are_refused_with_their_line),
        cmocka_unit_test(a_model_of_version_1_is_read_and_written),
        cmocka_unit_test(a_distribution_of_version_1_is_read_and_written),
        cmocka_unit_test(bad_distributions_are_refused),
        cmocka_unit_test(a_callers_decimal_comma_changes_nothing),
    };

    close(mkstemp(scratch));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(scratch);
    return failures;
}
