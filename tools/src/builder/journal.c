/* One JSON value a line: the classes first, then the trials. Only ever appended to, so a kill tears one line at most.
 */
#include "builder/builder.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "common/program.h"

#define NAME "journal"
#define TRIAL "[i, I, f, f, I, i, i, f, f]"

/* Host names are left out: a job that is resubmitted gets other nodes of the same kind. */
static json_t *signature(const builder_inventory *inventory)
{
    json_t *object = json_object();

    json_object_set_new(object, "the number of ranks", json_sprintf("%zu", inventory->run.count));
    for (int class_id = 0; class_id < inventory->classes; class_id++) {
        const evener_facts *facts = &inventory->facts[class_id];
        for (size_t i = 0; i < facts->count; i++)
            json_object_set_new(object, evener_format("'%s' of class %d", facts->items[i].key, class_id).text,
                                json_string(facts->items[i].value));
        json_object_set_new(object, evener_format("the number of ranks in class %d", class_id).text,
                            json_sprintf("%d", inventory->members[class_id]));
    }
    return object;
}

/* The first key of `a` that has another value in `b`, or NULL. */
static const char *first_change(json_t *a, json_t *b)
{
    for (void *item = json_object_iter(a); item; item = json_object_iter_next(a, item))
        if (!json_equal(json_object_iter_value(item), json_object_get(b, json_object_iter_key(item))))
            return json_object_iter_key(item);
    return NULL;
}

static evener_status check_unchanged(json_t *then, json_t *now, const char *folder, evener_error *error)
{
    const char *key = first_change(then, now);

    if (!key && !(key = first_change(now, then)))
        return EVENER_OK;
    const char *was = json_string_value(json_object_get(then, key)), *is = json_string_value(json_object_get(now, key));
    return evener_fail(error, EVENER_BAD_INPUT,
                       "cannot resume %s: %s was %s, and is now %s; leave out --resume to start anew", folder, key,
                       was ? was : "not set", is ? is : "not set");
}

/* Takes over `value`. The line break comes first, to part this line from a torn one. */
static evener_status append(builder_journal *journal, json_t *value, evener_error *error)
{
    if (!value)
        return evener_no_memory(error);
    fseek(journal->stream, 0, SEEK_END);
    fputc('\n', journal->stream);
    json_dumpf(value, journal->stream, JSON_COMPACT);
    json_decref(value);
    return fflush(journal->stream) == 0 && !ferror(journal->stream) ? EVENER_OK
                                                                    : evener_file_error(error, journal->path);
}

/* The next line that is whole; NULL at the end. */
static json_t *next_value(FILE *stream)
{
    char *line = NULL;
    size_t size = 0;
    json_t *value = NULL;

    while (!value && getline(&line, &size, stream) >= 0)
        value = json_loads(line, 0, NULL);
    free(line);
    return value;
}

static evener_status choose_folder(const builder_settings *settings, evener_run *run, builder_journal *journal,
                                   evener_error *error)
{
    evener_status status = settings->method.resume ? evener_run_unfinished(settings->folder, run, error) : EVENER_OK;

    if (status || *run->folder)
        return status;
    if (settings->method.resume)
        program_say("%s holds no interrupted run; starting a new one", settings->folder);
    status = evener_run_begin(settings->folder, run, error);
    journal->is_new = !status;
    return status;
}

evener_status journal_open(const builder_settings *settings, builder_inventory *inventory, builder_journal *journal,
                           evener_error *error)
{
    const char *folder = inventory->run.folder;
    evener_status status = choose_folder(settings, &inventory->run, journal, error);

    if (status || (status = evener_path(journal->path, error, "%s/" NAME, folder)))
        return status;
    if (!(journal->stream = fopen(journal->path, "a+e")))
        return evener_file_error(error, journal->path);
    if (evener_locked_by_another(fileno(journal->stream))) {
        journal->is_new = false;
        return evener_fail(error, EVENER_BAD_INPUT, "another builder is still working in %s", folder);
    }

    json_t *then = next_value(journal->stream), *now = signature(inventory);
    status = then ? check_unchanged(then, now, folder, error) : append(journal, json_incref(now), error);
    json_decref(then);
    json_decref(now);
    return status;
}

static bool read_trial(json_t *value, int classes, int *class_id, evener_trial *trial)
{
    json_int_t d, repetitions;
    int purpose, skip;

    if (json_unpack(value, TRIAL, class_id, &d, &trial->point.time, &trial->point.interval, &repetitions, &purpose,
                    &skip, &trial->prepare, &trial->execute) != 0)
        return false;
    trial->point.d = d;
    trial->point.repetitions = repetitions;
    trial->purpose = (evener_purpose)purpose;
    trial->skip = (evener_skip_reason)skip;
    return *class_id >= 0 && *class_id < classes && d > 0 && skip >= 0 && skip <= EVENER_SKIP_SLOW &&
           (skip || trial->point.time > 0);
}

void journal_replay(builder_journal *journal, evener_series all_series[], int classes)
{
    rewind(journal->stream);
    for (json_t *value; (value = next_value(journal->stream)); json_decref(value)) {
        evener_trial trial;
        int class_id;
        if (read_trial(value, classes, &class_id, &trial) && trial.point.d <= all_series[class_id].request.most) {
            evener_series_record(&all_series[class_id], &trial);
            journal->trials++;
        }
    }
    if (!journal->is_new)
        program_say("resuming after %zu points in %s", journal->trials, journal->path);
}

evener_status journal_add(builder_journal *journal, int class_id, const evener_trial *trial, evener_error *error)
{
    const evener_point *point = &trial->point;

    journal->trials += !trial->skip;
    return append(journal,
                  json_pack(TRIAL, class_id, (json_int_t)point->d, point->time, point->interval,
                            (json_int_t)point->repetitions, (int)trial->purpose, (int)trial->skip, trial->prepare,
                            trial->execute),
                  error);
}

void journal_close(builder_journal *journal, const evener_run *run, bool complete)
{
    bool empty = journal->is_new && !journal->trials;
    evener_error ignored;

    if (journal->stream)
        fclose(journal->stream);
    if ((complete || empty) && !evener_path(journal->path, &ignored, "%s/" NAME, run->folder))
        unlink(journal->path);
    if (empty)
        rmdir(run->folder);
}
