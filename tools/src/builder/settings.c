#include "builder/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/options.h"
#include "common/mpi_program.h"
#include "common/program.h"

#define MOST_UNITS 1000000000000
#define MOST_REPETITIONS 100000
#define DEFAULT_TIME_LIMIT 60

enum { EXACT_SIZES = 256, TIME_LIMIT, REFINE, RESUME, JSON };

static const struct argp_option flags[] = {
    {"library", 'l', "ROUTINE", 0, "The routine's shared library, or mxm or jacobi", 1},
    {"options", 'o', "LIST", 0, "Suboptions for the routine, such as k=640,g=0", 0},
    {"folder", 'f', "DIR", 0, "Where to make models-NNN (default: here)", 0},
    {0, 0, 0, 0, "Sizes:", 2},
    {"lower", 'L', "D", 0, "The smallest size (1)", 0},
    {"upper", 'U', "D", 0, "The largest size, and the largest total to be shared out (100)", 0},
    {"method", 'm', "0|1", 0, "0: evenly spaced sizes (default); 1: a growing step", 0},
    {"sizes", 's', "COUNT", 0, "Method 0: the number of sizes (3)", 0},
    {"step", 'c', "D", 0, "Method 1: the first step (1)", 0},
    {"threshold", 'g', "SECONDS", 0, "Method 1: double the step when time / step exceeds this (1)", 0},
    {"exact-sizes", EXACT_SIZES, 0, 0, "Measure just these sizes, with no time limit unless one is given", 0},
    {"refine", REFINE, "COUNT", 0, "The most sizes to add where a curve bends (16)", 0},
    {0, 0, 0, 0, "Precision:", 3},
    {"min-reps", 'r', "COUNT", 0, "The fewest repetitions of a size on each rank (3)", 0},
    {"max-reps", 'R', "COUNT", 0, "The most repetitions (30)", 0},
    {"point-time", 'T', "SECONDS", 0, "Stop repeating a size after this long (1/40 of the time limit)", 0},
    {"confidence", 'i', "LEVEL", 0, "The confidence level (0.95)", 0},
    {"error", 'e', "PART", 0, "The relative error to reach (0.025)", 0},
    {0, 0, 0, 0, "Limits:", 4},
    {"time-limit", TIME_LIMIT, "SECONDS", 0, "For the whole run (60); 0 for none", 0},
    {"zero-speed", 'z', "SPEED", 0, "Give up at a size slower than this, in flop/s or else units/s", 0},
    {"kill-time", 'Z', "SECONDS", 0, "Give up at a size whose execute takes longer than this", 0},
    {0, 0, 0, 0, "Other:", -1},
    {"resume", RESUME, 0, 0, "Go on with the run that was interrupted in the folder", 0},
    {"json", JSON, 0, 0, "Print one JSON object instead of the table", 0},
    {"debug", 'd', "IGNORED", OPTION_ARG_OPTIONAL, "Print rank 0's process id and wait for Enter", 0},
    {0},
};

static bool parse_sizes(int key, const char *text, struct argp_state *state, evener_size_request *request)
{
    switch (key) {
    case 'm':
        request->growing = program_integer(state, "-m, which is the method and not a machinefile,", text, 0, 1);
        return true;
    case 's':
        request->count = program_integer(state, "-s", text, 0, EVENER_MOST_ASKED / 2);
        return true;
    case 'c':
        request->step = program_integer(state, "-c", text, 1, MOST_UNITS);
        return true;
    case 'g':
        request->threshold = program_real(state, "-g", text);
        return true;
    case EXACT_SIZES:
        request->exact = true;
        return true;
    case REFINE:
        request->refinements = program_integer(state, "--refine", text, 0, EVENER_MOST_REFINEMENTS);
        return true;
    default:
        return false;
    }
}

static bool parse_precision(int key, const char *text, struct argp_state *state, builder_method *method)
{
    evener_precision *precision = &method->precision;

    switch (key) {
    case 'r':
        precision->fewest = program_integer(state, "-r", text, 1, MOST_REPETITIONS);
        return true;
    case 'R':
        precision->most = program_integer(state, "-R", text, 1, MOST_REPETITIONS);
        return true;
    case 'T':
        precision->seconds = program_real(state, "-T", text);
        return true;
    case 'i':
        precision->confidence = program_real(state, "-i", text);
        if (precision->confidence < 0.5 || precision->confidence > 0.999999)
            argp_error(state, "-i is '%s'; it must be a level from 0.5 to 0.999999", text);
        return true;
    case 'e':
        precision->error = program_real(state, "-e", text);
        return true;
    case 'z':
        method->slowest = program_real(state, "-z", text);
        return true;
    case 'Z':
        method->longest = program_real(state, "-Z", text);
        return true;
    case TIME_LIMIT:
        method->time_limit = program_real(state, "--time-limit", text);
        return true;
    default:
        return false;
    }
}

