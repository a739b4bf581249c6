/* What schedulers and host files grant. */
#include "scratch.h"

#include "platform/allocation.h"

/* Such as "a:2 b:all", with Grid Engine's cores after an @. Frees the hosts. */
static void assert_hosts(evener_hosts *hosts, const char *expected)
{
    char text[1024] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");

    assert_non_null(stream);
    for (size_t i = 0; i < hosts->count; i++) {
        const evener_grant *grant = &hosts->grants[i];
        fprintf(stream, "%s%s:", i ? " " : "", hosts->names[i]);
        grant->whole ? fputs("all", stream) : fprintf(stream, "%d", grant->slots);
        if (grant->cores)
            fprintf(stream, "@%s", grant->cores);
    }
    fclose(stream);
    evener_hosts_free(hosts);
    assert_string_equal(text, expected);
}

static evener_status slurm(const char *nodes, const char *cpus, evener_hosts *hosts, evener_error *error)
{
    clearenv();
    setenv("SLURM_JOB_ID", "7", 1);
    setenv("SLURM_JOB_NODELIST", nodes, 1);
    setenv("SLURM_JOB_CPUS_PER_NODE", cpus, 1);
    return evener_allocation_read(hosts, error);
}

static void slurm_lists_keep_their_zeros_and_repeats(void **state)
{
    evener_hosts hosts;
    evener_error error;

    (void)state;
    assert_ok(slurm("login,r1-[09-10],g[001,003-004]", "1,2(x3),72,8", &hosts, &error));
    assert_hosts(&hosts, "login:1 r1-09:2 r1-10:2 g001:2 g003:72 g004:8");
    assert_ok(slurm("r[1-2]n[9-10].x", "2(x3),1", &hosts, &error));
    assert_hosts(&hosts, "r1n9.x:2 r1n10.x:2 r2n9.x:2 r2n10.x:1");
}

static void bad_slurm_lists_are_refused(void **state)
{
    static const char *const lists[] = {"n[1-", "n[]", "n[3-1]", "n[1,]", "n[a]", "n[1-2", "n[[1]]", "n[9999999999]"};
    evener_hosts hosts;
    evener_error error;

    (void)state;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        assert_refused(slurm(lists[i], "1", &hosts, &error), "it is no list");
    assert_refused(slurm("n[1-3]", "2(x3),1", &hosts, &error), "counts 4 hosts, but the job has 3");
    assert_refused(slurm("n[1-3]", "2(x3", &hosts, &error), "SLURM_JOB_CPUS_PER_NODE is '2(x3'");
    assert_refused(slurm("n[1-999999999]", "1", &hosts, &error), "more than 100000 hosts");
    assert_refused(slurm("n$(id)", "1", &hosts, &error), "no host name");
    assert_refused(slurm("n1", "", &hosts, &error), "SLURM_JOB_CPUS_PER_NODE is not set");
}

static void a_hosts_spellings_add_up(void **state)
{
    evener_hosts hosts;
    evener_error error;

    (void)state;
    clearenv();
    setenv("PBS_NODEFILE", put("nodes", "n1-a\nn1.x\nn10\nn1.y\nN1.X.org\nn2\nn2.x\n10.0.0.1\n10\n10.x\nn10.x\n"), 1);
    assert_ok(evener_allocation_read(&hosts, &error));
    assert_hosts(&hosts, "n1-a:1 n1.x:2 n10:2 n1.y:1 n2:2 10.0.0.1:1 10:2");
    assert_ok(evener_hosts_add(&hosts, "localhost", 1, NULL, &error));
    assert_ok(evener_hosts_add(&hosts, evener_this_host().text, 2, NULL, &error));
    assert_hosts(&hosts, "localhost:3");
}

static void grid_engine_adds_up_a_hosts_queues(void **state)
{
    evener_hosts hosts;
    evener_error error;

    (void)state;
    clearenv();
    setenv("PE_HOSTFILE", put("pe", "n1 6 a.q@n1 <NULL>\nn2 2 a.q@n2 0,0:0,1\nn1 10 b.q@n1 UNDEFINED\n"), 1);
    assert_ok(evener_allocation_read(&hosts, &error));
    assert_hosts(&hosts, "n1:16 n2:2@0,0:0,1");
}

static void pbs_counts_repeats_or_a_chunks_cores(void **state)
{
    evener_hosts hosts;
    evener_error error;

    (void)state;
    clearenv();
    setenv("PBS_NODEFILE", put("nodes", "a\na\nb\na\n"), 1);
    assert_ok(evener_allocation_read(&hosts, &error));
    assert_hosts(&hosts, "a:3 b:1");
    setenv("PBS_NODEFILE", put("nodes", "a\nb\n"), 1);
    setenv("NCPUS", "8", 1);
    assert_ok(evener_allocation_read(&hosts, &error));
    assert_hosts(&hosts, "a:8 b:8");
}

static void machinefiles_give_counts_in_every_dialect(void **state)
{
    evener_hosts hosts;
    evener_error error;

    (void)state;
    put("hosts", "a\nb:4\nc slots=2 max_slots=9\nd\nD\ne max-slots = 3\nf:2:eth0\nme@g cpu=5\nc:1\n"
                 "h 0 0-9 cpu k=8\nh 1 10 gpu id=0\nfe80::1\n");
    assert_ok(evener_hosts_read("hosts", &hosts, &error));
    assert_hosts(&hosts, "a:all b:4 c:3 d:2 e:3 f:2 g:5 h:all fe80::1:all");
    assert_refused(evener_hosts_read(put("hosts", "a slots=two\n"), &hosts, &error), "hosts:1: the count");
    assert_refused(evener_hosts_read(put("hosts", "-oProxyCommand\n"), &hosts, &error), "no host name");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(slurm_lists_keep_their_zeros_and_repeats),
                                       cmocka_unit_test(bad_slurm_lists_are_refused),
                                       cmocka_unit_test(a_hosts_spellings_add_up),
                                       cmocka_unit_test(grid_engine_adds_up_a_hosts_queues),
                                       cmocka_unit_test(pbs_counts_repeats_or_a_chunks_cores),
                                       cmocka_unit_test(machinefiles_give_counts_in_every_dialect)};

    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
