/* Binding and layouts on invented machines, limits in invented cgroups, and machinefiles. */
#include <pthread.h>
#include <sched.h>

#include "platform/binding.h"
#include "platform/cgroup.h"
#include "platform/hosts.h"
#include "platform/rank_cores.h"
#include "scratch.h"

enum { MOST_RANKS = 24 };

typedef struct {
    evener_binding binding;
    char cpus[64];
} outcome;

static evener_error error;

/* `cpuset` imitates a cgroup, which hides all other CPUs from hwloc. */
static evener_machine invent(const char *shape, const char *cpuset)
{
    hwloc_topology_t topology;
    evener_machine machine;

    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, shape), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    if (cpuset) {
        hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
        hwloc_bitmap_list_sscanf(cpus, cpuset);
        assert_int_equal(hwloc_topology_restrict(topology, cpus, 0), 0);
        hwloc_bitmap_free(cpus);
    }
    assert_ok(evener_machine_adopt(&machine, topology, &error));
    return machine;
}

static evener_binding_wish wish(const char *cpus, const char *allocation, int threads, bool feeds_gpu)
{
    evener_binding_wish made = {.threads = threads, .feeds_gpu = feeds_gpu};

    snprintf(made.cpus, sizeof made.cpus, "%s", cpus);
    snprintf(made.allocation, sizeof made.allocation, "%s", allocation);
    return made;
}

static outcome plan(evener_machine *machine, const evener_binding_wish wishes[], size_t count, size_t me)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    outcome got;

    assert_ok(evener_binding_plan(machine, wishes, count, me, &got.binding, cpus, &error));
    hwloc_bitmap_list_snprintf(got.cpus, sizeof got.cpus, cpus);
    hwloc_bitmap_free(cpus);
    return got;
}

/* Each rank as "slot/CPUs/threads", and "!" if it is crowded. Closes the machine. */
static void expect_plan(evener_machine machine, const evener_binding_wish wishes[], size_t count, const char *expected)
{
    evener_error text = {""};

    for (size_t me = 0; me < count; me++) {
        outcome got = plan(&machine, wishes, count, me);
        evener_describe(&text, "%s%s%s/%s/%d%s", text.message, me ? " " : "", got.binding.core_list, got.cpus,
                        got.binding.threads, got.binding.crowded ? "!" : "");
    }
    evener_machine_close(&machine);
    assert_string_equal(text.message, expected);
}

#define EXPECT_PLAN(machine, expected, ...)                                                                            \
    expect_plan((machine), (evener_binding_wish[]){__VA_ARGS__},                                                       \
                sizeof((evener_binding_wish[]){__VA_ARGS__}) / sizeof(evener_binding_wish), (expected))

#define SIXTEEN "pack:1 core:16 pu:1"
#define TWO_NODES "pack:2 [numa] core:4 pu:1"

static void a_rankfile_is_respected(void **state)
{
    (void)state;
    EXPECT_PLAN(invent(SIXTEEN, NULL), "15/15/1 2-9/2-9/8 0-1/0-1/1", wish("15", "0-15", 0, true),
                wish("2-9", "0-15", 0, false), wish("0-1", "0-15", 1, false));
}

static void a_rank_bound_to_one_core_gets_the_threads_it_asks_for(void **state)
{
    (void)state;
    EXPECT_PLAN(invent(SIXTEEN, NULL), "8/8/1 0-7/0-7/8", wish("0", "0-15", 0, true), wish("1", "0-15", 8, false));
    EXPECT_PLAN(invent(SIXTEEN, NULL), "0/0/4!", wish("0", "0", 4, false));
}

static void ranks_bound_to_one_socket_get_a_core_each(void **state)
{
    evener_binding_wish wishes[16];
    evener_machine machine = invent(SIXTEEN, NULL);

    (void)state;
    for (size_t rank = 0; rank < 16; rank++)
        wishes[rank] = wish("0-15", "0-15", 0, rank == 0);
    for (size_t rank = 0; rank < 16; rank++) {
        outcome got = plan(&machine, wishes, 16, rank);
        assert_int_equal(strtol(got.cpus, NULL, 10), rank);
        assert_true(got.binding.threads == 1 && !got.binding.crowded);
    }
    evener_machine_close(&machine);
}

