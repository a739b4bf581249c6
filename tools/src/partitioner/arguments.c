#include "partitioner/partitioner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/table.h"
#include "common/program.h"
#include "model/curve.h"

enum { FIT = 256, NODES, LAYOUT, BANDWIDTH, SHARES };
enum { MOST_COPIES = 10000 };

static void parse_shares(struct argp_state *state, char *list, arguments *given)
{
    free(given->shares);
    given->share_count = 0;
    if (!(given->shares = calloc(strlen(list) + 1, sizeof *given->shares)))
        argp_failure(state, EXIT_FAILURE, ENOMEM, "--shares");
    while (list && given->shares)
        given->shares[given->share_count++] = program_integer("a share", strsep(&list, ","), 0, EVENER_TABLE_LARGEST);
}

static void parse_nodes(struct argp_state *state, char *text, arguments *given)
{
    char *path = strchr(text, ':');

    if (!given->groups && !(given->groups = calloc((size_t)state->argc, sizeof *given->groups))) {
        argp_failure(state, EXIT_FAILURE, ENOMEM, "--nodes");
    } else if (!path || !path[1]) {
        program_usage("--nodes is '%s'; it must be COUNT:PATH or COUNT:PATH:HOST", text);
    } else {
        *path++ = '\0';
        char *host = access(path, F_OK) == 0 ? NULL : strrchr(path, ':');
        if (host)
            *host++ = '\0';
        given->groups[given->group_count++] =
            (imagined){(size_t)program_integer("the count of --nodes", text, 1, MOST_COPIES), path, host};
    }
}

static void finish(arguments *given)
{
    if (!given->algorithm)
        given->algorithm = given->shares ? "manual" : "optimal";
    if ((strcasecmp(given->algorithm, "manual") == 0) != (given->shares != NULL))
        program_usage("-a manual and --shares LIST go together");
    if (given->group_count && (given->file_count || given->folder || given->machinefile))
        program_usage("--nodes names all the devices, and does not go with -f, -m or model files");
    if (given->like && !given->machinefile)
        program_usage("--like needs -m, which lists the hosts to run on");
    if (given->file_count && (given->folder || given->machinefile))
        program_usage("-f and -m choose from a builder run, and do not go with model files such as %s",
                      given->files[0]);
}

static void take(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;
    evener_error error;

    if (key == NODES)
        parse_nodes(state, text, given);
    else if (key == SHARES)
        parse_shares(state, text, given);
    else if (key == LAYOUT)
        program_require(evener_scheme_find(text, &given->scheme, &error), &error);
    else if (key == FIT)
        program_require(evener_fit_parse(text, &given->fit, &error), &error);
    else if (key == 'a')
        program_require(evener_algorithm_check(text, &error), &error);
    else if (key == BANDWIDTH && ((given->bandwidth *= 1e9) < 1 || given->bandwidth > 1e15))
        program_usage("--bandwidth is '%s'; it must be in GB/s, such as 1.25 for 10 Gbit/s", text);
}

arguments parse_arguments(int argc, char **argv)
{
    arguments given = {0};
    const program_option options[] = {
        {"units", 'D', "UNITS", "The units of work to share; for a matrix N x N, and then not needed",
         .integer = &given.units, 1, EVENER_TABLE_LARGEST},
        {"options", 'o', "SUBOPTIONS", "N=BLOCKS or n=ELEMENTS, the side of a matrix to lay out in rectangles",
         .suboptions = &given.options},
        {"library", 'l', "FILE", "The routine library, which predicts times (default: mxm or jacobi, as measured)",
         .text = &given.library},
        {"folder", 'f', "DIR", "A builder run, or a folder whose latest run to use (default: here)",
         .text = &given.folder},
        {"machinefile", 'm', "FILE", "Use only the hosts that FILE lists", .text = &given.machinefile},
        {"like", 0, "HOST",
         "Give listed hosts that were not measured the ranks of HOST; any if all measured hosts are alike; or "
         "NEW=HOST,...",
         .text = &given.like},
        {"nodes", NODES, "COUNT:PATH[:HOST]",
         .doc = "What if there were COUNT hosts like those of the run, or the model file, PATH; may be repeated"},
        {"bandwidth", BANDWIDTH, "GB/S", "Every node's link, in gigabytes a second (default: as measured)",
         .real = &given.bandwidth},
        {"layout", LAYOUT, "NAME", .doc = "The nodes' layout: columns, corner or nrrp (default: the fastest)"},
        {"algorithm", 'a', "NAME",
         "optimal (default), even, constant, constant:SIZE (speeds at that size), geometric, multiroot or manual",
         .text = &given.algorithm},
        {"shares", SHARES, "LIST", .doc = "The shares for manual, with commas between them"},
        {"fit", FIT, "NAME", .doc = "The curve through a model's points: linear (default), akima or constant"},
        {"partition", 'p', "FILE", "Where to write the distribution (default for a run: " EVENER_DISTRIBUTION_FILE ")",
         .text = &given.output},
        {"compare", 0, NULL, "Also show every algorithm's and layout's predicted time, and each device's alone",
         .is_given = &given.compare},
        {"json", 0, NULL, "Print one JSON object instead of the table", .is_given = &given.json},
        {0}};
    const program_command command = {
        "partitioner",
        options,
        "Shares work between devices so that the longest predicted time is least.\v"
        "The devices are the ranks of the latest builder run, for which it writes the distribution, rankfile and "
        "appfile_ROUTINE. With model files, or directories of them, each file is a device, and nothing is written "
        "without -p; with --layout or --bandwidth each is a node too.",
        "\nMODEL...",
        .take = take,
        &given};

    given.files = program_parse(&command, argc, argv);
    given.file_count = (size_t)(argv + argc - given.files);
    finish(&given);
    return given;
}
