/* evener run: the three steps in one. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include <evener/partition.h>

#include "base/file.h"
#include "base/number.h"
#include "base/words.h"
#include "common/program.h"
#include "evener/commands.h"
#include "evener/steps.h"

typedef struct {
    choices chosen;
    benchmark plan;
    const char *keep, *trace;
    model_source source;
    int64_t repeat, seed;
    bool unchecked, is_static, is_benchmark;
    evener_words passed_on; /* for mxm_col */
} arguments;

static void add_to_benchmark(int key, char *list, struct argp_state *state)
{
    benchmark *plan = state->input;

    for (const char *item; (key == 'n' || key == 'a') && (item = strsep(&list, ","));) {
        evener_error error;
        item += strspn(item, " ");
        if ((key == 'n' ? plan->size_count : plan->algorithm_count) == BENCHMARK_MOST)
            program_usage("-%c takes at most %d values", key, BENCHMARK_MOST);
        else if (key == 'n')
            plan->sizes[plan->size_count++] = program_integer("-n", item, 1, INT_MAX);
        else {
            program_require(evener_algorithm_check(item, &error), &error);
            if (strcasecmp(item, "manual") == 0)
                program_usage("-a manual needs shares, which only partitioner takes");
            plan->algorithms[plan->algorithm_count++] = item;
        }
    }
}

static bool shapes_ranks(const choices *chosen)
{
    return chosen->threads || chosen->both.count || chosen->cpu.count ||
           chosen->gpu.count > (evener_facts_get(&chosen->gpu, "backend") ? 1U : 0U);
}

static void finish_parsing(arguments *given)
{
    benchmark *plan = &given->plan;
    char path[PATH_MAX];

    if (given->source.seconds == 0)
        program_usage("--time-limit must be more than 0");
    if (plan->json && plan->csv)
        program_usage("choose one of --json and --csv");
    if (!plan->size_count)
        program_usage("give the side of the matrices, such as -n 8192");
    if (given->source.folder && (given->source.again || shapes_ranks(&given->chosen)))
        program_usage("--models fixes the ranks and their suboptions, so it does not go with --remeasure, "
                      "--threads or a suboption other than the GPUs' back end");
    given->is_benchmark = plan->size_count > 1 || plan->algorithm_count > 1 || plan->csv;
    if (given->trace && (plan->size_count > 1 || plan->algorithm_count > 1))
        program_usage("--trace takes one size and one algorithm");
    if (given->repeat)
        evener_words_add(&given->passed_on, "--repeat=%" PRId64, given->repeat);
    if (given->seed)
        evener_words_add(&given->passed_on, "--seed=%" PRId64, given->seed);
    if (given->unchecked)
        evener_words_add(&given->passed_on, "--no-check");
    if (given->trace) {
        choices_absolute(given->trace, path);
        evener_words_add(&given->passed_on, "--trace=%s", path);
    }
    if (given->is_static || given->is_benchmark || plan->algorithm_count)
        evener_words_add(&given->passed_on, "--static");
    if (given->is_benchmark || plan->json)
        evener_words_add(&given->passed_on, "--json");
    if (!plan->algorithm_count)
        plan->algorithms[plan->algorithm_count++] = "optimal";
    if (given->passed_on.incomplete)
        argp_failure(NULL, EXIT_FAILURE, ENOMEM, NULL);
}

static void parse(int argc, char **argv, arguments *given)
{
    const program_option options[] = {
        {"size", 'n', "N,...", .doc = "The side of the matrices, in elements"},
        {"algorithm", 'a', "NAME,...", .doc = "The partitioner's algorithm (default: optimal); implies --static"},
        {"keep", 0, "DIR", "Leave the models, the distribution and mpirun's files here", .text = &given->keep},
        {"remeasure", 0, NULL, "Measure even if there are cached models", .is_given = &given->source.again},
        {"time-limit", 0, "SECONDS", "The time for measuring each kind of host (default: 25)",
         .real = &given->source.seconds},
        {"models", 0, "DIR", "Use a builder run, made on hosts like these, and its suboptions; not the cache",
         .text = &given->source.folder},
        {"static", 0, NULL, "Keep to the planned shares", .is_given = &given->is_static},
        {"repeat", 0, "R", "Multiply R times", .integer = &given->repeat, 1, MOST_REPEATS},
        {"seed", 0, "S", "The seed of the random matrices", .integer = &given->seed, 0, INT64_MAX},
        {"no-check", 0, NULL, "Do not check the result", .is_given = &given->unchecked},
        {"trace", 0, "FILE", "Write a timeline for Perfetto or evener plot", .text = &given->trace},
        {"json", 0, NULL, "Print one JSON object", .is_given = &given->plan.json},
        {"csv", 0, NULL, "Print a row of CSV for each size and algorithm; implies --static",
         .is_given = &given->plan.csv},
        {0}};
    const program_command command = {
        "evener run",
        options,
        "Multiplies two random matrices on the CPUs and GPUs of this host or batch job: measures the devices "
        "unless their models are cached, partitions, and launches mxm_col."
        "\vSeveral sizes or algorithms are each run statically, and give a row with the mean time and its 95% "
        "interval:\n  evener run -n 4096,8192 -a even,constant,optimal --repeat 5 --csv",
        .take = add_to_benchmark,
        &given->plan,
        choices_parser,
        &given->chosen};

    program_parse(&command, argc, argv);
    finish_parsing(given);
}