static void threads_follow_the_mask_and_the_quota(void **state)
{
    evener_machine machine = invent(SIXTEEN, NULL);

    (void)state;
    EXPECT_PLAN(invent(SIXTEEN, NULL), "4-7/4-7/4", wish("4-7", "4-7", 0, false));
    EXPECT_PLAN(invent(SIXTEEN, NULL), "4-5/4-5/2 6-7/6-7/2", wish("0", "4-7", 0, false), wish("1", "4-7", 0, false));
    machine.quota = 2;
    EXPECT_PLAN(machine, "0-15/0-15/2", wish("0-15", "0-15", 0, false));
    machine = invent(SIXTEEN, NULL);
    machine.quota = 2;
    EXPECT_PLAN(machine, "0-15/0-15/4!", wish("0-15", "0-15", 4, false));
}

static void slots_count_inside_the_cgroup(void **state)
{
    (void)state;
    EXPECT_PLAN(invent(SIXTEEN, "8-11"), "3/11/1 0-2/8-10/3", wish("8-11", "0-15", 0, true),
                wish("8-11", "0-15", 0, false));
}

static void a_core_runs_one_thread_however_many_it_has(void **state)
{
    (void)state;
    EXPECT_PLAN(invent("pack:1 core:4 pu:2", NULL), "0-3/0-7/4", wish("0-7", "0-7", 0, false));
    EXPECT_PLAN(invent("pack:1 core:4 pu:2", "0,2,4,6"), "0-3/0,2,4,6/4", wish("0", "0,2,4,6", 4, false));
}

static void wide_ranks_stay_in_a_numa_node(void **state)
{
    (void)state;
    EXPECT_PLAN(invent(TWO_NODES, NULL), "7/7/1 0-3/0-3/4 4-6/4-6/3", wish("0-7", "0-7", 1, true),
                wish("0-7", "0-7", 4, false), wish("0-7", "0-7", 3, false));
}

static void more_ranks_than_cores_share_them_evenly(void **state)
{
    const evener_binding_wish any = wish("0-1", "0-1", 0, false);

    (void)state;
    EXPECT_PLAN(invent("pack:1 core:2 pu:1", NULL), "0/0/1! 1/1/1 0/0/1!", any, any, any);
}

static void random_plans_are_crowded_only_when_cores_run_out(void **state)
{
    evener_machine machine = invent("pack:3 [numa] core:8 pu:1", NULL);

    (void)state;
    for (unsigned seed = 1; seed <= 100; seed++) {
        evener_binding_wish wishes[MOST_RANKS];
        unsigned random = seed;
        size_t count = 2 + (size_t)rand_r(&random) % 8;
        int demand = 0, users[24] = {0};
        bool crowded = false, shared = false;
        for (size_t rank = 0; rank < count; rank++) {
            wishes[rank] = wish("0-7", "2-21", rand_r(&random) % 7, rand_r(&random) % 4 == 0);
            demand += wishes[rank].threads ? wishes[rank].threads : 1;
        }
        for (size_t rank = 0; rank < count; rank++) {
            outcome got = plan(&machine, wishes, count, rank);
            evener_cores cores;
            assert_ok(evener_cores_parse("slot", got.cpus, &cores, &error));
            assert_int_equal(evener_cores_count(&cores), got.binding.threads);
            for (int core = 0; core < 24; core++)
                shared |= cores.has[core] && users[core]++;
            crowded |= got.binding.crowded;
        }
        if (crowded != (demand > 20) || shared != crowded || users[0] || users[1] || users[22] || users[23])
            fail_msg("seed %u", seed);
    }
    evener_machine_close(&machine);
}

static void *count_cpus(void *count)
{
    cpu_set_t cpus;

    *(int *)count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : -1;
    return NULL;
}