/* Fills in the defaults that depend on other flags. */
static void complete(struct argp_state *state, builder_settings *settings)
{
    builder_method *method = &settings->method;
    evener_precision *precision = &method->precision, usual = EVENER_DEFAULT_PRECISION;

    if (!settings->library)
        argp_error(state, "name the routine with -l, such as -l mxm");
    if (!*settings->folder)
        argp_error(state, "-f is empty; it must name a folder");
    if (method->request.least > method->request.most)
        argp_error(state, "-L is %" PRId64 ", above -U, which is %" PRId64, method->request.least,
                   method->request.most);
    if (!precision->most)
        precision->most = evener_max(usual.most, precision->fewest);
    if (!precision->fewest)
        precision->fewest = evener_min(usual.fewest, precision->most);
    if (precision->fewest > precision->most)
        argp_error(state, "-r is %" PRId64 ", above -R, which is %" PRId64, precision->fewest, precision->most);

    if (method->time_limit < 0)
        method->time_limit = method->request.exact ? 0 : DEFAULT_TIME_LIMIT;
    if (precision->seconds < 0)
        precision->seconds = method->time_limit > 0 ? method->time_limit / 40 : usual.seconds;
    if (method->time_limit == 0)
        method->time_limit = INFINITY;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    builder_settings *settings = state->input;
    builder_method *method = &settings->method;
    evener_error error;

    switch (key) {
    case 'l':
        settings->library = text;
        return 0;
    case 'o':
        program_require(state, evener_options_parse(text, &settings->options, &error), &error);
        return 0;
    case 'f':
        settings->folder = text;
        return 0;
    case 'L':
        method->request.least = program_integer(state, "-L", text, 1, MOST_UNITS);
        return 0;
    case 'U':
        method->request.most = program_integer(state, "-U", text, 1, MOST_UNITS);
        return 0;
    case RESUME:
        method->resume = true;
        return 0;
    case JSON:
        method->json = true;
        return 0;
    case 'd':
        method->debug = true;
        /* FuPerMod's -d demands a value, so its users type -d 1. */
        if (!text && state->next < state->argc && isdigit((unsigned char)*state->argv[state->next]))
            state->next++;
        return 0;
    case ARGP_KEY_END:
        complete(state, settings);
        return 0;
    default:
        if (!parse_sizes(key, text, state, &method->request) && !parse_precision(key, text, state, method))
            return ARGP_ERR_UNKNOWN;
        settings->sets_method = true;
        return 0;
    }
}

void settings_parse(int argc, char **argv, builder_settings *settings)
{
    static const struct argp argp = {
        .options = flags,
        .parser = parse,
        .doc = "Measure a routine on every rank's device, and write a performance model for each class of device.\v"
               "Run it under mpirun, with the ranks that the real job will have. Ranks may differ in -l, -o, -L and "
               "-U; the other flags are rank 0's.",
    };

    *settings = (builder_settings){
        .folder = ".",
        .method = {.request = {.least = 1, .most = 100, .count = 3, .step = 1, .threshold = 1, .refinements = 16},
                   .precision = EVENER_DEFAULT_PRECISION,
                   .time_limit = -1},
    };
    settings->method.precision.fewest = settings->method.precision.most = 0;
    settings->method.precision.seconds = -1;
    mpi_program_parse("builder", &argp, argc, argv, settings);
}

method_flags settings_flags(const builder_method *method)
{
    const evener_size_request *request = &method->request;
    const evener_precision *precision = &method->precision;
    method_flags result;
    char sizes[64];

    if (request->growing)
        snprintf(sizes, sizeof sizes, "-m1 -c%" PRId64 " -g%g", request->step, request->threshold);
    else
        snprintf(sizes, sizeof sizes, "-s%" PRId64, request->count);
    snprintf(result.text, sizeof result.text, "%s%s -r%" PRId64 " -R%" PRId64 " -i%g -e%g -z%g -Z%g", sizes,
             request->exact ? " --exact-sizes" : "", precision->fewest, precision->most, precision->confidence,
             precision->error, method->slowest, method->longest);
    return result;
}

void settings_share(const evener_job *job, builder_settings *settings)
{
    builder_method mine = settings->method, *method = &settings->method;

    MPI_Bcast(method, sizeof *method, MPI_BYTE, 0, job->all);
    method->request.least = mine.request.least;
    method->request.most = mine.request.most;

    bool differs = strcmp(settings_flags(&mine).text, settings_flags(method).text) != 0 ||
                   mine.time_limit != method->time_limit || mine.precision.seconds != method->precision.seconds ||
                   mine.request.refinements != method->request.refinements;
    int first = (settings->sets_method && differs) || (mine.resume && !method->resume) ? job->rank : job->size;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, job->all);
    if (first == job->rank)
        program_say("warning: rank %d was given other flags than rank 0; apart from -l, -o, -L and -U, rank 0's count",
                    first);
}
