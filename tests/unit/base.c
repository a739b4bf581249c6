#include "scratch.h"
#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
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

static void numbers_are_read_as_fortran_writes_them(void **state)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {{"0.2500000000000000-119", 2.5e-120},
                 {"-.25+120", -2.5e119},
                 {"1.5D3", 1500},
                 {"2d-1", 0.2},
                 {"1.Q+02", 100},
                 {"1e-320", 1e-320},
                 {"0.1-399", 0},
                 {"-9.6322e-41", -9.6322e-41}};
    double value;
    int64_t bytes;

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!evener_read_real(cases[i].text, &value) || value != cases[i].value)
            fail_msg("%s", cases[i].text);
    for (const char **text = (const char *[]){"1-100", "0.5-2", "0.5-1000", "1.5D", "1.5D+", "D3", "-119", "1.e2-100",
                                              "1.e2D3", "0x1.8-100", "infD2", "0.25-119x", "0.25+999", NULL};
         *text; text++)
        assert_refused(evener_parse_real("time", *text, &value, &error), "time is");
    assert_ok(evener_parse_real("time", "0.25-119", &value, &error));
    assert_true(value == 0.25e-119);
    assert_ok(evener_parse_bytes("mem", "1.5D3K", &bytes, &error));
    assert_int_equal(bytes, 1500 * 1024);
}

static evener_status write_spaces(const char *path, int count)
{
    evener_output output;
    const evener_status status = evener_output_open(&output, path, &error);

    if (status)
        return status;
    fprintf(output.stream, "%*s", count, "");
    return evener_output_commit(&output, EVENER_OK, &error);
}

static struct stat status_of(const char *path)
{
    struct stat file;

    assert_int_equal(lstat(path, &file), 0);
    return file;
}

static void a_dangling_link_is_followed(void **state)
{
    (void)state;
    assert_int_equal(mkdir("links", 0777) || symlink("links/second", "first") || symlink("../made", "links/second"), 0);
    assert_ok(write_spaces("first", 3));
    assert_true(S_ISLNK(status_of("first").st_mode) && S_ISLNK(status_of("links/second").st_mode));
    assert_int_equal(status_of("made").st_size, 3);

    assert_int_equal(symlink("loop", "loop") || symlink("no/folder", "lost"), 0);
    assert_refused(write_spaces("loop", 3), "loop: Too many levels");
    assert_refused(write_spaces("lost", 3), "lost: No such file");
    assert_true(S_ISLNK(status_of("loop").st_mode) && S_ISLNK(status_of("lost").st_mode));
}

/* Only root can give the old file away. */
static void a_replaced_file_keeps_its_owner_and_mode(void **state)
{
    (void)state;
    assert_true(chown(put("theirs", "old"), 65534, 65533) == 0 || errno == EPERM || errno == EINVAL);
    assert_int_equal(chmod("theirs", 0640), 0);

    const struct stat old = status_of("theirs");
    assert_ok(write_spaces("theirs", 5));

    const struct stat new = status_of("theirs");
    assert_true(new.st_size == 5 && new.st_uid == old.st_uid &&new.st_gid == old.st_gid &&new.st_mode == old.st_mode);
}

static void a_limit_on_size_is_an_error_and_no_signal(void **state)
{
    struct rlimit usual;
    sigset_t blocked;

    (void)state;
    put("old", "old");
    signal(SIGXFSZ, SIG_DFL);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual) || setrlimit(RLIMIT_FSIZE, &(struct rlimit){99, usual.rlim_max}),
                     0);

    const evener_status status = write_spaces("old", 100000);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_refused(status, "old: File too large");
    assert_int_equal(status_of("old").st_size, 3);
    assert_int_equal(pthread_sigmask(SIG_BLOCK, NULL, &blocked) || sigismember(&blocked, SIGXFSZ), 0);
}

static void a_failed_write_is_reported(void **state)
{
    (void)state;
    evener_output output;
    assert_ok(evener_output_open(&output, "/dev/full", &error));
    fputs("text", output.stream);
    assert_refused(evener_output_commit(&output, EVENER_OK, &error), "/dev/full: No space");
}

/* Root may write anything, so it turns into nobody. */
static void a_read_only_file_is_not_replaced(void **state)
{
    (void)state;
    const uid_t user = geteuid();
    evener_output output;

    assert_int_equal(chmod(".", 0777) || seteuid(user ? user : 65534), 0);
    assert_ok(evener_output_open(&output, "kept", &error));
    assert_ok(evener_output_commit(&output, EVENER_OK, &error));
    assert_int_equal(chmod("kept", 0444), 0);
    assert_refused(evener_output_open(&output, "kept", &error), "kept: Permission denied");
    assert_int_equal(seteuid(user), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suboptions_take_fupermods_names),
        cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(numbers_are_read_as_fortran_writes_them),
        cmocka_unit_test_setup_teardown(a_dangling_link_is_followed, enter_scratch, remove_scratch),
        cmocka_unit_test_setup_teardown(a_replaced_file_keeps_its_owner_and_mode, enter_scratch, remove_scratch),
        cmocka_unit_test_setup_teardown(a_limit_on_size_is_an_error_and_no_signal, enter_scratch, remove_scratch),
        cmocka_unit_test(a_failed_write_is_reported),
        cmocka_unit_test_setup_teardown(a_read_only_file_is_not_replaced, enter_scratch, remove_scratch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
