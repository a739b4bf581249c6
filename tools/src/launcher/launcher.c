#include "launcher/launcher.h"

#if HAVE_MPI
#include <mpi.h>
#endif
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/dialects.h"
#include "platform/allocation.h"

#ifdef OPEN_MPI
#define SRUN_PROTOCOL "pmix"
#else
#define SRUN_PROTOCOL "pmi2"
#endif

evener_status launcher_require_mpi(const char *what, evener_error *error)
{
    if (HAVE_MPI)
        return EVENER_OK;
    return evener_fail(error, EVENER_BAD_INPUT,
                       "%s needs MPI, and this Evener was built without it; install one from source, with MPI", what);
}

evener_status launch_job_read(const char *appfile, const char *rankfile, launch_job *job, evener_error *error)
{
    evener_status status = evener_appfile_read(appfile, &job->apps, error);

    return status || !rankfile ? status : evener_rankfile_read(rankfile, &job->places, error);
}

evener_status launch_job_add(launch_job *job, const char *host, const char *core_list, evener_words *command,
                             evener_error *error)
{
    evener_words line = {0};

    evener_words_extend(&line, (char *[]){"-host", (char *)host, "-np", "1", NULL});
    evener_words_append(&line, command);
    evener_words_free(command);

    evener_status status = evener_appfile_add(&job->apps, &line, error);
    return status || !core_list ? status
                                : evener_rankfile_add(&job->places, (int64_t)job->places.count, host, core_list, error);
}

void launch_job_free(launch_job *job)
{
    evener_appfile_free(&job->apps);
    evener_rankfile_free(&job->places);
}

static const char *mpirun_of(const launcher *how)
{
    return how->mpirun ? how->mpirun : MPIRUN_PROGRAM;
}

static evener_status find_mpi(launcher *how, evener_error *error)
{
    child_process child = {.name = mpirun_of(how), .output = CHILD_CAPTURED};
    evener_status status = child_run((char *[]){(char *)child.name, "--version", NULL}, &child, error);
    const char *name = status ? NULL : strstr(child.text, "(Open");

    if (name)
        how->kind = strtol(name + strcspn(name, "0123456789"), NULL, 10) < 5 ? OPEN_MPI_4 : OPEN_MPI_5;
    else if (!status && strstr(child.text, "HYDRA"))
        how->kind = HYDRA;
    free(child.text);
    if (how->kind || status == EVENER_SYSTEM)
        return status;
    return evener_fail(error, EVENER_BAD_INPUT,
                       "%s is not Open MPI's mpirun, nor MPICH's. Install one (Debian, Ubuntu: apt-get install "
                       "openmpi-bin), load its environment module, or name it with --mpirun",
                       child.name);
}

/* Only srun shows every rank the GPUs of its host. A site that lacks this MPI's protocol is left to mpirun. Older
 * versions of srun print the list as errors. */
static void prefer_srun(launcher *how)
{
    child_process child = {.name = "srun", .output = CHILD_CAPTURED};
    const char *chosen = getenv("SLURM_MPI_TYPE"), *protocol = chosen ? chosen : SRUN_PROTOCOL;
    evener_error ignored;

    if (!child_run((char *[]){"sh", "-c", "srun --mpi=list 2>&1", NULL}, &child, &ignored) &&
        strstr(child.text, protocol))
        *how = (launcher){.kind = SRUN, .protocol = protocol};
    free(child.text);
}

static evener_status find(launcher *how, evener_error *error)
{
    if (!how->mpirun && evener_scheduler_here() == EVENER_SLURM && evener_allocation_is_described())
        prefer_srun(how);
    return how->kind ? EVENER_OK : find_mpi(how, error);
}

static evener_status execute(const launch_command *command, child_process *child, evener_error *error)
{
    if (command->words.incomplete || command->unset.incomplete)
        return evener_no_memory(error);
    if (child) {
        child->unset = command->unset.items;
        child->patience = command->patience;
        child->is_local = command->is_local;
        return child_run(command->words.items, child, error);
    }
    child_unset(command->unset.items);
    watchdog_start(command->patience, NULL);
    execvp(command->words.items[0], command->words.items);
    return evener_file_error(error, command->words.items[0]);
}

evener_status launcher_run(launcher *how, const launch_job *job, child_process *child, evener_error *error)
{
    launch_command command = {0};
    evener_status status = how->kind ? EVENER_OK : find(how, error);

    evener_words_add(&command.words, "%s", how->kind == SRUN ? "srun" : mpirun_of(how));
    if (!status && !(status = dialect_format(how, job, &command, error)))
        status = execute(&command, child, error);
    for (int i = 0; i < command.file_count; i++)
        close(command.files[i]);
    evener_words_free(&command.words);
    evener_words_free(&command.unset);
    return status;
}
