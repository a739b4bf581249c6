/* evener exec: a program with the drop-in BLAS and ScaLAPACK preloaded. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/plugin.h"
#include "common/program.h"
#include "device/gpus.h"
#include "engine/cache.h"
#include "engine/engine.h"
#include "evener/commands.h"
#include "evener/reporter.h"

enum { GPUS = 256, BACKEND, MEM, ARITHMETIC, THREADS, OFFLOAD };
enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static void take(int key, char *text, struct argp_state *state)
{
    static const char *const names[] = {"gpus", "backend", "mem", "arithmetic", "threads", "offload"};
    evener_error error;

    if (key == GPUS)
        for (char *comma = text; (comma = strchr(comma, ','));)
            *comma = ':';
    if (key >= GPUS && key <= OFFLOAD)
        program_require(evener_facts_set(state->input, &error, names[key - GPUS], "%s", text), &error);
}

static evener_status set_variable(const char *name, const char *value, evener_error *error)
{
    return value && setenv(name, value, 1) == 0 ? EVENER_OK : evener_no_memory(error);
}

/* g and gpus are one setting. */
static evener_status override(evener_facts *all, const evener_facts *given, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (int i = 0; i < 2 && !status; i++) {
        const char *list = evener_facts_get(given, i ? "g" : "gpus"), *other = i ? "gpus" : "g";
        if (list && evener_facts_get(all, other))
            status = evener_facts_set(all, error, other, "%s", list);
    }
    return status ? status : evener_facts_merge(all, given, error);
}

static evener_status export_options(const evener_facts *given, evener_error *error)
{
    const char *inherited = getenv("EVENER_OPTIONS");
    evener_facts all = {0};
    char *text = NULL;
    evener_status status = evener_options_parse(inherited ? inherited : "", &all, error);

    if (status)
        evener_describe(error, "EVENER_OPTIONS: %s", error->message);
    else if (!(status = override(&all, given, error)))
        status = set_variable("EVENER_OPTIONS", text = evener_options_text(&all), error);
    free(text);
    evener_facts_free(&all);
    return status;
}

/* Stands for the GPUs that an engine would open here. */
static uint64_t setting_key(void)
{
    const evener_range place = evener_launched_place();
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    const char *const texts[] = {PACKAGE_VERSION, host, getenv("EVENER_OPTIONS")};
    uint64_t key = evener_hash(evener_visible_gpus_hash(), &place, sizeof place);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        key = evener_hash_text(key, texts[i]);
    return key;
}

/* The drop-in would measure beside the program, whose first products would then stay on the CPU. A GPU that cannot be
 * measured now is no reason not to run the program. Even asking for its name takes a second, so that is done once. */
static evener_status cache_models(evener_error *error)
{
    if (evener_cache_is_complete(setting_key()))
        return EVENER_OK;

    evener_engine *engine = NULL;
    const evener_status status =
        evener_engine_open_for((evener_engine_use){.offloads_only = true}, getenv("EVENER_OPTIONS"), &engine, error);

    bool complete = !status && evener_engine_gpus(engine) > 0;
    if (!complete)
        reporter_note_no_gpu();
    for (evener_type type = EVENER_S; !status && evener_engine_gpus(engine) > 0 && type <= EVENER_Z; type++) {
        if (evener_engine_lacks_model(engine, type) && evener_engine_measure(engine, type, error))
            program_say("the GPUs cannot be measured for %cgemm now: %s", evener_type_letter(type), error->message);
        complete &= !evener_engine_lacks_model(engine, type);
        if (evener_engine_unkept(engine)) {
            program_say("the models cannot be kept, so every program will measure again: %s",
                        evener_engine_unkept(engine));
            break;
        }
    }
    if (complete)
        evener_cache_set_complete(setting_key());
    evener_engine_close(engine);
    return status;
}

/* To a variable that is a list with colons. */
static evener_status prepend(const char *name, const char *item, evener_error *error)
{
    const char *others = getenv(name);
    char *list;

    if (asprintf(&list, "%s%s%s", item, others ? ":" : "", others ? others : "") < 0)
        return evener_no_memory(error);
    const evener_status status = set_variable(name, list, error);
    free(list);
    return status;
}

