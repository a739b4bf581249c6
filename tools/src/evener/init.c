/* evener init: the files that start the builder. */
#include "common/program.h"
#include "evener/commands.h"
#include "evener/setup.h"

typedef struct {
    choices chosen;
    const char *library, *folder, *conf;
    int64_t largest;
} arguments;

static bool chooses_ranks(const choices *chosen)
{
    return chosen->machinefile || chosen->gpus.kind || chosen->cores.kind || chosen->threads;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &given->chosen;
    else if (key == 'l')
        given->library = text;
    else if (key == 'f')
        given->folder = text;
    else if (key == 'c')
        given->conf = text;
    else if (key == ARGP_KEY_END && given->conf && chooses_ranks(&given->chosen))
        argp_error(state, "--conf gives the ranks, so it does not go with -m, --gpus, --cores or --threads");
    else if (key == 'U')
        given->largest = program_integer(state, "-U", text, 1, INT64_MAX);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int init_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"library", 'l', "FILE", 0, "The routine to measure: a shared library, mxm or jacobi (default: mxm)", 0},
        {"upper", 'U', "D", 0, "The largest size to measure (default for mxm: as many blocks as memory holds)", 0},
        {"folder", 'f', "DIR", 0, "Where to write (default: here)", 0},
        {"conf", 'c', "FILE", 0, "Take the ranks, their cores and their suboptions from FuPerMod's conf_file", 0},
        {0}};
    static const struct argp argp = {.options = options,
                                     .parser = parse,
                                     .children = choices_parser,
                                     .doc = "Writes rankfile, machinefile and appfile_fpm for the ranks that `evener "
                                            "devices' shows. A file that you wrote or edited is kept."};
    arguments given = {.library = "mxm", .folder = "."};
    job_hosts hosts = {0};
    evener_conf conf = {0};
    setup job = {0};
    bool own_rankfile;
    evener_error error;

    program_parse("evener init", &argp, 0, argc, argv, &given);

    evener_status status = given.conf ? evener_conf_read(given.conf, &conf, &error)
                                      : job_hosts_open(&given.chosen, given.folder, &hosts, &error);
    if (!status)
        status = given.conf ? setup_from_conf(&conf, &given.chosen, given.library, given.largest, &job, &error)
                            : setup_make(&hosts, &given.chosen, given.library, given.largest, &job, &error);
    if (!status && !(status = setup_write(&job, given.folder, &own_rankfile, &error)))
        program_say("%zu rank%s; next, in %s: evener launch%s -app appfile_fpm", job.count, job.count == 1 ? "" : "s",
                    given.folder, job.ranks[0].core_list ? " -rf rankfile" : "");
    setup_free(&job);
    evener_conf_free(&conf);
    job_hosts_close(&hosts);
    choices_free(&given.chosen);
    return program_finish(status, &error);
}