/* On the real machine: the first of two unbound ranks asks for one core. */
static void later_threads_inherit_the_binding(void **state)
{
    evener_binding_wish wishes[2];
    evener_binding binding;
    pthread_t thread;
    int before, after, inherited;

    (void)state;
    count_cpus(&before);
    assert_ok(evener_binding_wish_of(1, false, &wishes[0], &error));
    assert_ok(evener_binding_wish_of(0, false, &wishes[1], &error));
    assert_ok(evener_bind(wishes, 2, 0, &binding, &error));
    assert_true(pthread_create(&thread, NULL, count_cpus, &inherited) == 0 && pthread_join(thread, NULL) == 0);
    count_cpus(&after);
    assert_int_equal(inherited, after);
    assert_true(binding.crowded || after < before);
}

static void expect_layout(evener_machine machine, size_t gpus, bool cpu_ranks, int threads, const char *expected)
{
    static const char *const buses[] = {"", "", ""};
    static evener_cores slots[MOST_RANKS];
    size_t count = evener_rank_cores_choose(&machine, &(evener_ranks_wanted){gpus, buses, cpu_ranks, threads}, slots);
    evener_error text = {""};

    for (size_t i = 0; i < count; i++) {
        char core_list[EVENER_LIST_LENGTH];
        assert_ok(evener_cores_text(&slots[i], core_list, &error));
        evener_describe(&text, "%s%s%s", text.message, i ? " " : "", core_list);
    }
    evener_machine_close(&machine);
    assert_string_equal(text.message, expected);
}

static void layouts_feed_gpus_and_group_by_numa_node(void **state)
{
    evener_machine limited = invent(SIXTEEN, NULL);

    (void)state;
    expect_layout(invent(TWO_NODES, NULL), 0, true, 0, "0-3 4-7");
    expect_layout(invent(TWO_NODES, NULL), 2, true, 0, "7 6 0-3 4-5");
    expect_layout(invent(TWO_NODES, NULL), 1, false, 0, "7");
    expect_layout(invent(TWO_NODES, NULL), 1, true, 2, "7 0-1 2-3 4-5 6");
    expect_layout(invent(TWO_NODES, NULL), 0, true, 8, "0-7");
    expect_layout(invent("pack:1 core:2 pu:2", NULL), 3, true, 0, "1 0 1");
    limited.quota = 3;
    expect_layout(limited, 1, true, 0, "15 0-1");
}

