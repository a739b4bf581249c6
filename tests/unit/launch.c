/* Reading users' appfiles and rankfiles, and writing ours without losing theirs. */
#include "launch/files.h"
#include "launch/read.h"
#include "platform/hosts.h"
#include "scratch.h"

static evener_error error, warning;
static evener_host_name host;
static char gpu_program[PATH_MAX], cpu_program[PATH_MAX];
static char *on_gpu[] = {gpu_program, "-k640", "-g0", "-o", "threads=1", NULL};
static char *on_cpu[] = {cpu_program, "-k640", "-o", "threads=1", NULL};
static const evener_launch_rank ranks[] = {
    {host.text, "0", {5, on_gpu, false}}, {host.text, "1", {4, on_cpu, false}}, {host.text, "2-3", {4, on_cpu, false}}};

static int prepare(void **state)
{
    host = evener_this_host();
    setenv("HWLOC_SYNTHETIC", "pack:2 core:2 pu:1", 1);
    return enter_scratch(state) || setenv("HOME", scratch, 1) || !realpath(put("cuda/mxm_col", ""), gpu_program) ||
           !realpath(put("cpu/mxm_col", ""), cpu_program);
}

static void assert_holds(const char *path, const char *expected)
{
    char text[1024] = "";
    FILE *stream = fopen(path, "r");

    assert_true(stream && fread(text, 1, sizeof text - 1, stream) && fclose(stream) == 0);
    assert_string_equal(text, expected);
}

static void words_are_split_as_by_a_shell(void **state)
{
    static const char *const expected[] = {"/a b/x", "/a by", "$TWO", "/a b \"", "a#b", "", "c d", "`id`", "x//y"};
    evener_words words = {0};

    (void)state;
    setenv("TWO", "/a b", 1);
    setenv("EMPTY", "", 1);
    assert_ok(evener_words_split("\t$TWO/x ${TWO}y $EMPTY '$TWO' \"$TWO \\\"\" a#b '' c\\ d `id` x//y # it's $UNSET",
                                 &words, &error));
    assert_int_equal(words.count, sizeof expected / sizeof *expected);
    for (size_t i = 0; i < words.count; i++)
        assert_string_equal(words.items[i], expected[i]);
    evener_words_free(&words);
}

static void bad_files_are_refused_by_line(void **state)
{
    static const char *const apps[][2] = {{"# a\n-np 1 $EVENER_UNSET/x", "f:2: the variable EVENER_UNSET is not set"},
                                          {"-np 1 $(id)", "f:1: cannot expand"},
                                          {"-np 1 'x", "not closed"},
                                          {"-np 1 x \\\n y", "cannot be continued"},
                                          {"-np many x", "-np is 'many'"},
                                          {"-np 1 -host", "names no program"},
                                          {"\n# only\n", "f names no program"}};
    static const char *const places[][2] = {{"rank 0=a", "f:1: a line must"},
                                            {"rank x=a slot=0", "the rank is 'x'"},
                                            {"rank 0=a slot=0\nrank 0=a slot=1", "rank 0 twice"}};
    evener_appfile appfile;
    evener_rankfile rankfile;

    (void)state;
    for (size_t i = 0; i < sizeof apps / sizeof *apps; i++) {
        assert_refused(evener_appfile_read(put("f", apps[i][0]), &appfile, &error), apps[i][1]);
        evener_appfile_free(&appfile);
    }
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        assert_refused(evener_rankfile_read(put("f", places[i][0]), &rankfile, &error), places[i][1]);
        evener_rankfile_free(&rankfile);
    }
    assert_refused(evener_appfile_read("/dev/zero", &appfile, &error), "not UTF-8 text");
}

static void generated_files_are_replaced_until_they_are_edited(void **state)
{
    const evener_words a = {1, (char *[]){"/a", NULL}, false}, b = {1, (char *[]){"/b", NULL}, false};
    const evener_launch_rank two_hosts[] = {{"n1", "0", a}, {"n1", "1", b}, {"n1", "2", b}, {"n2", "0-3", b}};

    (void)state;
    assert_ok(evener_launch_write(EVENER_RANKFILE, "rankfile", ranks, 3, &warning, &error));
    assert_ok(evener_launch_write(EVENER_RANKFILE, "rankfile", two_hosts, 4, &warning, &error));
    assert_holds("rankfile", "rank 0=n1 slot=0\nrank 1=n1 slot=1\nrank 2=n1 slot=2\nrank 3=n2 slot=0-3\n");
    assert_ok(evener_launch_write(EVENER_MACHINEFILE, "machinefile", two_hosts, 4, &warning, &error));
    assert_holds("machinefile", "n1\nn2\n");
    assert_ok(evener_launch_write(EVENER_APPFILE, "app", two_hosts, 4, &warning, &error));
    assert_holds("app", "-host n1:3 -np 1 /a\n-host n1:3 -np 2 /b\n-host n2:1 -np 1 /b\n");
    assert_string_equal(warning.message, "");

    assert_ok(evener_launch_write(EVENER_APPFILE, put("app", "-np 1 /a --mine\n"), two_hosts, 4, &warning, &error));
    assert_holds("app", "-np 1 /a --mine\n");
    assert_non_null(strstr(warning.message, "it starts 1 ranks, not 4"));
}

