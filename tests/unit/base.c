#include "scratch.h"
#include "unit.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/options.h"

static evener_error error;

static void suboptions_take_fupermods_names(void **state)
{
    (void)state;
    evener_facts options = {0};
    assert_ok(evener_options_parse("k=640,id=1,OMP_NUM_THREADS=4,", &options, &error));
    char *text = evener_options_text(&options);
    assert_string_equal(text, "k=640,g=1,threads=4");
    assert_ok(evener_options_check(&options, (const char *[]){"k", NULL}, &error));
    assert_refused(evener_options_check(&options, (const char *[]){"N", NULL}, &error), "'k'; the known ones are");
    assert_refused(evener_options_parse("g=2", &options, &error), "twice");
    assert_refused(evener_options_parse("mem=1G;type=s", &options, &error), "commas");
    assert_refused(evener_options_parse("mem", &options, &error), "name=value");
    assert_ok(evener_options_parse("node=3", &options, &error));
    assert_ok(evener_options_check(&options, (const char *[]){"k", NULL}, &error));
    assert_ok(evener_facts_set(&options, &error, "node", "-1"));
    assert_refused(evener_options_check(&options, (const char *[]){"k", NULL}, &error), "node");
    free(text);
    evener_facts_free(&options);
}

static void sizes_are_read_as_people_type_them(void **state)
{
    (void)state;
    int64_t bytes = 0;
    for (const char **text = (const char *[]){"1.5G", "1536m", "1.5GiB", "1.5 gb", "1610612736", NULL}; *text; text++) {
        assert_ok(evener_parse_bytes("mem", *text, &bytes, &error));
        assert_int_equal(bytes, 1610612736);
    }
    for (const char **text = (const char *[]){"", "G", "-1G", "nan", "8X", "8GG", "1e30", NULL}; *text; text++)
        assert_refused(evener_parse_bytes("mem", *text, &bytes, &error), "mem is");
    assert_refused(evener_parse_integer("D", "99999999999999999999", 0, INT64_MAX, &bytes, &error), "D is");
}

static void a_failed_write_is_reported(void **state)
{
    (void)state;
    evener_output output;
    assert_ok(evener_output_open(&output, "/dev/full", &error));
    fputs("text", output.stream);
    assert_refused(evener_output_commit(&output, &error), "/dev/full: No space");
}

/* Root may write anything, so it turns into nobody. */
static void a_read_only_file_is_not_replaced(void **state)
{
    (void)state;
    const uid_t user = geteuid();
    evener_output output;

    assert_int_equal(chmod(".", 0777) || seteuid(user ? user : 65534), 0);
    assert_ok(evener_output_open(&output, "kept", &error));
    assert_ok(evener_output_commit(&output, &error));
    assert_int_equal(chmod("kept", 0444), 0);
    assert_refused(evener_output_open(&output, "kept", &error), "kept: Permission denied");
    assert_int_equal(seteuid(user), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suboptions_take_fupermods_names), cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(a_failed_write_is_reported),
        cmocka_unit_test_setup_teardown(a_read_only_file_is_not_replaced, enter_scratch, remove_scratch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
