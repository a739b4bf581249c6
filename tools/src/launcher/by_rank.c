/* A job for Hydra or srun, which are told of each rank by itself. */
#include <stdlib.h>

#include "base/file.h"
#include "launch/script.h"
#include "launcher/dialects.h"

/* Hydra and srun have no rankfile, and spell Open MPI's options otherwise or not at all. */
static evener_status add_rank(const job_to_format *s, const evener_listed_rank *entry, evener_words *words,
                              evener_error *error)
{
    evener_words more = {0};
    char **option = entry->app->words.items, **end = option + entry->app->program;
    evener_status status = EVENER_OK;

    if (entry->core_list)
        evener_words_add(&more, "--slot=%s", entry->core_list);
    for (; option < end && !status; option += 2)
        if (evener_option_is(*option, "wdir", "wd"))
            evener_words_add(&more, "--folder=%s", option[1]);
        else if (evener_option_is(*option, "x") && strchr(option[1], '='))
            evener_words_add(&more, "--set=%s", option[1]);
        else if (!evener_option_is(*option, "x", "np", "n", "c", "host", "H"))
            status = evener_fail(error, EVENER_BAD_INPUT,
                                 "the appfile's %s is for Open MPI's mpirun; Hydra and srun get only -np, -host, -x "
                                 "and -wdir",
                                 *option);
    format_program(s, entry->app, &more, words);
    evener_words_free(&more);
    return status || !words->incomplete ? status : evener_no_memory(error);
}

/* Hydra fills the lines of a host file in order. */
static evener_status list_hosts(const job_to_format *s, bool counted, launch_command *command, int *file,
                                evener_error *error)
{
    evener_status status = format_file(command, file, error);

    for (size_t rank = 0; rank < s->rank_list.count && !status; rank++)
        if (dprintf(*file, "%s%s\n", s->rank_list.ranks[rank].host, counted ? ":1" : "") < 0)
            status = evener_file_error(error, "cannot list the hosts");
    return status;
}

evener_status format_hydra(const job_to_format *s, launch_command *command, evener_error *error)
{
    evener_words *words = &command->words;
    evener_status status = EVENER_OK;
    int file;

    if (s->rank_list.ranks[0].host && !(status = list_hosts(s, true, command, &file, error))) {
        evener_words_add(words, "-f");
        evener_words_add(words, "/proc/self/fd/%d", file);
    }
    evener_words_extend(words, s->job->options);
    for (size_t rank = 0; rank < s->rank_list.count && !status; rank++) {
        evener_words_extend(words, (char *[]){":", "-n", "1", NULL} + !rank);
        status = add_rank(s, &s->rank_list.ranks[rank], words, error);
    }
    return status;
}

evener_status format_multi_prog(const job_to_format *s, char **text, evener_error *error)
{
    evener_words *commands = calloc(s->rank_list.count, sizeof *commands);
    evener_status status = commands ? EVENER_OK : evener_no_memory(error);

    for (size_t rank = 0; rank < s->rank_list.count && !status; rank++)
        status = add_rank(s, &s->rank_list.ranks[rank], &commands[rank], error);
    if (!status)
        status = evener_multi_prog(commands, s->rank_list.count, text, error);
    for (size_t rank = 0; commands && rank < s->rank_list.count; rank++)
        evener_words_free(&commands[rank]);
    free(commands);
    return status;
}

/* The step shares all that the job has on each host, whatever shape of tasks the job was asked for with. srun would
 * read that shape from these variables. */
evener_status format_srun(const job_to_format *s, const char *protocol, launch_command *command, evener_error *error)
{
    static char *const shape[] = {GPUS_VARIABLE,          "SLURM_NNODES",
                                  "SLURM_JOB_NUM_NODES",  "SLURM_NTASKS_PER_NODE",
                                  "SLURM_NTASKS_PER_GPU", "SLURM_CPUS_PER_TASK",
                                  "SRUN_CPUS_PER_TASK",   "SLURM_GPUS_PER_TASK",
                                  "SLURM_GPU_BIND",       "SLURM_TRES_PER_TASK",
                                  "SLURM_TRES_BIND",      "SLURM_CPU_BIND",
                                  "SLURM_DISTRIBUTION",   NULL};
    evener_words *words = &command->words;
    char *text = NULL;
    int file;
    evener_status status = format_multi_prog(s, &text, error);

    evener_words_extend(&command->unset, shape);
    evener_words_add(words, "--mpi=%s", protocol);
    evener_words_add(words, "--ntasks=%zu", s->rank_list.count);
    evener_words_extend(words, (char *[]){"--overlap", "--overcommit", "--cpu-bind=none", "--kill-on-bad-exit=1",
                                          "--export=ALL", NULL});
    if (!status && s->rank_list.ranks[0].host && !(status = list_hosts(s, false, command, &file, error))) {
        evener_words_add(words, "--distribution=arbitrary");
        evener_words_add(words, "--nodelist=/proc/self/fd/%d", file);
    }
    evener_words_extend(words, s->job->options);
    if (!status && !(status = format_file(command, &file, error))) {
        evener_words_add(words, "--multi-prog");
        evener_words_add(words, "/proc/self/fd/%d", file);
        if (dprintf(file, "%s", text) < 0)
            status = evener_file_error(error, "cannot list the programs");
    }
    evener_words_extend(words, s->job->arguments);
    free(text);
    return status;
}
