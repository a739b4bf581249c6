/* An appfile and a rankfile as a list of ranks, for launchers that read neither. */
#ifndef EVENER_LAUNCH_RANK_LIST_H
#define EVENER_LAUNCH_RANK_LIST_H

#include "launch/read.h"
#include "platform/hosts.h"

typedef struct {
    const evener_app *app;
    char *host;            /* NULL for every rank if the files name no host */
    const char *core_list; /* NULL without a rankfile */
} evener_listed_rank;

typedef struct {
    size_t count;
    evener_listed_rank *ranks;
} evener_rank_list;

/* It refers to the files, of which `places` may be empty. A host is spelled as in `known`, which also gives +n0 its
 * meaning; with `only_known` any other is refused. Free it even after a failure. */
evener_status evener_rank_list_make(const evener_appfile *apps, const evener_rankfile *places,
                                    const evener_hosts *known, bool only_known, evener_rank_list *rank_list,
                                    evener_error *error);
void evener_rank_list_free(evener_rank_list *rank_list);

#endif
