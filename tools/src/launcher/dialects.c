#include "launcher/dialects.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/plugin.h"
#include "platform/allocation.h"

evener_status format_file(launch_command *command, int *file, evener_error *error)
{
    if ((*file = memfd_create("launch", 0)) < 0)
        return evener_file_error(error, "cannot make a file in memory");
    command->files[command->file_count++] = *file;
    return EVENER_OK;
}

void format_program(const job_to_format *s, const evener_app *app, const evener_words *more, evener_words *words)
{
    if (more->count || more->incomplete || s->own_gpus) {
        evener_words_extend(words, (char *[]){(char *)s->evener, "rank", NULL});
        evener_words_append(words, more);
        if (s->own_gpus) {
            evener_words_add(words, "--home=%s", evener_this_host().text);
            evener_words_add(words, "--home-gpus=%s", s->own_gpus);
        }
        evener_words_add(words, "--");
    }
    evener_words_extend(words, app->words.items + app->program);
    evener_words_extend(words, s->arguments);
}

/* Open MPI reads a job's places by itself, and in more forms than a rank list has. */
static bool may_leave_host(const launch_job *job)
{
    bool leaves = evener_allocation_is_described();

    for (size_t i = 0; i < job->places.count; i++)
        leaves |= !evener_same_host(job->places.ranks[i].host, "localhost");
    for (size_t i = 0; i < job->apps.count && !job->places.count; i++)
        leaves |= job->apps.apps[i].host != NULL;
    return leaves;
}

static evener_status list_ranks(job_to_format *s, bool in_allocation, evener_error *error)
{
    evener_hosts hosts;
    evener_status status = evener_allocation_read(&hosts, error);

    if (!status)
        status = evener_rank_list_make(&s->job->apps, &s->job->places, &hosts, in_allocation, &s->rank_list, error);
    evener_hosts_free(&hosts);
    return status;
}

/* A launcher refuses to start inside a rank of another job, or in a Slurm job whose hosts it cannot read. */
static void forget_outer_job(evener_words *unset)
{
    static const char *const prefixes[] = {"OMPI_COMM_",    "OMPI_UNIVERSE_",    "OMPI_MCA_ess", "OMPI_MCA_orte_",
                                           "OMPI_MCA_pmix", "OMPI_MCA_initial_", "OMPI_APP_",    "OMPI_NUM_",
                                           "OMPI_FIRST_",   "PRTE_LAUNCHED",     "PMI_",         "PMIX_"};
    const bool inside_rank = getenv("OMPI_COMM_WORLD_RANK") || getenv("PMI_RANK");

    for (char **variable = environ; inside_rank && *variable; variable++)
        for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
            if (strncmp(*variable, prefixes[i], strlen(prefixes[i])) == 0)
                evener_words_add(unset, "%.*s", (int)strcspn(*variable, "="), *variable);
    if (!evener_allocation_is_described())
        evener_words_extend(unset, (char *[]){"SLURM_JOB_ID", "SLURM_JOBID", NULL});
}

evener_status dialect_format(const launcher *how, const launch_job *job, launch_command *command, evener_error *error)
{
    job_to_format s = {.job = job,
                       .arguments = how->kind == SRUN ? NULL : job->arguments,
                       .own_gpus = how->kind != SRUN && may_leave_host(job) ? getenv(GPUS_VARIABLE) : NULL};
    evener_status status = evener_program_path("tools", "evener", s.evener, error);

    for (char **word = job->arguments; word && *word; word++)
        if (strcmp(*word, ":") == 0)
            return evener_fail(error, EVENER_BAD_INPUT, "mpirun gives a lone ':' a meaning; write ./: for that file");
    command->is_local = !may_leave_host(job);
    forget_outer_job(&command->unset);
    if (s.own_gpus)
        evener_words_add(&command->unset, GPUS_VARIABLE);
    if (!status && (how->kind == OPEN_MPI_4 || how->kind == OPEN_MPI_5))
        return format_open_mpi(&s, how->kind == OPEN_MPI_5, command, error);
    if (!status && !(status = list_ranks(&s, how->kind == SRUN, error)))
        status = how->kind == SRUN ? format_srun(&s, how->protocol, command, error) : format_hydra(&s, command, error);
    evener_rank_list_free(&s.rank_list);
    return status;
}

evener_status dialect_multi_prog(const launch_job *job, char **text, size_t *count, evener_error *error)
{
    job_to_format s = {.job = job, .arguments = job->arguments};
    evener_status status = evener_program_path("tools", "evener", s.evener, error);

    *text = NULL;
    if (!status && !(status = list_ranks(&s, false, error)))
        status = format_multi_prog(&s, text, error);
    *count = s.rank_list.count;
    evener_rank_list_free(&s.rank_list);
    return status;
}
