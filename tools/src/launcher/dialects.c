#include "launcher/dialects.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/plugin.h"
#include "common/mpirun.h"
#include "launch/roster.h"
#include "launch/script.h"

#define GPUS "CUDA_VISIBLE_DEVICES"

typedef struct {
    const launch_job *job;
    char **arguments; /* the job's, unless the launcher appends them */
    evener_roster roster;
    char evener[PATH_MAX];
    const char *own_gpus; /* this host's CUDA_VISIBLE_DEVICES, if it has to be kept from the other hosts */
} spelling;

static evener_status add_file(launch_command *command, int *file, evener_error *error)
{
    if ((*file = memfd_create("launch", 0)) < 0)
        return evener_file_error(error, "cannot make a file in memory");
    command->files[command->file_count++] = *file;
    return EVENER_OK;
}

/* The program and its arguments, behind `evener rank` if that has anything to do. `more` holds its options. */
static void add_program(const spelling *s, const evener_app *app, const evener_words *more, evener_words *words)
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

/* Ranks may outnumber slots and share cores: the files say where they go, and -host alone grants just one slot. */
static evener_status place_for_open_mpi(const launch_job *job, bool five, launch_command *command, evener_error *error)
{
    evener_words *words = &command->words;
    int file = -1;
    evener_status status = job->places.count ? add_file(command, &file, error) : EVENER_OK;

    for (size_t i = 0; i < job->places.count && !status; i++) {
        const evener_placement *rank = &job->places.ranks[i];
        if (dprintf(file, "rank %" PRId64 "=%s slot=%s\n", rank->rank, rank->host, rank->slot) < 0)
            status = evener_file_error(error, "cannot copy the rankfile");
    }
    if (!five)
        evener_words_add(words, "--oversubscribe");
    if (!five && file >= 0) {
        evener_words_add(words, "-rf");
        evener_words_add(words, "/proc/self/fd/%d", file);
    } else if (file >= 0) {
        evener_words_extend(words, (char *[]){"--bind-to", ":overload-allowed", "--map-by", NULL});
        evener_words_add(words, "rankfile:file=/proc/self/fd/%d:oversubscribe", file);
    } else if (five) {
        setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", 0);
        setenv("PRTE_MCA_hwloc_default_binding_policy", "none", 0);
    }
    if (job->unbound)
        evener_words_extend(words, (char *[]){"--bind-to", "none", NULL});
    return status;
}

/* Version 5 refuses a rankfile's hosts unless it has heard of them otherwise. A mention is a slot. */
static void name_hosts(const evener_rankfile *places, evener_words *words)
{
    char *list = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&list, &length);

    for (size_t i = 0; i < places->count && stream; i++)
        if (places->ranks[i].host[0] != '+')
            fprintf(stream, ",%s", places->ranks[i].host);
    if (!stream || fclose(stream) != 0)
        words->incomplete = true;
    else if (length)
        evener_words_extend(words, (char *[]){"-host", list + 1, NULL});
    free(list);
}

/* Ranks end themselves after a cut link, but an mpirun on a host with none would wait until TCP gives up. With these it
 * tries its idle connections, and gives up a little after they do. Returns the timeout, or 0 for none: a bad
 * EVENER_TIMEOUT is theirs to refuse. */
static long keep_alive(bool five)
{
    int64_t given;
    const long timeout = launcher_timeout(&given, &(evener_error){0}) ? 0 : (long)timeout_or_usual(given);
    const struct {
        const char *name;
        long value;
    } settings[] = {{"time", timeout / 2 + 1}, {"intvl", timeout / 4 + 1}, {"probes", 3}};

    for (size_t i = 0; i < sizeof settings / sizeof *settings && timeout > 0 && timeout < 30000; i++) {
        char name[64], value[24];
        snprintf(name, sizeof name, "%s_MCA_oob_tcp_keepalive_%s", five ? "PRTE" : "OMPI", settings[i].name);
        snprintf(value, sizeof value, "%ld", settings[i].value);
        setenv(name, value, 0);
    }
    return timeout;
}