static void assert_kept(evener_launch_file kind, const char *text, const char *difference)
{
    assert_ok(evener_launch_write(kind, put("mine", text), ranks, 3, &warning, &error));
    assert_holds("mine", text);
    if (*difference ? !strstr(warning.message, difference) : *warning.message)
        fail_msg("%s gave \"%s\", not \"%s\"", text, warning.message, difference);
}

#define GPU_LINE "-host localhost -np 1  cuda/mxm_col -k640 -g0 -m machinefile\n"

static void a_users_appfile_warns_only_if_it_differs(void **state)
{
    static const char *const cases[][2] = {
        {GPU_LINE "-host localhost -np 2 cpu/mxm_col -k640 -m machinefile\n", ""},
        {"# GPU\r\n-x A=1 --mca a b -n 1 $HOME/cuda/mxm_col -o id=0\r\n\r\n-np 2 ~/cpu/mxm_col --block=640 --static",
         ""},
        {GPU_LINE "-np 2 cpu/mxm_col -k 512\n", "rank 1 k=512, not 640"},
        {GPU_LINE "-np 2 cpu/mxm_col -othreads=4\n", "threads=4, not 1"},
        {GPU_LINE "-np 2 cpu/mxm_col -g1\n", "g=1, not the CPU"},
        {GPU_LINE "-np 2 cuda/mxm_col\n", "starts cuda/mxm_col as rank 1"},
        {GPU_LINE "-H elsewhere:2 -np 2 cpu/mxm_col\n", "rank 1 on elsewhere:2"},
        {"-np 1 cuda/mxm_col\n-np 2 cpu/mxm_col\n", "does not give rank 0 g=0"},
        {"-np 3 'x\n", "mine:1: the quote"}};

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_kept(EVENER_APPFILE, cases[i][0], cases[i][1]);
}

#define TWO_RANKS "rank 1=localhost slot=0:1\nrank 0=localhost slot=0:0\n"

static void a_users_rankfile_warns_only_if_it_differs(void **state)
{
    static const char *const cases[][2] = {{TWO_RANKS "rank 2=localhost slot=1:0-1\n", ""},
                                           {TWO_RANKS "Rank 2 = +n0 slot = 2,3 # last", ""},
                                           {TWO_RANKS "rank 2=localhost slot=1:0\n", "slot=1:0, not slot=2-3"},
                                           {TWO_RANKS "rank 2=elsewhere slot=2-3\n", "rank 2 on elsewhere"},
                                           {TWO_RANKS "rank 3=localhost slot=2-3\n", "does not place rank 2"},
                                           {TWO_RANKS, "2 ranks, not 3"}};

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_kept(EVENER_RANKFILE, cases[i][0], cases[i][1]);
}

static void words_that_mpirun_would_misread_are_refused(void **state)
{
    static char too_long[1100];
    char *const words[] = {"/my dir/x", "a#b", "/a//b", "$HOME", "", ":", "a\n-np", "it's", "~/x", too_long};

    (void)state;
    memset(too_long, 'x', sizeof too_long - 1);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        const evener_launch_rank rank = {"n1", "0", {1, (char *[]){words[i], NULL}, false}};
        assert_refused(evener_launch_write(EVENER_APPFILE, "refused", &rank, 1, &warning, &error), "mpirun");
        assert_int_not_equal(access("refused", F_OK), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_split_as_by_a_shell),
        cmocka_unit_test(bad_files_are_refused_by_line),
        cmocka_unit_test(generated_files_are_replaced_until_they_are_edited),
        cmocka_unit_test(a_users_appfile_warns_only_if_it_differs),
        cmocka_unit_test(a_users_rankfile_warns_only_if_it_differs),
        cmocka_unit_test(words_that_mpirun_would_misread_are_refused),
    };

    return cmocka_run_group_tests(tests, prepare, remove_scratch);
}
