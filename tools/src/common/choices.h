/* The options with which a user chooses hosts, devices and suboptions. */
#ifndef EVENER_TOOLS_CHOICES_H
#define EVENER_TOOLS_CHOICES_H

#include <argp.h>
#include <limits.h>

#include <evener/facts.h>

#include "base/words.h"
#include "platform/machine.h"

typedef struct {
    enum { CHOSE_NOTHING, CHOSE_ALL, CHOSE_NONE, CHOSE_LIST } kind;
    evener_cores list;
} chosen_set;

/* Starts zeroed. */
typedef struct {
    chosen_set gpus, cores;
    int threads;                 /* of a CPU rank; 0 for the default */
    evener_facts both, cpu, gpu; /* suboptions, by the kind of rank that they are for */
    evener_words words;          /* the options that gave all of the above */
    const char *machinefile;
    char mpirun[PATH_MAX]; /* a name, or an absolute path; empty for the default */
} choices;

/* For a command's `children`; its input is a choices. */
extern const struct argp_child choices_parser[], choices_parser_without_block[];

/* For a parser: a path that keeps its meaning in another folder. */
void choices_absolute(const char *name, char path[PATH_MAX]);

void choices_free(choices *chosen);

#endif
