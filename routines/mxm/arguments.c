#include "mxm_col.h"

#include <string.h>

#include "base/options.h"
#include "common/mpi_program.h"
#include "common/program.h"
#include "suboptions.h"

enum { STATIC = 256, REPEAT, SEED, NORMAL, NO_CHECK, SPOIL, TRACE, JSON, REPORT };

static const struct argp_option flags[] = {
    {0, 0, 0, 0, "This rank (what is left out comes from the distribution):", 1},
    {"block", 'k', "SIDE", 0, "a block's side", 0},
    {"gpu", 'g', "NUMBER", 0, "use this GPU, counted within CUDA_VISIBLE_DEVICES", 0},
    {"options", 'o', "LIST", 0, "suboptions, as for builder: threads, type, backend, mem, throttle, arithmetic", 0},
    {"machinefile", 'm', "FILE", 0, "refuse to run on a host that FILE does not list", 0},
    {"distribution", 'p', "FILE", 0, "what partitioner wrote (default " EVENER_DISTRIBUTION_FILE ")", 0},
    {0, 0, 0, 0, "The whole job, if any rank has them:", 2},
    {"static", STATIC, 0, 0, "keep to the planned shares, for results that repeat bit for bit", 0},
    {"repeat", REPEAT, "COUNT", 0, "multiply COUNT times and report the median", 0},
    {"seed", SEED, "NUMBER", 0, "choose other random matrices", 0},
    {"normal", NORMAL, 0, 0, "draw the entries of A and B from a normal distribution, not a uniform one", 0},
    {"no-check", NO_CHECK, 0, 0, "do not check the result", 0},
    {"spoil", SPOIL, "nan|entry|tile", 0, "damage C before the check, to see it fail", 0},
    {"trace", TRACE, "FILE", 0, "write the last run's copies and products for Perfetto or evener plot", 0},
    {"json", JSON, 0, 0, "print one JSON object instead of the table", 0},
    {"report", REPORT, "FILE", OPTION_HIDDEN, "on rank 0, also write that object to FILE, for evener run", 0},
    {0}};

static void add_option(struct argp_state *state, const char *prefix, const char *text)
{
    evener_facts *options = &((arguments *)state->input)->options;
    evener_facts joined = {0};
    evener_error error;
    evener_status status = evener_facts_set(&joined, &error, "text", "%s%s", prefix, text);

    if (!status)
        status = evener_options_parse(joined.items[0].value, options, &error);
    evener_facts_free(&joined);
    program_require(state, status ? status : evener_options_check(options, mxm_suboptions, &error), &error);
}

static int64_t spoil_named(struct argp_state *state, const char *name)
{
    static const char *const names[] = {[SPOIL_NAN] = "nan", [SPOIL_ENTRY] = "entry", [SPOIL_TILE] = "tile"};

    for (int i = SPOIL_NAN; i <= SPOIL_TILE; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    argp_error(state, "--spoil is '%s'; it must be nan, entry or tile", name);
    return 0;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *a = state->input;

    switch (key) {
    case 'k':
        add_option(state, "k=", text);
        return 0;
    case 'g':
        add_option(state, "g=", text);
        return 0;
    case 'o':
        add_option(state, "", text);
        return 0;
    case 'm':
        a->machinefile = text;
        return 0;
    case 'p':
        a->distribution = text;
        return 0;
    case STATIC:
        a->settings.fixed = true;
        return 0;
    case REPEAT:
        a->settings.repeats = program_integer(state, "--repeat", text, 1, MOST_REPEATS);
        return 0;
    case SEED:
        a->settings.seed = program_integer(state, "--seed", text, 0, INT64_MAX);
        return 0;
    case NORMAL:
        a->settings.normal = true;
        return 0;
    case NO_CHECK:
        a->settings.unchecked = true;
        return 0;
    case SPOIL:
        a->settings.spoil = spoil_named(state, text);
        return 0;
    case TRACE:
        a->trace = text;
        a->settings.tracing = true;
        return 0;
    case JSON:
        a->settings.json = true;
        return 0;
    case REPORT:
        a->report = text;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

void arguments_parse(int argc, char **argv, arguments *parsed)
{
    static const struct argp argp = {flags, parse,
                                     .doc = "Multiplies two random matrices as partitioner shared them out, and checks "
                                            "the result. Start it with mpirun -rf rankfile -app appfile_mxm."};

    *parsed = (arguments){.distribution = EVENER_DISTRIBUTION_FILE, .settings.repeats = 1};
    mpi_program_parse("mxm_col", &argp, argc, argv, parsed);
}

void arguments_agree(multiplication *m)
{
    MPI_Allreduce(MPI_IN_PLACE, &m->arguments.settings, sizeof(settings) / sizeof(int64_t), MPI_INT64_T, MPI_MAX,
                  m->job.all);
}