static evener_status spell_open_mpi(const spelling *s, bool five, launch_command *command, evener_error *error)
{
    static char *const exported[] = {"EVENER_BIND", TIMEOUT_VARIABLE, "LD_LIBRARY_PATH"};
    evener_words *words = &command->words;
    evener_status status = place_for_open_mpi(s->job, five, command, error);

    command->patience = keep_alive(five);
    /* Version 4 otherwise packs the host names in a way that refuses some, such as n_3. */
    if (!five)
        setenv("OMPI_MCA_regx", "naive", 0);
    /* Many containers have no other user. */
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", 0);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", 0);
    evener_words_extend(words, s->job->options);
    for (size_t i = 0; i < s->job->apps.count; i++) {
        const evener_app *app = &s->job->apps.apps[i];
        if (i)
            evener_words_add(words, ":");
        for (size_t name = 0; name < sizeof exported / sizeof *exported; name++)
            if (getenv(exported[name]))
                evener_words_extend(words, (char *[]){"-x", exported[name], NULL});
        if (five && !app->host && s->job->places.count)
            name_hosts(&s->job->places, words);
        for (size_t at = 0; at < app->program; at++)
            evener_words_add(words, "%s", app->words.items[at]);
        add_program(s, app, &(evener_words){0}, words);
    }
    return status;
}

/* Hydra and srun have no rankfile, and spell Open MPI's options otherwise or not at all. */
static evener_status add_rank(const spelling *s, const evener_seat *seat, evener_words *words, evener_error *error)
{
    evener_words more = {0};
    char **option = seat->app->words.items, **end = option + seat->app->program;
    evener_status status = EVENER_OK;

    if (seat->slot)
        evener_words_add(&more, "--slot=%s", seat->slot);
    for (; option < end && !status; option += 2)
        if (evener_option_is(*option, " wdir wd "))
            evener_words_add(&more, "--folder=%s", option[1]);
        else if (evener_option_is(*option, " x ") && strchr(option[1], '='))
            evener_words_add(&more, "--set=%s", option[1]);
        else if (!evener_option_is(*option, " x np n c host H "))
            status = evener_fail(error, EVENER_BAD_INPUT,
                                 "the appfile's %s is for Open MPI's mpirun; Hydra and srun get only -np, -host, -x "
                                 "and -wdir",
                                 *option);
    add_program(s, seat->app, &more, words);
    evener_words_free(&more);
    return status || !words->incomplete ? status : evener_no_memory(error);
}

/* Hydra fills the lines of a host file in order. */
static evener_status list_hosts(const spelling *s, bool counted, launch_command *command, int *file,
                                evener_error *error)
{
    evener_status status = add_file(command, file, error);

    for (size_t rank = 0; rank < s->roster.count && !status; rank++)
        if (dprintf(*file, "%s%s\n", s->roster.seats[rank].host, counted ? ":1" : "") < 0)
            status = evener_file_error(error, "cannot list the hosts");
    return status;
}

static evener_status spell_hydra(const spelling *s, launch_command *command, evener_error *error)
{
    evener_words *words = &command->words;
    evener_status status = EVENER_OK;
    int file;

    if (s->roster.seats[0].host && !(status = list_hosts(s, true, command, &file, error))) {
        evener_words_add(words, "-f");
        evener_words_add(words, "/proc/self/fd/%d", file);
    }
    evener_words_extend(words, s->job->options);
    for (size_t rank = 0; rank < s->roster.count && !status; rank++) {
        evener_words_extend(words, (char *[]){":", "-n", "1", NULL} + !rank);
        status = add_rank(s, &s->roster.seats[rank], words, error);
    }
    return status;
}

static evener_status multi_prog(const spelling *s, char **text, evener_error *error)
{
    evener_words *commands = calloc(s->roster.count, sizeof *commands);
    evener_status status = commands ? EVENER_OK : evener_no_memory(error);

    for (size_t rank = 0; rank < s->roster.count && !status; rank++)
        status = add_rank(s, &s->roster.seats[rank], &commands[rank], error);
    if (!status)
        status = evener_multi_prog(commands, s->roster.count, text, error);
    for (size_t rank = 0; commands && rank < s->roster.count; rank++)
        evener_words_free(&commands[rank]);
    free(commands);
    return status;
}

/* The step shares all that the job has on each host, whatever shape of tasks the job was asked for with. srun would
 * read that shape from these variables. */
