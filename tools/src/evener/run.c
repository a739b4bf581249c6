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
#include "evener/benchmark.h"
#include "evener/commands.h"
#include "evener/models.h"
#include "evener/scratch.h"

enum { KEEP = 256, REMEASURE, TIME_LIMIT, MODELS, STATIC, REPEAT, SEED, NO_CHECK, TRACE, JSON, CSV };

static const struct argp_option options[] = {
    {"size", 'n', "N,...", 0, "The side of the matrices, in elements", 0},
    {"algorithm", 'a', "NAME,...", 0, "The partitioner's algorithm (default: optimal); implies --static", 0},
    {"keep", KEEP, "DIR", 0, "Leave the models, the distribution and mpirun's files here", 0},
    {"remeasure", REMEASURE, NULL, 0, "Measure even if there are cached models", 0},
    {"time-limit", TIME_LIMIT, "SECONDS", 0, "The time for measuring each kind of host (default: 25)", 0},
    {"models", MODELS, "DIR", 0, "Use a builder run, made on hosts like these, and its suboptions; not the cache", 0},
    {"static", STATIC, NULL, 0, "Keep to the planned shares", 0},
    {"repeat", REPEAT, "R", 0, "Multiply R times", 0},
    {"seed", SEED, "S", 0, "The seed of the random matrices", 0},
    {"no-check", NO_CHECK, NULL, 0, "Do not check the result", 0},
    {"trace", TRACE, "FILE", 0, "Write a timeline for Perfetto or evener plot", 0},
    {"json", JSON, NULL, 0, "Print one JSON object", 0},
    {"csv", CSV, NULL, 0, "Print a row of CSV for each size and algorithm; implies --static", 0},
    {0}};

typedef struct {
    choices chosen;
    benchmark plan;
    const char *keep, *trace;
    model_source source;
    bool is_static, is_benchmark;
    evener_words passed_on; /* for mxm_col */
} arguments;

static void add_to_benchmark(struct argp_state *state, int key, char *list, benchmark *plan)
{
    for (const char *item; (item = strsep(&list, ","));) {
        evener_error error;
        item += strspn(item, " ");
        if ((key == 'n' ? plan->size_count : plan->algorithm_count) == BENCHMARK_MOST)
            argp_error(state, "-%c takes at most %d values", key, BENCHMARK_MOST);
        else if (key == 'n')
            plan->sizes[plan->size_count++] = program_integer(state, "-n", item, 1, INT_MAX);
        else {
            program_require(state, evener_algorithm_check(item, &error), &error);
            if (strcasecmp(item, "manual") == 0)
                argp_error(state, "-a manual needs shares, which only partitioner takes");
            plan->algorithms[plan->algorithm_count++] = item;
        }
    }
}

static bool shapes_ranks(const choices *chosen)
{
    return chosen->threads || chosen->both.count || chosen->cpu.count ||
           chosen->gpu.count > (evener_facts_get(&chosen->gpu, "backend") ? 1U : 0U);
}

static void finish_parsing(struct argp_state *state, arguments *given)
{
    benchmark *plan = &given->plan;
    char path[PATH_MAX];

    if (!plan->size_count)
        argp_error(state, "give the side of the matrices, such as -n 8192");
    if (given->source.folder && (given->source.again || shapes_ranks(&given->chosen)))
        argp_error(state, "--models fixes the ranks and their suboptions, so it does not go with --remeasure, "
                          "--threads or a suboption other than the GPUs' back end");
    given->is_benchmark = plan->size_count > 1 || plan->algorithm_count > 1 || plan->format == BENCHMARK_CSV;
    if (given->trace && (plan->size_count > 1 || plan->algorithm_count > 1))
        argp_error(state, "--trace takes one size and one algorithm");
    if (given->trace) {
        choices_absolute(state, given->trace, path);
        evener_words_add(&given->passed_on, "--trace=%s", path);
    }
    if (given->is_static || given->is_benchmark || plan->algorithm_count)
        evener_words_add(&given->passed_on, "--static");
    if (given->is_benchmark || plan->format == BENCHMARK_JSON)
        evener_words_add(&given->passed_on, "--json");
    if (!plan->algorithm_count)
        plan->algorithms[plan->algorithm_count++] = "optimal";
    if (given->passed_on.incomplete)
        argp_failure(state, EXIT_FAILURE, ENOMEM, NULL);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &given->chosen;
        break;
    case 'n':
    case 'a':
        add_to_benchmark(state, key, text, &given->plan);
        break;
    case KEEP:
        given->keep = text;
        break;
    case REMEASURE:
        given->source.again = true;
        break;
    case TIME_LIMIT:
        if ((given->source.seconds = program_real(state, "--time-limit", text)) == 0)
            argp_error(state, "--time-limit must be more than 0");
        break;
    case MODELS:
        given->source.folder = text;
        break;
    case STATIC:
        given->is_static = true;
        break;
    case REPEAT:
        evener_words_add(&given->passed_on, "--repeat=%" PRId64,
                         program_integer(state, "--repeat", text, 1, MOST_REPEATS));
        break;
    case SEED:
        evener_words_add(&given->passed_on, "--seed=%" PRId64, program_integer(state, "--seed", text, 0, INT64_MAX));
        break;
    case NO_CHECK:
        evener_words_add(&given->passed_on, "--no-check");
        break;
    case TRACE:
        given->trace = text;
        break;
    case JSON:
    case CSV:
        if (given->plan.format == (key == CSV ? BENCHMARK_JSON : BENCHMARK_CSV))
            argp_error(state, "choose one of --json and --csv");
        given->plan.format = key == CSV ? BENCHMARK_CSV : BENCHMARK_JSON;
        break;
    case ARGP_KEY_END:
        finish_parsing(state, given);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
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
    evener_status status = scratch_make(hosts->remote ? "." : NULL, folder, error);

    if (status)
        return status;
    status = run_in(folder, given, hosts, job, error);
    evener_remove_folder(folder);
    return status;
}

int run_main(int argc, char **argv)
{
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .children = choices_parser,
        .doc = "Multiplies two random matrices on the CPUs and GPUs of this host or batch job: measures the devices "
               "unless their models "
               "are cached, partitions, and launches mxm_col."
               "\vSeveral sizes or algorithms are each run statically, and give a row with the mean time and its 95% "
               "interval:\n  evener run -n 4096,8192 -a even,constant,optimal --repeat 5 --csv"};
    arguments given = {.source.seconds = 25};
    job_hosts hosts;
    setup job = {0};
    evener_error error;

    program_parse("evener run", &argp, 0, argc, argv, &given);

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