static evener_status check_memory(const benchmark *plan, const job_hosts *hosts, const setup *job, evener_error *error)
{
    double total = 0, available = 0;

    for (size_t i = 0; i < hosts->count; i++) {
        total += (double)hosts->nodes[i].memory.total;
        available += (double)hosts->nodes[i].memory.available;
    }
    for (size_t i = 0; i < plan->size_count; i++) {
        double n = (double)plan->sizes[i], bytes = 3 * n * n * (double)job->element_bytes;
        if (bytes > available)
            return evener_fail(
                error, EVENER_NO_ROOM, "n = %.0f needs %s of memory for its three matrices, and %s of %s are free", n,
                evener_bytes_label(bytes).text, evener_bytes_label(available).text, evener_bytes_label(total).text);
    }
    return EVENER_OK;
}

static evener_status run_in(const char *folder, const arguments *given, job_hosts *hosts, const setup *job,
                            evener_error *error)
{
    workplace place = {.folder = folder, .launch = &hosts->launch};
    bool own_rankfile = false;
    evener_status status = setup_write(job, folder, &own_rankfile, error);

    if (status)
        return status;
    if (own_rankfile)
        return evener_fail(error, EVENER_BAD_INPUT, "%s/rankfile is for other ranks; --keep another folder", folder);
    status = models_gather(&place, hosts, job, &given->source, error);
    if (!status && given->is_benchmark)
        status = benchmark_run(&given->plan, &place, given->passed_on.items, error);
    else if (!status && !(status = step_partition(&place, given->plan.sizes[0], given->plan.algorithms[0], error)))
        status = step_multiply(&place, given->passed_on.items, NULL, error);
    evener_words_free(&place.origins);
    return status;
}

static evener_status run_in_kept(const arguments *given, job_hosts *hosts, const setup *job, evener_error *error)
{
    char folder[PATH_MAX], path[PATH_MAX];
    evener_status status = evener_make_folders(given->keep, error);

    if (!status && !realpath(given->keep, folder))
        status = evener_file_error(error, given->keep);
    if (status || (status = evener_path(path, error, "%s/.lock", folder)))
        return status;

    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        return evener_file_error(error, path);
    if (evener_locked_by_another(lock))
        status = evener_fail(error, EVENER_BAD_INPUT, "another run is working in %s; --keep another folder", folder);
    else
        status = run_in(folder, given, hosts, job, error);
    close(lock);
    return status;
}

static evener_status run_in_scratch(const arguments *given, job_hosts *hosts, const setup *job, evener_error *error)
{
    char folder[PATH_MAX];
    evener_status status = evener_make_scratch(hosts->remote ? "." : NULL, folder, error);

    if (status)
        return status;
    status = run_in(folder, given, hosts, job, error);
    evener_remove_folder(folder);
    return status;
}

int run_main(int argc, char **argv)
{
    arguments given = {.source.seconds = 25};
    job_hosts hosts;
    setup job = {0};
    evener_error error;

    parse(argc, argv, &given);

    evener_status status = job_hosts_open(&given.chosen, given.keep ? given.keep : ".", &hosts, &error);
    if (!status && !(status = setup_make(&hosts, &given.chosen, "mxm", 0, &job, &error)) &&
        (given.source.folder || !(status = check_memory(&given.plan, &hosts, &job, &error)))) {
        child_catch_signals();
        status = (given.keep ? run_in_kept : run_in_scratch)(&given, &hosts, &job, &error);
        child_raise_signal();
    }
    setup_free(&job);
    job_hosts_close(&hosts);
    choices_free(&given.chosen);
    evener_words_free(&given.passed_on);
    return program_finish(status, &error);
}
