/* Whether a user's file launches the same job as the one that we would write. */
#include "launch/files.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "launch/read.h"
#include "platform/hosts.h"
#include "platform/machine.h"

#define differs(difference, ...) evener_fail((difference), EVENER_BAD_INPUT, __VA_ARGS__)

/* A core list is CORES or SOCKET:CORES. False if it is neither, or if it takes another host's sockets to tell. */
static bool resolve(const evener_machine *machine, const char *host, const char *core_list, evener_cores *cores)
{
    evener_error ignored;
    const char *list = strncmp(core_list, "0:", 2) == 0 ? core_list + 2 : core_list;

    return evener_cores_parse("slot", list, cores, &ignored) == EVENER_OK ||
           (evener_same_host(host, "localhost") &&
            evener_machine_core_list(machine, core_list, cores, &ignored) == EVENER_OK);
}

static evener_status compare_placement(const evener_machine *machine, size_t rank, const evener_placement *given,
                                       const evener_launch_rank *planned, evener_error *difference)
{
    evener_cores a, b;

    if (given->rank != (int64_t)rank)
        return differs(difference, "it does not place rank %zu", rank);
    if (given->host[0] != '+' && !evener_same_host(given->host, planned->host))
        return differs(difference, "it puts rank %zu on %s, not on %s", rank, given->host, planned->host);
    if (resolve(machine, planned->host, given->core_list, &a) &&
        resolve(machine, planned->host, planned->core_list, &b) && memcmp(&a, &b, sizeof a) != 0)
        return differs(difference, "it gives rank %zu slot=%s, not slot=%s", rank, given->core_list,
                       planned->core_list);
    return EVENER_OK;
}

static evener_status compare_rankfile(const char *path, const evener_launch_rank ranks[], size_t count,
                                      evener_error *difference)
{
    evener_rankfile file;
    evener_machine machine = {0};
    evener_status status = evener_rankfile_read(path, &file, difference);

    /* mpirun ignores lines for ranks that the job does not have. */
    if (!status && file.count < count)
        status = differs(difference, "it places %zu ranks, not %zu", file.count, count);
    if (!status)
        status = evener_machine_open(&machine, false, difference);
    for (size_t rank = 0; rank < count && !status; rank++)
        status = compare_placement(&machine, rank, &file.ranks[rank], &ranks[rank], difference);
    evener_machine_close(&machine);
    evener_rankfile_free(&file);
    return status;
}

/* The suboptions among a program's arguments, however they are spelled. Other flags are the user's business. */
static evener_status find_suboptions(const evener_words *words, size_t program, evener_facts *options,
                                     evener_error *error)
{
    static const struct {
        const char *flag, *key;
    } flags[] = {{"-o", NULL}, {"--options", NULL}, {"-k", "k"}, {"--block", "k"}, {"-g", "g"}, {"--gpu", "g"}};
    evener_status status = EVENER_OK;

    for (size_t at = program + 1; at < words->count && !status; at++)
        for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
            size_t length = strlen(flags[i].flag);
            if (strncmp(words->items[at], flags[i].flag, length) != 0)
                continue;
            const char *value = words->items[at] + length;
            if (length > 2 && *value && *value++ != '=')
                continue;
            if (*value || (value = words->items[++at]))
                status = flags[i].key ? evener_facts_set(options, error, flags[i].key, "%s", value)
                                      : evener_options_parse(value, options, error);
            break;
        }
    return status;
}

static evener_status compare_suboptions(size_t rank, const evener_facts *given, const evener_facts *planned,
                                        evener_error *difference)
{
    for (size_t i = 0; i < given->count; i++) {
        const evener_fact *option = &given->items[i];
        const char *value = evener_facts_get(planned, option->key);
        if (value ? strcmp(value, option->value) != 0 : strcmp(option->key, "g") == 0)
            return differs(difference, "it gives rank %zu %s=%s, not %s", rank, option->key, option->value,
                           value ? value : "the CPU");
    }
    for (size_t i = 0; i < planned->count; i++) {
        const evener_fact *option = &planned->items[i];
        /* The rankfile and the distribution file supply these. */
        if (!evener_is_one_of(option->key, "threads", "k", "N", "n") && !evener_facts_get(given, option->key))
            return differs(difference, "it does not give rank %zu %s=%s", rank, option->key, option->value);
    }
    return EVENER_OK;
}

static bool same_program(const char *given, const char *planned)
{
    char a[PATH_MAX], b[PATH_MAX];

    if (!strchr(given, '/'))
        return strcmp(given, basename(planned)) == 0;
    return strcmp(given, planned) == 0 || (realpath(given, a) && realpath(planned, b) && strcmp(a, b) == 0);
}

static bool lists_host(const char *list, const char *host)
{
    for (evener_host_name name; list;) {
        list = evener_listed_host(list, &name, &(int64_t){0});
        if (evener_same_host(name.text, host))
            return true;
    }
    return false;
}

static evener_status compare_app(size_t rank, const evener_app *app, const evener_launch_rank *planned,
                                 evener_error *difference)
{
    const evener_words *command = &planned->command;
    evener_facts given = {0}, wanted = {0};
    const char *program = app->words.items[app->program];
    evener_status status;

    if (command->incomplete || !command->count)
        status = evener_no_memory(difference);
    else if (app->host && !lists_host(app->host, planned->host))
        status = differs(difference, "it starts rank %zu on %s, not on %s", rank, app->host, planned->host);
    else if (!same_program(program, command->items[0]))
        status = differs(difference, "it starts %s as rank %zu, not %s", program, rank, command->items[0]);
    else if (!(status = find_suboptions(&app->words, app->program, &given, difference)) &&
             !(status = find_suboptions(command, 0, &wanted, difference)))
        status = compare_suboptions(rank, &given, &wanted, difference);
    evener_facts_free(&given);
    evener_facts_free(&wanted);
    return status;
}

static evener_status compare_appfile(const char *path, const evener_launch_rank ranks[], size_t count,
                                     evener_error *difference)
{
    evener_appfile file;
    evener_status status = evener_appfile_read(path, &file, difference);
    int64_t total = 0;

    for (size_t i = 0; i < file.count && !status; i++) {
        if (!file.apps[i].ranks)
            status = differs(difference, "a line has no -np");
        total += file.apps[i].ranks;
    }
    if (!status && total != (int64_t)count)
        status = differs(difference, "it starts %" PRId64 " ranks, not %zu", total, count);
    for (size_t i = 0, rank = 0; i < file.count && !status; i++)
        for (int64_t copy = 0; copy < file.apps[i].ranks && !status; copy++, rank++)
            status = compare_app(rank, &file.apps[i], &ranks[rank], difference);
    evener_appfile_free(&file);
    return status;
}

static evener_status compare_machinefile(const char *path, const evener_launch_rank ranks[], size_t count,
                                         evener_error *difference)
{
    evener_hosts hosts;
    evener_status status = evener_hosts_read(path, &hosts, difference);

    for (size_t rank = 0; rank < count && !status; rank++)
        if (!evener_hosts_include(&hosts, ranks[rank].host))
            status = differs(difference, "it does not list %s", ranks[rank].host);
    evener_hosts_free(&hosts);
    return status;
}

evener_status evener_launch_compare(evener_launch_file kind, const char *path, const evener_launch_rank ranks[],
                                    size_t count, evener_error *difference)
{
    if (kind == EVENER_MACHINEFILE)
        return compare_machinefile(path, ranks, count, difference);
    return (kind == EVENER_APPFILE ? compare_appfile : compare_rankfile)(path, ranks, count, difference);
}
