/* Reading the appfiles and rankfiles of Open MPI. */
#ifndef EVENER_LAUNCH_READ_H
#define EVENER_LAUNCH_READ_H

#include <stdint.h>

#include "base/words.h"
#include "platform/hosts.h"

/* mpirun takes an option with one dash or two. */
#define evener_option_is(option, ...) evener_is_one_of((option) + strspn((option), "-"), __VA_ARGS__)

/* A line: mpirun's options, then a program and its arguments. */
typedef struct {
    evener_words words;
    size_t program;   /* its index among the words */
    int64_t ranks;    /* 0 if there is no -np */
    const char *host; /* the value of -host; NULL if there is none */
} evener_app;

/* The value of -host is HOST[:SLOTS],... This reads its first item, and returns the rest, or NULL after the last. */
const char *evener_listed_host(const char *list, evener_host_name *name, int64_t *slots);

typedef struct {
    size_t count;
    evener_app *apps;
} evener_appfile;

/* Splits lines as evener_words_split does. Free it even after a failure. */
evener_status evener_appfile_read(const char *path, evener_appfile *file, evener_error *error);
/* Appends a line, and takes over its words even if it fails. */
evener_status evener_appfile_add(evener_appfile *file, evener_words *line, evener_error *error);
void evener_appfile_free(evener_appfile *file);

typedef struct {
    int64_t rank;
    char *host, *core_list;
} evener_placement;

typedef struct {
    size_t count;
    evener_placement *ranks; /* in the order of their numbers */
} evener_rankfile;

/* Free it even after a failure. */
evener_status evener_rankfile_read(const char *path, evener_rankfile *file, evener_error *error);
evener_status evener_rankfile_add(evener_rankfile *file, int64_t rank, const char *host, const char *core_list,
                                  evener_error *error);
void evener_rankfile_free(evener_rankfile *file);

#endif
