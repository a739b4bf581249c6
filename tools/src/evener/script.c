/* evener script: a job script that asks for what a plan needs, or the file of srun --multi-prog. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/plugin.h"
#include "common/program.h"
#include "evener/commands.h"
#include "evener/needs.h"
#include "launcher/dialects.h"

typedef struct {
    int64_t n, repeat;
    const char *folder, *appfile, *rankfile;
    evener_site site;
    char **passed_on;
} arguments;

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
    arguments given = {.repeat = 1, .folder = ".", .appfile = "appfile_mxm"};
    evener_site *site = &given.site;
    bool slurm = false, sge = false, multi_prog = false;
    const program_option options[] = {
        {"slurm", 0, NULL, "A script for sbatch", .is_given = &slurm},
        {"sge", 0, NULL, "A script for Grid Engine's qsub", .is_given = &sge},
        {"multi-prog", 0, NULL, "The file of srun --multi-prog", .is_given = &multi_prog},
        {.doc = "The plan:", .group = 1},
        {"size", 'n', "N", "The side of the matrices, in elements", .integer = &given.n, 1, INT_MAX},
        {"folder", 'f', "DIR", "A builder run, or a folder whose latest run to use (default: here)",
         .text = &given.folder},
        {"repeat", 0, "R", "Multiply R times", .integer = &given.repeat, 1, MOST_REPEATS},
        {.doc = "The site:", .group = 2},
        {"account", 'A', "NAME", "The account to charge", .text = &site->account},
        {"queue", 'q', "NAME", "The queue or partition", .text = &site->queue},
        {"partition", .flags = OPTION_ALIAS},
        {"pe", 0, "NAME", "Grid Engine's parallel environment", .text = &site->parallel_environment},
        {"gpu-resource", 0, "NAME",
         "What the count of GPUs follows: for Slurm gpus-per-node (default), gpus-per-node=TYPE or gres=gpu; for Grid "
         "Engine a resource (default: gpu)",
         .text = &site->gpu_resource},
        {"memory-resource", 0, "NAME", "Grid Engine's resource for a slot's memory (default: mem_free)",
         .text = &site->memory_resource},
        {"directive", 0, "OPTION", "A further option of sbatch or qsub, which overrides ours; repeatable",
         .texts = &site->directives},
        {"preamble", 0, "LINE", "A line of shell to run first, such as 'module load cuda'; repeatable",
         .texts = &site->preamble},
        {.doc = "For --multi-prog:", .group = 3},
        {"app", 0, "FILE", "The appfile (default: appfile_mxm)", .text = &given.appfile},
        {"rankfile", 0, "FILE", "Bind the ranks as this file says; its cores are those of one allocation",
         .text = &given.rankfile},
        {0}};
    const program_command command = {
        "evener script", options,
        "Prints a job script that multiplies on hosts like those that a builder run measured. It asks for the "
        "hosts, cores, GPUs, memory and time that the plan needs, and partitions again inside the job."
        "\vOptions after -- go to the job's `evener run', or with --multi-prog to every program:\n"
        "  evener script --slurm -n 64000 -A physics --preamble 'module load cuda' >job",
        .arguments = "[-- OPTION...]"};
    char *text = NULL;
    evener_error error;

    given.passed_on = program_parse(&command, argc, argv);
    if (*given.passed_on && **given.passed_on != '-')
        program_usage("'%s' is no option of evener run", *given.passed_on);
    if (slurm + sge + multi_prog != 1)
        program_usage(slurm || sge ? "choose one of --slurm, --sge and --multi-prog"
                                   : "choose --slurm, --sge or --multi-prog");
    if (!multi_prog && !given.n)
        program_usage("give the side of the matrices, such as -n 8192");
    site->scheduler = slurm ? EVENER_SLURM : EVENER_GRID_ENGINE;
    if (site->gpu_resource)
        site->gpu_resource += strspn(site->gpu_resource, "-");

    evener_status status = (multi_prog ? make_multi_prog : make_script)(&given, &text, &error);
    if (!status)
        fputs(text, stdout);
    free(text);
    evener_words_free(&given.site.directives);
    evener_words_free(&given.site.preamble);
    return program_finish(status, &error);
}