/* AddressSanitizer refuses to start behind another library, lest that hide a function that it intercepts. The drop-ins
 * hide none. */
static evener_status admit_sanitizer(evener_error *error)
{
    return prepend("ASAN_OPTIONS", "verify_asan_link_order=0", error);
}

/* Ours goes first, in case the others hold a BLAS. */
static evener_status preload(const char *library, evener_error *error)
{
    char path[PATH_MAX];
    const evener_status status = evener_library_path(library, path, error);

    if (status)
        return status;
    if (access(path, R_OK) != 0)
        return evener_file_error(error, path);
    if (strpbrk(path, " :"))
        return evener_fail(error, EVENER_BAD_INPUT, "cannot preload %s: LD_PRELOAD takes no space or colon in a path",
                           path);
    return prepend("LD_PRELOAD", path, error);
}

/* A summary that nobody asked for is no reason not to run the program. */
static evener_status start_reporter(bool quiet, const char *report, evener_error *error)
{
    const bool prints = !quiet && isatty(STDERR_FILENO);
    const evener_status status = prints || report ? reporter_start(prints, report, error) : EVENER_OK;

    if (!status || report)
        return status;
    program_say("there will be no summary: %s", error->message);
    return EVENER_OK;
}

int exec_main(int argc, char **argv)
{
    evener_facts suboptions = {0};
    bool verbose = false, quiet = false;
    const char *report = NULL;
    const program_option options[] = {
        {"gpus", GPUS, "LIST", .doc = "The GPUs to use, such as 0,2, all or none (default: the process's share)"},
        {"backend", BACKEND, "NAME", .doc = "cuda, opencl or simulated"},
        {"mem", MEM, "SIZE", .doc = "The most memory to use on each GPU, such as 8G"},
        {"arithmetic", ARITHMETIC, "NAME",
         .doc = "auto (the default) or int8, for int8 where that is faster and as accurate; native; or int8-always"},
        {"threads", THREADS, "N", .doc = "The threads that copy for the GPUs (default: the program's cores)"},
        {"offload", OFFLOAD, "auto|always", .doc = "always sends every product through the engine, however small"},
        {"options", 'o', "NAME=VALUE,...", "Suboptions, which override those in EVENER_OPTIONS",
         .suboptions = &suboptions},
        {"verbose", 'v', NULL, "Say where each large product went", .is_given = &verbose},
        {"quiet", 'q', NULL, "Print no summary at the end (default: print one if standard error is a terminal)",
         .is_given = &quiet},
        {"report", 0, "FILE", "Write the summary there, as JSON; rank N of a parallel job writes FILE.N",
         .text = &report},
        {0}};
    const program_command command = {
        "evener exec",
        options,
        "Runs a program whose large BLAS, LAPACK and ScaLAPACK calls go to the GPUs. The first time, it measures them.",
        "[--] PROGRAM [ARGUMENT...]",
        take,
        &suboptions,
        .flags = ARGP_IN_ORDER};
    char **program = program_parse(&command, argc, argv);
    evener_error error;

    if (!*program)
        program_usage("name a program to run");
    if (report && !*report)
        program_usage("--report needs a file's name");

    evener_status status = export_options(&suboptions, &error);
    evener_facts_free(&suboptions);
    if (status || (status = start_reporter(quiet, report, &error)) || (status = cache_models(&error)) ||
        (HAVE_MPI && (status = preload("libevener_scalapack.so.0", &error))) ||
        (status = preload("libevener_blas.so.0", &error)) || (status = admit_sanitizer(&error)) ||
        (verbose && (status = set_variable("EVENER_VERBOSE", "1", &error)))) {
        reporter_dismiss();
        return program_finish(status, &error);
    }

    execvp(program[0], program);
    const int code = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
    program_say("%s: %s", program[0], strerror(errno));
    reporter_dismiss();
    return code;
}
