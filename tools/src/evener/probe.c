#include "evener/probe.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/plugin.h"
#include "common/mpirun.h"
#include "common/program.h"
#include "evener/commands.h"

enum { SCHEDULER = 256, SEVERAL, SLOTS, PAIRS };

/* The node's ranks follow. Both ends are the same program. */
typedef struct {
    evener_status status;
    evener_error error;
    node found;
} answer;

typedef struct {
    choices chosen;
    job_context context;
    const char *folder;
} arguments;

evener_status probe_command(const choices *chosen, const job_context *context, evener_words *command,
                            evener_error *error)
{
    char program[PATH_MAX];
    evener_status status = evener_program_path("tools", "evener", program, error);

    if (status)
        return status;
    evener_words_extend(command, (char *[]){program, "probe", context->several ? "--several" : NULL, NULL});
    evener_words_add(command, "--scheduler=%d", context->scheduler);
    if (!context->grant.whole)
        evener_words_add(command, "--slots=%d", context->grant.slots);
    if (context->grant.cores)
        evener_words_add(command, "--pairs=%s", context->grant.cores);
    evener_words_extend(command, chosen->words.items);
    return EVENER_OK;
}

evener_status probe_answer(const char *folder, size_t rank, node *found, evener_error *error)
{
    char path[PATH_MAX];
    answer given;
    evener_status status = evener_path(path, error, "%s/%zu", folder, rank);
    FILE *stream = status ? NULL : fopen(path, "re");

    if (!stream)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "it left no answer in %.*s; a job on several hosts needs a folder that they all share",
                           (int)(basename(folder) - folder - 1), folder);

    bool whole =
        fread(&given, sizeof given, 1, stream) == 1 && given.found.count <= EVENER_MOST_GPUS + EVENER_MOST_CORES;
    if (whole && (status = given.status))
        *error = given.error;
    else if (whole) {
        *found = given.found;
        found->ranks = calloc(found->count + 1, sizeof *found->ranks);
        whole = found->ranks && fread(found->ranks, sizeof *found->ranks, found->count, stream) == found->count;
    }
    fclose(stream);
    return whole ? status : evener_fail(error, EVENER_SYSTEM, "cannot read its answer, %s", path);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &given->chosen;
    else if (key == ARGP_KEY_ARG)
        given->folder = text;
    else if (key == SCHEDULER)
        given->context.scheduler = (evener_scheduler)program_integer(state, "--scheduler", text, 0, EVENER_PBS);
    else if (key == SEVERAL)
        given->context.several = true;
    else if (key == SLOTS) {
        given->context.grant.slots = (int)program_integer(state, "--slots", text, 1, INT_MAX);
        given->context.grant.whole = false;
    } else if (key == PAIRS)
        given->context.grant.cores = text;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a folder to answer in");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const char *own_rank(void)
{
    const char *rank = launcher_rank();

    return rank ? rank : "0";
}

static evener_status reply(const arguments *given, evener_error *error)
{
    char path[PATH_MAX];
    answer mine = {0};
    evener_output output;
    evener_status status = evener_path(path, error, "%s/%s", given->folder, own_rank());

    if (status || (status = evener_output_open(&output, path, error)))
        return status;
    mine.status = node_find(&given->chosen, &given->context, &mine.found, &mine.error);
    fwrite(&mine, sizeof mine, 1, output.stream);
    if (!mine.status)
        fwrite(mine.found.ranks, sizeof *mine.found.ranks, mine.found.count, output.stream);
    free(mine.found.ranks);
    return evener_output_commit(&output, error);
}

int probe_main(int argc, char **argv)
{
    static const struct argp_option options[] = {{"scheduler", SCHEDULER, "NUMBER", 0, "The job's scheduler", 0},
                                                 {"several", SEVERAL, NULL, 0, "The job has other hosts too", 0},
                                                 {"slots", SLOTS, "N", 0, "The cores granted here", 0},
                                                 {"pairs", PAIRS, "SOCKET,CORE:...", 0, "Which they are", 0},
                                                 {0}};
    static const struct argp argp = {.options = options,
                                     .parser = parse,
                                     .args_doc = "FOLDER",
                                     .children = choices_parser,
                                     .doc = "Describes this host to the `evener' that launched it."};
    arguments given = {.context.grant.whole = true};
    evener_error error;

    program_parse("evener probe", &argp, 0, argc, argv, &given);

    /* The asker reports a folder that is not shared, and does so once. */
    evener_status status = access(given.folder, W_OK) == 0 ? reply(&given, &error) : EVENER_OK;
    choices_free(&given.chosen);
    return program_finish(status, &error);
}
