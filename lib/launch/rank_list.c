#include "launch/rank_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"

enum { MOST_RANKS = 1000000 };

/* The host of a line's rank `copy`. The list is filled in order, and then again from its start. */
static evener_host_name listed_host(const char *list, int64_t copy)
{
    evener_host_name name;
    int64_t round = 0, slots;

    for (const char *rest = list; rest; round += slots)
        rest = evener_listed_host(rest, &name, &slots);
    for (copy %= round; copy >= 0 && list; copy -= slots)
        list = evener_listed_host(list, &name, &slots);
    return name;
}

static evener_status set_host(evener_listed_rank *entry, const char *name, const evener_hosts *known, bool only_known,
                              evener_error *error)
{
    int64_t at = (int64_t)evener_hosts_find(known, name);
    evener_status status = strncmp(name, "+n", 2) == 0
                               ? evener_parse_integer(name, name + 2, 0, (int64_t)known->count - 1, &at, error)
                               : evener_host_check(name, error);

    if (status)
        return status;
    if (only_known && at == (int64_t)known->count)
        return evener_fail(error, EVENER_BAD_INPUT, "%s is not among this job's hosts; run evener init in the job",
                           name);
    entry->host = strdup(at < (int64_t)known->count ? known->names[at] : name);
    return entry->host ? EVENER_OK : evener_no_memory(error);
}

static evener_status count_ranks(const evener_appfile *apps, const evener_rankfile *places, size_t *count, bool *named,
                                 evener_error *error)
{
    *named = places->count;
    for (size_t i = 0; i < apps->count; i++) {
        if (!apps->apps[i].ranks)
            return evener_fail(error, EVENER_BAD_INPUT, "each line of the appfile needs -np under this launcher");
        *count += (size_t)apps->apps[i].ranks;
        *named |= apps->apps[i].host != NULL;
    }
    if (!*count || *count > MOST_RANKS)
        return evener_fail(error, EVENER_BAD_INPUT, "the appfile starts %zu ranks; 1 to %d are supported", *count,
                           MOST_RANKS);
    for (size_t rank = 0; places->count && rank < *count; rank++)
        if (rank == places->count || places->ranks[rank].rank != (int64_t)rank)
            return evener_fail(error, EVENER_BAD_INPUT, "the rankfile does not place rank %zu", rank);
    return EVENER_OK;
}

evener_status evener_rank_list_make(const evener_appfile *apps, const evener_rankfile *places,
                                    const evener_hosts *known, bool only_known, evener_rank_list *rank_list,
                                    evener_error *error)
{
    size_t count = 0;
    bool named;
    evener_status status = count_ranks(apps, places, &count, &named, error);

    *rank_list = (evener_rank_list){0};
    if (!status && !(rank_list->ranks = calloc(count, sizeof *rank_list->ranks)))
        return evener_no_memory(error);
    for (const evener_app *app = apps->apps; app < apps->apps + apps->count; app++)
        for (int64_t copy = 0; copy < app->ranks && !status; copy++) {
            const evener_placement *place = places->count ? &places->ranks[rank_list->count] : NULL;
            evener_host_name listed = listed_host(app->host ? app->host : "+n0", copy);
            evener_listed_rank *entry = &rank_list->ranks[rank_list->count++];
            *entry = (evener_listed_rank){.app = app, .core_list = place ? place->core_list : NULL};
            if (named)
                status = set_host(entry, place ? place->host : listed.text, known, only_known, error);
        }
    return status;
}

void evener_rank_list_free(evener_rank_list *rank_list)
{
    for (size_t rank = 0; rank < rank_list->count; rank++)
        free(rank_list->ranks[rank].host);
    free(rank_list->ranks);
    *rank_list = (evener_rank_list){0};
}
