/* FuPerMod's conf_file: a line for each process, with HOST RANK BIND cpu|gpu [SUBOPTIONS]. */
#ifndef EVENER_LAUNCH_CONF_H
#define EVENER_LAUNCH_CONF_H

#include <evener/facts.h>

typedef struct {
    char *host;
    char *core_list;      /* NULL for na or all */
    evener_facts options; /* a GPU's have g, by default 0 */
} evener_conf_rank;

typedef struct {
    size_t count;
    evener_conf_rank *ranks; /* in the file's order; either all have a core list or none has */
} evener_conf;

/* Free it even after a failure. */
evener_status evener_conf_read(const char *path, evener_conf *conf, evener_error *error);
void evener_conf_free(evener_conf *conf);

#endif
