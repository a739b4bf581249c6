/* evener script: a job script that asks for what a plan needs, or the file of srun --multi-prog. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/plugin.h"
#include "common/program.h"
#include "evener/commands.h"
#include "evener/needs.h"
#include "launcher/dialects.h"

enum { SLURM = 256, SGE, MULTI_PROG, REPEAT, PE, GPU_RESOURCE, MEMORY_RESOURCE, DIRECTIVE, PREAMBLE, APP, RANKFILE };

static const struct argp_option options[] = {
    {"slurm", SLURM, NULL, 0, "A script for sbatch", 0},
    {"sge", SGE, NULL, 0, "A script for Grid Engine's qsub", 0},
    {"multi-prog", MULTI_PROG, NULL, 0, "The file of srun --multi-prog", 0},
    {NULL, 0, NULL, 0, "The plan:", 1},
    {"size", 'n', "N", 0, "The side of the matrices, in elements", 0},
    {"folder", 'f', "DIR", 0, "A builder run, or a folder whose latest run to use (default: here)", 0},
    {"repeat", REPEAT, "R", 0, "Multiply R times", 0},
    {NULL, 0, NULL, 0, "The site:", 2},
    {"account", 'A', "NAME", 0, "The account to charge", 0},
    {"queue", 'q', "NAME", 0, "The queue or partition", 0},
    {"partition", 0, NULL, OPTION_ALIAS, NULL, 0},
    {"pe", PE, "NAME", 0, "Grid Engine's parallel environment", 0},
    {"gpu-resource", GPU_RESOURCE, "NAME", 0,
     "What the count of GPUs follows: for Slurm gpus-per-node (default), gpus-per-node=TYPE or gres=gpu; for Grid "
     "Engine a resource (default: gpu)",
     0},
    {"memory-resource", MEMORY_RESOURCE, "NAME", 0, "Grid Engine's resource for a slot's memory (default: mem_free)",
     0},
    {"directive", DIRECTIVE, "OPTION", 0, "A further option of sbatch or qsub, which overrides ours; repeatable", 0},
    {"preamble", PREAMBLE, "LINE", 0, "A line of shell to run first, such as 'module load cuda'; repeatable", 0},
    {NULL, 0, NULL, 0, "For --multi-prog:", 3},
    {"app", APP, "FILE", 0, "The appfile (default: appfile_mxm)", 0},
    {"rankfile", RANKFILE, "FILE", 0, "Bind the ranks as this file says; its cores are those of one allocation", 0},
    {0}};

typedef struct {
    int form;
    int64_t n, repeat;
    const char *folder, *appfile, *rankfile;
    evener_site site;
    char **passed_on;
} arguments;

static bool parse_site(int key, char *text, evener_site *site)
{
    if (key == 'A')
        site->account = text;
    else if (key == 'q')
        site->queue = text;
    else if (key == PE)
        site->parallel_environment = text;
    else if (key == GPU_RESOURCE)
        site->gpu_resource = text + strspn(text, "-");
    else if (key == MEMORY_RESOURCE)
        site->memory_resource = text;
    else if (key == DIRECTIVE || key == PREAMBLE)
        evener_words_add(key == DIRECTIVE ? &site->directives : &site->preamble, "%s", text);
    else
        return false;
    return true;
}

static void finish_parsing(struct argp_state *state, arguments *given)
{
    if (!given->form)
        argp_error(state, "choose --slurm, --sge or --multi-prog");
    if (given->form != MULTI_PROG && !given->n)
        argp_error(state, "give the side of the matrices, such as -n 8192");
    if (given->site.directives.incomplete || given->site.preamble.incomplete)
        argp_failure(state, EXIT_FAILURE, ENOMEM, NULL);
    given->site.scheduler = given->form == SLURM ? EVENER_SLURM : EVENER_GRID_ENGINE;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;

    switch (key) {
    case SLURM:
    case SGE:
    case MULTI_PROG:
        if (given->form && given->form != key)
            argp_error(state, "choose one of --slurm, --sge and --multi-prog");
        given->form = key;
        break;
    case 'n':
        given->n = program_integer(state, "-n", text, 1, INT_MAX);
        break;
    case 'f':
        given->folder = text;
        break;
    case REPEAT:
        given->repeat = program_integer(state, "--repeat", text, 1, MOST_REPEATS);
        break;
    case APP:
        given->appfile = text;
        break;
    case RANKFILE:
        given->rankfile = text;
        break;
    case ARGP_KEY_ARGS:
        given->passed_on = state->argv + state->next;
        if (given->passed_on[0][0] != '-')
            argp_error(state, "'%s' is no option of evener run", given->passed_on[0]);
        break;
    case ARGP_KEY_END:
        finish_parsing(state, given);
        break;
    default:
        return parse_site(key, text, &given->site) ? 0 : ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static evener_status make_script(const arguments *given, char **text, evener_error *error)
{
    char program[PATH_MAX];
    plan_needs plan;
    evener_words command = {0};
    evener_status status = needs_find(given->folder, given->n, given->repeat, &plan, error);

    if (status || (status = evener_program_path("tools", "evener", program, error)))
        return status;
    evener_words_extend(&command, (char *[]){program, "run", NULL});
    evener_words_add(&command, "--size=%" PRId64, given->n);
    evener_words_add(&command, "--models=%s", plan.models);
    evener_words_add(&command, plan.needs.gpus ? "--backend=%s" : "--gpus=%s", plan.needs.gpus ? plan.backend : "none");
    if (given->repeat > 1)
        evener_words_add(&command, "--repeat=%" PRId64, given->repeat);
    evener_words_extend(&command, given->passed_on);
    status = command.incomplete ? evener_no_memory(error)
                                : evener_job_script(&given->site, &plan.needs, &command, text, error);
    if (!status && plan.unequal)
        program_say("warning: the plan's hosts differ, and the script asks for the most that any needs on each");
    evener_words_free(&command);
    return status;
}

static evener_status make_multi_prog(const arguments *given, char **text, evener_error *error)
{
    launch_job job = {.arguments = given->passed_on};
    size_t count;
    evener_status status = launch_job_read(given->appfile, given->rankfile, &job, error);

    if (!status && !(status = dialect_multi_prog(&job, text, &count, error)))
        printf("# srun --ntasks=%zu --multi-prog FILE\n", count);
    launch_job_free(&job);
    return status;
}

int script_main(int argc, char **argv)
{
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "[-- OPTION...]",
        .doc = "Prints a job script that multiplies on hosts like those that a builder run measured. It asks for the "
               "hosts, cores, GPUs, memory and time that the plan needs, and partitions again inside the job."
               "\vOptions after -- go to the job's `evener run', or with --multi-prog to every program:\n"
               "  evener script --slurm -n 64000 -A physics --preamble 'module load cuda' >job"};
    arguments given = {.repeat = 1, .folder = ".", .appfile = "appfile_mxm"};
    char *text = NULL;
    evener_error error;

    program_parse("evener script", &argp, 0, argc, argv, &given);

    evener_status status = (given.form == MULTI_PROG ? make_multi_prog : make_script)(&given, &text, &error);
    if (!status)
        fputs(text, stdout);
    free(text);
    evener_words_free(&given.site.directives);
    evener_words_free(&given.site.preamble);
    return program_finish(status, &error);
}
