#include "launch/files.h"

#include <ctype.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/file.h"
#include "platform/hosts.h"

/* The line reader of Open MPI 5 takes 1023 bytes, the newline included. */
enum { LONGEST_LINE = 1022 };

typedef evener_status printer(FILE *stream, const evener_launch_rank ranks[], size_t count, evener_error *error);

/* mpirun has no quoting, cuts a line at # and //, and takes : for the next program; `evener launch` expands the rest.
 */
static evener_status check_word(const char *word, evener_error *error)
{
    bool plain = *word && *word != '~' && strcmp(word, ":") != 0 && !strstr(word, "//");

    for (const char *c = word; *c; c++)
        plain = plain && !iscntrl((unsigned char)*c) && !strchr(" #$'\"\\", *c);
    if (plain)
        return EVENER_OK;
    return evener_fail(error, EVENER_BAD_INPUT,
                       "'%s' cannot be written for mpirun, which has no way to quote spaces, #, //, $, \\ or quotes; "
                       "use a name without them",
                       word);
}

const char *evener_rankfile_host(const char *name)
{
    const char after_digits = name[strspn(name, "0123456789")];

    return (!after_digits || after_digits == '.') && evener_same_host(name, "localhost") ? "localhost" : name;
}

static evener_status print_rankfile(FILE *stream, const evener_launch_rank ranks[], size_t count, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t rank = 0; rank < count && !status; rank++)
        if (!(status = evener_host_check(ranks[rank].host, error)) &&
            !(status = check_word(ranks[rank].core_list, error)))
            fprintf(stream, "rank %zu=%s slot=%s\n", rank, evener_rankfile_host(ranks[rank].host),
                    ranks[rank].core_list);
    return status;
}

/* Gives each host a slot for each of its ranks. */
static evener_status list_hosts(const evener_launch_rank ranks[], size_t count, evener_hosts *hosts,
                                evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t first = 0, end = 0; first < count && !status; first = end) {
        while (end < count && strcmp(ranks[first].host, ranks[end].host) == 0)
            end++;
        status = evener_hosts_add(hosts, ranks[first].host, (int)(end - first), NULL, error);
    }
    return status;
}

/* Bare names are the one form that Open MPI and Hydra share. */
static evener_status print_machinefile(FILE *stream, const evener_launch_rank ranks[], size_t count,
                                       evener_error *error)
{
    evener_hosts hosts = {0};
    const evener_status status = list_hosts(ranks, count, &hosts, error);

    for (size_t i = 0; i < hosts.count && !status; i++)
        fprintf(stream, "%s\n", hosts.names[i]);
    evener_hosts_free(&hosts);
    return status;
}

static bool same_line(const evener_launch_rank *a, const evener_launch_rank *b)
{
    return evener_same_host(a->host, b->host) && evener_words_equal(&a->command, &b->command);
}

/* With the host's slots on each line, mpirun needs no rankfile, even for more ranks than cores. */
static evener_status print_app(FILE *stream, const evener_launch_rank *rank, size_t copies, int slots,
                               evener_error *error)
{
    evener_status status = EVENER_OK;
    int length = fprintf(stream, "-host %s:%d -np %zu", rank->host, slots, copies);

    if (rank->command.incomplete)
        return evener_no_memory(error);
    if (!rank->command.count)
        return evener_fail(error, EVENER_BAD_INPUT, "a rank on %s has no program to run", rank->host);
    for (size_t i = 0; i < rank->command.count && !status; i++)
        if (!(status = check_word(rank->command.items[i], error)))
            length += fprintf(stream, " %s", rank->command.items[i]);
    fputc('\n', stream);
    if (!status && length > LONGEST_LINE)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "a line would have %d bytes, and mpirun reads %d; use shorter paths", length, LONGEST_LINE);
    return status;
}

static evener_status print_appfile(FILE *stream, const evener_launch_rank ranks[], size_t count, evener_error *error)
{
    evener_hosts hosts = {0};
    evener_status status = list_hosts(ranks, count, &hosts, error);

    for (size_t first = 0, end = 0; first < count && !status; first = end) {
        while (end < count && same_line(&ranks[first], &ranks[end]))
            end++;
        status = print_app(stream, &ranks[first], end - first,
                           hosts.grants[evener_hosts_find(&hosts, ranks[first].host)].slots, error);
    }
    evener_hosts_free(&hosts);
    return status;
}

static bool same_contents(const char *a, const char *b)
{
    FILE *streams[] = {fopen(a, "re"), fopen(b, "re")};
    bool same = streams[0] && streams[1];

    for (int c = 0; same && c != EOF;)
        same = (c = getc(streams[0])) == getc(streams[1]);
    for (int i = 0; i < 2; i++)
        if (streams[i])
            fclose(streams[i]);
    return same;
}

static evener_status print_to(const char *path, printer *print, const evener_launch_rank ranks[], size_t count,
                              evener_error *error)
{
    evener_output output;
    evener_status status = evener_output_open(&output, path, error);

    if (status)
        return status;
    if ((status = print(output.stream, ranks, count, error)))
        evener_describe(error, "%s: %s", path, error->message);
    return evener_output_commit(&output, status, error);
}

evener_status evener_launch_write(evener_launch_file kind, const char *path, const evener_launch_rank ranks[],
                                  size_t count, evener_error *warning, evener_error *error)
{
    printer *print = kind == EVENER_APPFILE    ? print_appfile
                     : kind == EVENER_RANKFILE ? print_rankfile
                                               : print_machinefile;
    char copy[PATH_MAX];
    const char *name = basename(path);
    evener_status status = evener_path(copy, error, "%.*s.%s.generated", (int)(name - path), path, name);

    warning->message[0] = '\0';
    if (status)
        return status;
    if (access(path, F_OK) == 0 && !same_contents(path, copy)) {
        evener_error difference;
        if (evener_launch_compare(kind, path, ranks, count, &difference))
            evener_describe(warning, "kept your %s, but it does not match: %s; delete it to have it written", path,
                            difference.message);
        return EVENER_OK;
    }
    status = print_to(path, print, ranks, count, error);
    return status ? status : print_to(copy, print, ranks, count, error);
}
