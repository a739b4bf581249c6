#include "partitioner/partitioner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "base/table.h"
#include "common/program.h"
#include "model/curve.h"

enum { FIT = 256, LIKE, NODES, LAYOUT, BANDWIDTH, SHARES, COMPARE, JSON };
enum { MOST_COPIES = 10000 };

static const struct argp_option options[] = {
    {"units", 'D', "UNITS", 0, "The units of work to share; for a matrix N x N, and then not needed", 0},
    {"options", 'o', "SUBOPTIONS", 0, "N=BLOCKS or n=ELEMENTS, the side of a matrix to lay out in rectangles", 0},
    {"library", 'l', "FILE", 0, "The routine library, which predicts times (default: mxm or jacobi, as measured)", 0},
    {"folder", 'f', "DIR", 0, "A builder run, or a folder whose latest run to use (default: here)", 0},
    {"machinefile", 'm', "FILE", 0, "Use only the hosts that FILE lists", 0},
    {"like", LIKE, "HOST", 0,
     "Give listed hosts that were not measured the ranks of HOST; any if all measured hosts are alike; or NEW=HOST,...",
     0},
    {"nodes", NODES, "COUNT:PATH[:HOST]", 0,
     "What if there were COUNT hosts like those of the run, or the model file, PATH; may be repeated", 0},
    {"bandwidth", BANDWIDTH, "GB/S", 0, "Every node's link, in gigabytes a second (default: as measured)", 0},
    {"layout", LAYOUT, "NAME", 0, "The nodes' layout: columns, corner or nrrp (default: the fastest)", 0},
    {"algorithm", 'a', "NAME", 0,
     "optimal (default), even, constant, constant:SIZE (speeds at that size), geometric, multiroot or manual", 0},
    {"shares", SHARES, "LIST", 0, "The shares for manual, with commas between them", 0},
    {"fit", FIT, "NAME", 0, "The curve through a model's points: linear (default), akima or constant", 0},
    {"partition", 'p', "FILE", 0, "Where to write the distribution (default for a run: " EVENER_DISTRIBUTION_FILE ")",
     0},
    {"compare", COMPARE, NULL, 0, "Also show every algorithm's and layout's predicted time, and each device's alone",
     0},
    {"json", JSON, NULL, 0, "Print one JSON object instead of the table", 0},
    {0}};

static void parse_shares(struct argp_state *state, char *list, arguments *given)
{
    free(given->shares);
    given->share_count = 0;
    if (!(given->shares = calloc(strlen(list) + 1, sizeof *given->shares)))
        argp_failure(state, EXIT_FAILURE, ENOMEM, "--shares");
    while (list && given->shares)
        given->shares[given->share_count++] =
            program_integer(state, "a share", strsep(&list, ","), 0, EVENER_TABLE_LARGEST);
}

static void parse_nodes(struct argp_state *state, char *text, arguments *given)
{
    char *path = strchr(text, ':');

    if (!given->groups && !(given->groups = calloc((size_t)state->argc, sizeof *given->groups))) {
        argp_failure(state, EXIT_FAILURE, ENOMEM, "--nodes");
    } else if (!path || !path[1]) {
        argp_error(state, "--nodes is '%s'; it must be COUNT:PATH or COUNT:PATH:HOST", text);
    } else {
        *path++ = '\0';
        char *host = access(path, F_OK) == 0 ? NULL : strrchr(path, ':');
        if (host)
            *host++ = '\0';
        given->groups[given->group_count++] =
            (imagined){(size_t)program_integer(state, "the count of --nodes", text, 1, MOST_COPIES), path, host};
    }
}

static void finish(struct argp_state *state, arguments *given)
{
    if (!given->algorithm)
        given->algorithm = given->shares ? "manual" : "optimal";
    if ((strcasecmp(given->algorithm, "manual") == 0) != (given->shares != NULL))
        argp_error(state, "-a manual and --shares LIST go together");
    if (given->group_count && (given->file_count || given->folder || given->machinefile))
        argp_error(state, "--nodes names all the devices, and does not go with -f, -m or model files");
    if (given->like && !given->machinefile)
        argp_error(state, "--like needs -m, which lists the hosts to run on");
    if (given->file_count && (given->folder || given->machinefile))
        argp_error(state, "-f and -m choose from a builder run, and do not go with model files such as %s",
                   given->files[0]);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;
    evener_error error;

    switch (key) {
    case 'D':
        given->units = program_integer(state, "-D", text, 1, EVENER_TABLE_LARGEST);
        break;
    case 'o':
        program_require(state, evener_options_parse(text, &given->options, &error), &error);
        break;
    case 'l':
        given->library = text;
        break;
    case 'f':
        given->folder = text;
        break;
    case 'm':
        given->machinefile = text;
        break;
    case NODES:
        parse_nodes(state, text, given);
        break;
    case LAYOUT:
        program_require(state, evener_scheme_find(text, &given->scheme, &error), &error);
        break;
    case BANDWIDTH:
        given->bandwidth = 1e9 * program_real(state, "--bandwidth", text);
        if (given->bandwidth < 1 || given->bandwidth > 1e15)
            argp_error(state, "--bandwidth is '%s'; it must be in GB/s, such as 1.25 for 10 Gbit/s", text);
        break;
    case LIKE:
        given->like = text;
        break;
    case 'a':
        program_require(state, evener_algorithm_check(given->algorithm = text, &error), &error);
        break;
    case 'p':
        given->output = text;
        break;
    case SHARES:
        parse_shares(state, text, given);
        break;
    case FIT:
        program_require(state, evener_fit_parse(text, &given->fit, &error), &error);
        break;
    case COMPARE:
        given->compare = true;
        break;
    case JSON:
        given->json = true;
        break;
    case ARGP_KEY_ARGS:
        given->files = state->argv + state->next;
        given->file_count = (size_t)(state->argc - state->next);
        break;
    case ARGP_KEY_END:
        finish(state, given);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

arguments parse_arguments(int argc, char **argv)
{
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "\nMODEL...",
        .doc =
            "Shares work between devices so that the longest predicted time is least.\v"
            "The devices are the ranks of the latest builder run, for which it writes the distribution, rankfile and "
            "appfile_ROUTINE. With model files, or directories of them, each file is a device, and nothing is written "
            "without -p; with --layout or --bandwidth each is a node too."};
    arguments given = {0};

    program_parse("partitioner", &argp, 0, argc, argv, &given);
    return given;
}
