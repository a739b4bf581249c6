#include "launch/read.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/number.h"

static size_t values_of(const char *option)
{
    if (evener_option_is(option, "mca", "gmca", "omca", "prtemca", "pmixmca", "gpmixmca"))
        return 2;
    return evener_option_is(option, "np", "n", "c", "N", "host", "H", "hostfile", "machinefile", "x", "wdir", "wd",
                            "path", "prefix", "map-by", "rank-by", "bind-to", "cpu-set", "cpu-list", "npernode",
                            "npersocket", "cpus-per-proc", "cpus-per-rank", "rf", "rankfile", "am", "tune", "stdin",
                            "output-filename", "preload-files", "timeout");
}

const char *evener_listed_host(const char *list, evener_host_name *name, int64_t *slots)
{
    const int length = (int)strcspn(list, ":,");
    const char *comma = strchr(list, ',');

    snprintf(name->text, sizeof name->text, "%.*s", length, list);
    *slots = list[length] == ':' ? evener_max(1, evener_min(INT_MAX, strtoll(list + length + 1, NULL, 10))) : 1;
    return comma ? comma + 1 : NULL;
}

static evener_status find_program(evener_app *app, evener_error *error)
{
    char **words = app->words.items;
    evener_status status = EVENER_OK;
    size_t at = 0;

    for (; !status && at + 1 < app->words.count && words[at][0] == '-'; at += 1 + values_of(words[at])) {
        if (evener_option_is(words[at], "np", "n", "c"))
            status = evener_parse_integer(words[at], words[at + 1], 1, INT_MAX, &app->ranks, error);
        if (evener_option_is(words[at], "host", "H"))
            app->host = words[at + 1];
    }
    app->program = at;
    if (!status && (at >= app->words.count || words[at][0] == '-'))
        return evener_fail(error, EVENER_BAD_INPUT, "the line names no program");
    return status;
}

evener_status evener_appfile_add(evener_appfile *file, evener_words *line, evener_error *error)
{
    evener_app app = {.words = *line};
    evener_status status = line->incomplete ? evener_no_memory(error) : find_program(&app, error);

    if (!status && !evener_grow(file->apps, file->count))
        status = evener_no_memory(error);
    if (status)
        evener_words_free(line);
    else
        file->apps[file->count++] = app;
    return status;
}

static evener_status read_app(char *line, void *file, evener_error *error)
{
    evener_words words = {0};

    if (strncmp(line + strspn(line, " \t"), "//", 2) == 0)
        return EVENER_OK;
    evener_status status = evener_words_split(line, &words, error);
    if (!status && words.count)
        return evener_appfile_add(file, &words, error);
    evener_words_free(&words);
    return status;
}

evener_status evener_appfile_read(const char *path, evener_appfile *file, evener_error *error)
{
    *file = (evener_appfile){0};
    evener_status status = evener_lines_read(path, read_app, file, error);
    if (!status && !file->count)
        return evener_fail(error, EVENER_BAD_INPUT, "%s names no program", path);
    return status;
}

void evener_appfile_free(evener_appfile *file)
{
    for (size_t i = 0; i < file->count; i++)
        evener_words_free(&file->apps[i].words);
    free(file->apps);
    *file = (evener_appfile){0};
}

evener_status evener_rankfile_add(evener_rankfile *file, int64_t rank, const char *host, const char *core_list,
                                  evener_error *error)
{
    if (!evener_grow(file->ranks, file->count))
        return evener_no_memory(error);
    evener_placement *last = &file->ranks[file->count++];
    *last = (evener_placement){rank, strdup(host), strdup(core_list)};
    return last->host && last->core_list ? EVENER_OK : evener_no_memory(error);
}

static evener_status read_placement(char *line, void *context, evener_error *error)
{
    evener_words words = {0};
    int64_t rank = 0;

    for (char *sign = line; (sign = strchr(sign, '='));)
        *sign = ' ';
    evener_status status = evener_words_split(line, &words, error);
    if (!status && words.count) {
        char **word = words.items;
        if (words.count != 5 || strcasecmp(word[0], "rank") != 0 ||
            (strcasecmp(word[3], "slot") != 0 && strcasecmp(word[3], "slots") != 0))
            status = evener_fail(error, EVENER_BAD_INPUT, "a line must have the form: rank N=HOST slot=LIST");
        else if (!(status = evener_parse_integer("the rank", word[1], 0, INT_MAX, &rank, error)))
            status = evener_rankfile_add(context, rank, word[2], word[4], error);
    }
    evener_words_free(&words);
    return status;
}

static int by_rank(const void *a, const void *b)
{
    return (int)(((const evener_placement *)a)->rank - ((const evener_placement *)b)->rank);
}

evener_status evener_rankfile_read(const char *path, evener_rankfile *file, evener_error *error)
{
    *file = (evener_rankfile){0};
    evener_status status = evener_lines_read(path, read_placement, file, error);
    if (status)
        return status;
    if (!file->count)
        return evener_fail(error, EVENER_BAD_INPUT, "%s places no rank", path);
    qsort(file->ranks, file->count, sizeof *file->ranks, by_rank);
    for (size_t i = 1; i < file->count; i++)
        if (file->ranks[i].rank == file->ranks[i - 1].rank)
            return evener_fail(error, EVENER_BAD_INPUT, "%s places rank %" PRId64 " twice", path, file->ranks[i].rank);
    return EVENER_OK;
}

void evener_rankfile_free(evener_rankfile *file)
{
    for (size_t i = 0; i < file->count; i++) {
        free(file->ranks[i].host);
        free(file->ranks[i].core_list);
    }
    free(file->ranks);
    *file = (evener_rankfile){0};
}
