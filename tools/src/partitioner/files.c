#include "partitioner/partitioner.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "common/program.h"

static evener_status write_launch_files(const evener_cluster *cluster, const char *output, evener_error *error)
{
    evener_launch_rank *ranks = calloc(cluster->count, sizeof *ranks);
    char appfile[PATH_MAX];
    bool has_commands = true;

    if (!ranks)
        return evener_no_memory(error);
    for (size_t i = 0; i < cluster->count; i++) {
        const evener_run_rank *rank = cluster->devices[i].rank;
        ranks[i] = (evener_launch_rank){.host = evener_host_of(cluster, i)->name, .core_list = rank->core_list};
        has_commands = has_commands && rank->command.count > 0;
        if (cluster->devices[i].original != i) {
            ranks[i].command = ranks[cluster->devices[i].original].command;
            continue;
        }
        evener_words_append(&ranks[i].command, &rank->command);
        if (output)
            evener_words_extend(&ranks[i].command, (char *[]){"-p", (char *)output, NULL});
    }

    evener_status status = evener_path(appfile, error, "appfile_%s", cluster->runs->routine);
    if (!status)
        status = program_write_launch_file(EVENER_RANKFILE, "rankfile", ranks, cluster->count, &(bool){false}, error);
    if (!status && has_commands)
        status = program_write_launch_file(EVENER_APPFILE, appfile, ranks, cluster->count, &(bool){false}, error);
    for (size_t i = 0; i < cluster->count; i++)
        if (cluster->devices[i].original == i)
            evener_words_free(&ranks[i].command);
    free(ranks);
    return status;
}

/* `partitioner -p *.model` would otherwise cost the first model. */
static evener_status spare_others(const char *path, evener_error *error)
{
    struct stat file;
    evener_distribution earlier;

    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
        return EVENER_OK;
    if (evener_distribution_read(path, &earlier, error))
        return evener_fail(error, EVENER_BAD_INPUT, "%s exists and is not a distribution; -p names the one to write",
                           path);
    evener_distribution_free(&earlier);
    return EVENER_OK;
}

evener_status write_files(const arguments *given, const result *found, evener_error *error)
{
    bool is_run = found->cluster->run_count > 0 && !found->is_imagined;
    evener_status status = given->output ? spare_others(given->output, error) : EVENER_OK;

    if (!status && (is_run || given->output))
        status = evener_distribution_write(given->output ? given->output : EVENER_DISTRIBUTION_FILE,
                                           &found->solution.distribution, error);
    return status || !is_run ? status : write_launch_files(found->cluster, given->output, error);
}
