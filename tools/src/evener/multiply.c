/* evener multiply: the user's files, in this process or as an MPI job. */
#include "multiply/multiply.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/plugin.h"
#include "common/program.h"
#include "evener/commands.h"
#include "evener/job_hosts.h"
#include "launcher/launcher.h"

static evener_status multiply_here(multiply_task *task, evener_error *error)
{
    evener_status status = evener_result_open(&task->result, task->given.output, false, &task->c, error);

    if (status)
        return status;
    multiply_guard(task->result.output.draft);
    if (!(status = multiply_open_engine(task, (evener_range){0, 1}, error)))
        status = multiply_block(task, evener_matrix_whole(&task->c), error);
    status = evener_result_commit(&task->result, status, error);
    return status ? status : multiply_report(task, &task->part, 1, error);
}

/* The variable with the size of the job that mpirun or srun started this process in; NULL if neither did. */
static const char *size_variable(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return names[i];

    /* A step of one task is often a shell, from which the whole allocation can be used. */
    const char *step = getenv("SLURM_STEP_NUM_TASKS");
    return step && strtol(step, NULL, 10) > 1 ? "SLURM_STEP_NUM_TASKS" : NULL;
}

static bool is_one_of_several_ranks(void)
{
    const char *name = size_variable(), *size = name ? getenv(name) : NULL;

    return size && strtol(size, NULL, 10) > 1 && ancestry_is_rank(name);
}

static evener_status become_rank(char **argv, evener_error *error)
{
    char program[PATH_MAX];
    evener_status status = launcher_require_mpi("multiplying on several ranks", error);

    if (status || (status = evener_program_path("tools", "evener-multiply", program, error)))
        return status;
    argv[0] = program;
    execv(program, argv);
    return evener_file_error(error, program);
}

/* The user's choices, and after them what the job was granted on this host. */
static void add_choices(const choices *chosen, const node *host, evener_words *command)
{
    char gpus[8 * EVENER_MOST_GPUS] = "";

    for (size_t i = 0; i < host->count && host->ranks[i].device.gpu >= 0; i++)
        snprintf(gpus + strlen(gpus), sizeof gpus - strlen(gpus), "%s%d", i ? "," : "", host->ranks[i].device.gpu);
    evener_words_extend(command, chosen->words.items);
    evener_words_add(command, "--gpus=%s", *gpus ? gpus : "none");
    if (!chosen->threads)
        evener_words_add(command, "--threads=%d", host->granted);
    if (chosen->cores.kind != CHOSE_NONE)
        evener_words_add(command, "--cores=%s", host->usable);
}

static void add_request(const multiply_arguments *given, evener_words *command)
{
    if (given->memory)
        evener_words_add(command, "--host-mem=%" PRId64 "B", given->memory);
    if (given->unchecked)
        evener_words_add(command, "--no-check");
    if (given->json)
        evener_words_add(command, "--json");
    evener_words_add(command, "--output=%s", given->output);
    for (int i = 0; i < 2; i++)
        evener_words_add(command, "%s%s", strchr("-:", *given->factors[i]) ? "./" : "", given->factors[i]);
}

static evener_status launch(const multiply_arguments *given, job_hosts *hosts, evener_error *error)
{
    char program[PATH_MAX], folder[PATH_MAX];
    launch_job job = {.unbound = true};
    evener_status status = getcwd(folder, sizeof folder)
                               ? evener_program_path("tools", "evener-multiply", program, error)
                               : evener_file_error(error, ".");

    for (const node *host = hosts->nodes; host < hosts->nodes + hosts->count && !status; host++) {
        evener_words command = {0};
        evener_words_extend(&command, (char *[]){"-wdir", folder, program, NULL});
        add_choices(&given->chosen, host, &command);
        add_request(given, &command);
        status = launch_job_add(&job, host->host.text, NULL, &command, error);
    }
    if (!status) {
        child_catch_signals();
        status =
            launcher_run(&hosts->launch, &job, &(child_process){.name = "the job", .output = CHILD_RESULTS}, error);
        child_raise_signal();
    }
    launch_job_free(&job);
    return status;
}

/* A trial draft refuses a bad output before anything is launched, and shows the folder that the hosts must share. */
static evener_status multiply_there(multiply_task *task, evener_error *error)
{
    job_hosts hosts;
    evener_status status = launcher_require_mpi("multiplying on the hosts of a job or a machinefile", error);

    if (status || (status = evener_result_open(&task->result, task->given.output, false, &task->c, error)))
        return status;
    evener_output_discard(&task->result.output);
    if (!(status = job_hosts_open(&task->given.chosen, dirname(task->result.output.path), &hosts, error)))
        status = launch(&task->given, &hosts, error);
    job_hosts_close(&hosts);
    return status;
}

static evener_status multiply(multiply_task *task, evener_error *error)
{
    const bool launches_in_job = evener_allocation_is_described() && (HAVE_MPI || !job_is_on_this_host());
    const bool elsewhere = !size_variable() && (task->given.chosen.machinefile || launches_in_job);
    evener_status status = multiply_open(task, error);

    if (!status)
        status = elsewhere ? multiply_there(task, error) : multiply_here(task, error);
    multiply_close(task);
    return status;
}

int multiply_main(int argc, char **argv)
{
    static multiply_task task;
    evener_error error;

    multiply_parse(argc, argv, &task.given);
    return program_finish(is_one_of_several_ranks() ? become_rank(argv, &error) : multiply(&task, &error), &error);
}