static void a_gpu_is_fed_from_its_own_socket(void **state)
{
    evener_machine machine = invent(TWO_NODES, NULL);
    static evener_cores slots[MOST_RANKS];
    hwloc_topology_t topology;
    char *xml, *edited;
    int length;

    (void)state;
    assert_int_equal(hwloc_topology_export_xmlbuffer(machine.topology, &xml, &length, 0), 0);
    const char *core = strstr(xml, "<object type=\"Core\"");
    length = asprintf(&edited,
                      "%.*s<object type=\"PCIDev\" pci_busid=\"0000:3b:00.0\" "
                      "pci_type=\"0302 [10de:2330] [10de:16c1] a1\"/>%s",
                      (int)(core - xml), xml, core);
    hwloc_topology_init(&topology);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    assert_int_equal(hwloc_topology_set_xmlbuffer(topology, edited, length + 1), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    hwloc_free_xmlbuffer(machine.topology, xml);
    free(edited);
    evener_machine_close(&machine);

    assert_ok(evener_machine_adopt(&machine, topology, &error));
    assert_int_equal(
        evener_rank_cores_choose(&machine, &(evener_ranks_wanted){1, (const char *[]){"0000:3B:00.0"}, true, 0}, slots),
        3);
    assert_true(slots[0].has[3]);
    evener_machine_close(&machine);
}

static void the_tightest_cgroup_counts(void **state)
{
    (void)state;
    put("v2/proc/self/cgroup", "0::/job/step\n");
    put("v2/sys/fs/cgroup/job/memory.max", "1000\n");
    put("v2/sys/fs/cgroup/job/memory.current", "700\n");
    put("v2/sys/fs/cgroup/job/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n");
    put("v2/sys/fs/cgroup/job/cpu.max", "max 100000\n");
    put("v2/sys/fs/cgroup/job/step/memory.max", "max\n");
    put("v2/sys/fs/cgroup/job/step/cpu.max", "200000 100000\n");
    evener_cgroup limits = evener_cgroup_limits("v2");
    assert_true(limits.memory == 1000 && limits.room == 600 && limits.cpus == 2);

    put("v1/proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n");
    put("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    put("v1/sys/fs/cgroup/memory/memory.usage_in_bytes", "6000\n");
    put("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "250000\n");
    put("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    limits = evener_cgroup_limits("v1");
    assert_true(limits.memory == 5000 && limits.room == 0 && limits.cpus == 3);

    put("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(evener_cgroup_limits("v1").cpus, INT_MAX);
    assert_true(evener_cgroup_limits("none").memory == INT64_MAX);
}

static void machinefiles_come_in_many_dialects(void **state)
{
    static const char *const names[] = {"n1", "n2", "n3", "n4", "n5.example.org", "fe80::1", "n6", "n7"};
    evener_hosts hosts;

    (void)state;
    put("hosts",
        "\xEF\xBB\xBF# nodes\r\nn1\r\n\r\nN1\nn2:4 # Hydra\n  n3\tslots=4 max_slots=8 // old\n/* n8\nn9 */ me@n4\r"
        "n5.example.org cpu=2\nfe80::1\nn6 0 0-9 cpu OMP_NUM_THREADS=10,k=640\nn7 6 a.q@n7 <NULL>\nn1");
    assert_ok(evener_hosts_read("hosts", &hosts, &error));
    assert_int_equal(hosts.count, sizeof names / sizeof *names);
    for (size_t i = 0; i < hosts.count; i++)
        assert_string_equal(hosts.names[i], names[i]);
    assert_true(evener_hosts_include(&hosts, "N5") && evener_hosts_include(&hosts, "n2.example.org"));
    assert_false(evener_hosts_include(&hosts, "n5.example.com") || evener_hosts_include(&hosts, "n"));
    evener_hosts_free(&hosts);

    assert_refused(evener_hosts_read(put("hosts", "n1\nn2 n3\n"), &hosts, &error), "hosts:2: 'n3' follows");
    assert_refused(evener_hosts_read(put("hosts", "n[1-3]\n"), &hosts, &error), "hosts:1: 'n[1-3]' is no host name");
    assert_refused(evener_hosts_read(put("hosts", "# none\n"), &hosts, &error), "names no host");
    assert_refused(evener_hosts_read("absent", &hosts, &error), "absent: No such file");
    assert_true(evener_same_host("LocalHost", evener_this_host().text));
    assert_false(evener_same_host("10", "10.0.0.1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rankfile_is_respected),
        cmocka_unit_test(a_rank_bound_to_one_core_gets_the_threads_it_asks_for),
        cmocka_unit_test(ranks_bound_to_one_socket_get_a_core_each),
        cmocka_unit_test(threads_follow_the_mask_and_the_quota),
        cmocka_unit_test(slots_count_inside_the_cgroup),
        cmocka_unit_test(a_core_runs_one_thread_however_many_it_has),
        cmocka_unit_test(wide_ranks_stay_in_a_numa_node),
        cmocka_unit_test(more_ranks_than_cores_share_them_evenly),
        cmocka_unit_test(random_plans_are_crowded_only_when_cores_run_out),
        cmocka_unit_test(later_threads_inherit_the_binding),
        cmocka_unit_test(layouts_feed_gpus_and_group_by_numa_node),
        cmocka_unit_test(a_gpu_is_fed_from_its_own_socket),
        cmocka_unit_test(the_tightest_cgroup_counts),
        cmocka_unit_test(machinefiles_come_in_many_dialects),
    };

    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