static evener_status spell_srun(const spelling *s, const char *protocol, launch_command *command, evener_error *error)
{
    static char *const shape[] = {GPUS,
                                  "SLURM_NNODES",
                                  "SLURM_JOB_NUM_NODES",
                                  "SLURM_NTASKS_PER_NODE",
                                  "SLURM_NTASKS_PER_GPU",
                                  "SLURM_CPUS_PER_TASK",
                                  "SRUN_CPUS_PER_TASK",
                                  "SLURM_GPUS_PER_TASK",
                                  "SLURM_GPU_BIND",
                                  "SLURM_TRES_PER_TASK",
                                  "SLURM_TRES_BIND",
                                  "SLURM_CPU_BIND",
                                  "SLURM_DISTRIBUTION",
                                  NULL};
    evener_words *words = &command->words;
    char *text = NULL;
    int file;
    evener_status status = multi_prog(s, &text, error);

    evener_words_extend(&command->unset, shape);
    evener_words_add(words, "--mpi=%s", protocol);
    evener_words_add(words, "--ntasks=%zu", s->roster.count);
    evener_words_extend(words, (char *[]){"--overlap", "--overcommit", "--cpu-bind=none", "--kill-on-bad-exit=1",
                                          "--export=ALL", NULL});
    if (!status && s->roster.seats[0].host && !(status = list_hosts(s, false, command, &file, error))) {
        evener_words_add(words, "--distribution=arbitrary");
        evener_words_add(words, "--nodelist=/proc/self/fd/%d", file);
    }
    evener_words_extend(words, s->job->options);
    if (!status && !(status = add_file(command, &file, error))) {
        evener_words_add(words, "--multi-prog");
        evener_words_add(words, "/proc/self/fd/%d", file);
        if (dprintf(file, "%s", text) < 0)
            status = evener_file_error(error, "cannot list the programs");
    }
    evener_words_extend(words, s->job->arguments);
    free(text);
    return status;
}

/* Open MPI reads a job's places by itself, and in more forms than a roster does. */
static bool may_leave_host(const launch_job *job)
{
    bool leaves = evener_scheduler_here() != EVENER_NO_SCHEDULER;

    for (size_t i = 0; i < job->places.count; i++)
        leaves |= !evener_same_host(job->places.ranks[i].host, "localhost");
    for (size_t i = 0; i < job->apps.count && !job->places.count; i++)
        leaves |= job->apps.apps[i].host != NULL;
    return leaves;
}

static evener_status seat_ranks(spelling *s, bool in_allocation, evener_error *error)
{
    evener_hosts hosts;
    evener_status status = evener_allocation_read(&hosts, error);

    if (!status)
        status = evener_roster_make(&s->job->apps, &s->job->places, &hosts, in_allocation, &s->roster, error);
    evener_hosts_free(&hosts);
    return status;
}

evener_status dialect_spell(const launcher *how, const launch_job *job, launch_command *command, evener_error *error)
{
    spelling s = {.job = job,
                  .arguments = how->kind == SRUN ? NULL : job->arguments,
                  .own_gpus = how->kind != SRUN && may_leave_host(job) ? getenv(GPUS) : NULL};
    evener_status status = evener_program_path("tools", "evener", s.evener, error);

    for (char **word = job->arguments; word && *word; word++)
        if (strcmp(*word, ":") == 0)
            return evener_fail(error, EVENER_BAD_INPUT, "mpirun gives a lone ':' a meaning; write ./: for that file");
    if (s.own_gpus)
        evener_words_add(&command->unset, GPUS);
    if (!status && (how->kind == OPEN_MPI_4 || how->kind == OPEN_MPI_5))
        return spell_open_mpi(&s, how->kind == OPEN_MPI_5, command, error);
    if (!status && !(status = seat_ranks(&s, how->kind == SRUN, error)))
        status = how->kind == SRUN ? spell_srun(&s, how->protocol, command, error) : spell_hydra(&s, command, error);
    evener_roster_free(&s.roster);
    return status;
}

evener_status dialect_multi_prog(const launch_job *job, char **text, size_t *count, evener_error *error)
{
    spelling s = {.job = job, .arguments = job->arguments};
    evener_status status = evener_program_path("tools", "evener", s.evener, error);

    *text = NULL;
    if (!status && !(status = seat_ranks(&s, false, error)))
        status = multi_prog(&s, text, error);
    *count = s.roster.count;
    evener_roster_free(&s.roster);
    return status;
}
