/* Asking another host what it has. It runs `evener probe`, which answers in a file named by its rank. */
#include "evener/job_hosts.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/plugin.h"
#include "common/mpirun.h"
#include "common/program.h"
#include "evener/commands.h"

/* The node's ranks follow. Both ends are the same program. */
typedef struct {
    evener_status status;
    evener_error error;
    node found;
} answer;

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

static evener_status reply(const choices *chosen, const job_context *context, const char *folder, evener_error *error)
{
    const char *rank = launcher_rank();
    char path[PATH_MAX];
    answer mine = {0};
    evener_output output;
    evener_status status = evener_path(path, error, "%s/%s", folder, rank ? rank : "0");

    if (status || (status = evener_output_open(&output, path, error)))
        return status;
    mine.status = node_find(chosen, context, &mine.found, &mine.error);
    fwrite(&mine, sizeof mine, 1, output.stream);
    if (!mine.status)
        fwrite(mine.found.ranks, sizeof *mine.found.ranks, mine.found.count, output.stream);
    free(mine.found.ranks);
    return evener_output_commit(&output, EVENER_OK, error);
}

int probe_main(int argc, char **argv)
{
    choices chosen = {0};
    int64_t scheduler = 0, slots = 0;
    bool several = false;
    const char *pairs = NULL;
    const program_option options[] = {
        {"scheduler", 0, "NUMBER", "The job's scheduler", .integer = &scheduler, 0, EVENER_PBS},
        {"several", 0, NULL, "The job has other hosts too", .is_given = &several},
        {"slots", 0, "N", "The cores granted here", .integer = &slots, 1, INT_MAX},
        {"pairs", 0, "SOCKET,CORE:...", "Which they are", .text = &pairs},
        {0}};
    const program_command command = {"evener probe",
                                     options,
                                     "Describes this host to the `evener' that launched it.",
                                     "FOLDER",
                                     .children = choices_parser,
                                     &chosen};
    const char *folder = *program_parse(&command, argc, argv);
    const job_context context = {(evener_scheduler)scheduler, several, {(int)slots, .whole = !slots, (char *)pairs}};
    evener_error error;

    if (!folder)
        program_usage("name a folder to answer in");

    /* The asker reports a folder that is not shared, and does so once. */
    evener_status status = access(folder, W_OK) == 0 ? reply(&chosen, &context, folder, &error) : EVENER_OK;
    choices_free(&chosen);
    return program_finish(status, &error);
}
