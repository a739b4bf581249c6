/* The run's folder while it is unfinished, with a journal of the trials from which --resume goes on. Rank 0 only. */
#ifndef EVENER_BUILDER_JOURNAL_H
#define EVENER_BUILDER_JOURNAL_H

#include "builder/inventory.h"

/* Starts zeroed. */
typedef struct {
    FILE *stream;
    char path[PATH_MAX];
    size_t trials;
    bool is_new;
} builder_journal;

/* Sets inventory->run.folder to a new run's, or with --resume to the interrupted one's if that had the same classes. */
evener_status journal_open(const builder_settings *settings, builder_inventory *inventory, builder_journal *journal,
                           evener_error *error);
/* Records the earlier trials in the series of each class. */
void journal_replay(builder_journal *journal, evener_series all_series[], int classes);
evener_status journal_add(builder_journal *journal, int class_id, const evener_trial *trial, evener_error *error);
/* A complete run loses its journal. A new one in which nothing was measured is removed. */
void journal_close(builder_journal *journal, const evener_run *run, bool complete);

#endif
