/* One rank's routine and device. */
#include "builder/builder.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/plugin.h"
#include "base/words.h"

/* Keys that say where a device is, not what it is. */
static bool is_place(const char *key)
{
    return evener_is_one_of(key, "g", "node", "device-id");
}

static evener_status merge_kind(evener_facts *facts, const evener_facts *more, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < more->count && !status; i++)
        if (!is_place(more->items[i].key))
            status = evener_facts_set(facts, error, more->items[i].key, "%s", more->items[i].value);
    return status;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const evener_fact *)a)->key, ((const evener_fact *)b)->key);
}

/* Without g and node, and in order of name, so that equal devices pool however their suboptions were typed. */
static evener_status set_suboptions(const evener_facts *options, evener_facts *facts, evener_error *error)
{
    evener_facts sorted = {0};
    evener_status status = merge_kind(&sorted, options, error);

    if (!status && sorted.count) {
        qsort(sorted.items, sorted.count, sizeof *sorted.items, by_key);
        char *text = evener_options_text(&sorted);
        status = text ? evener_facts_set(facts, error, "suboptions", "%s", text) : evener_no_memory(error);
        free(text);
    }
    evener_facts_free(&sorted);
    return status;
}

static evener_status describe(const evener_job *job, const builder_settings *settings, const evener_facts *given,
                              builder_member *member, evener_error *error)
{
    const evener_size_request *request = &settings->method.request;
    evener_facts *facts = &member->facts;
    evener_status status;

    member->limit = INT64_MAX;
    if ((status = evener_facts_set(facts, error, "routine", "%s", member->routine->name)) ||
        (status = evener_facts_set(facts, error, "device", "%s", job->binding.processor)) ||
        (status = evener_facts_set(facts, error, "threads", "%d", job->binding.threads)) ||
        (status = merge_kind(facts, given, error)) || (status = set_suboptions(&settings->options, facts, error)) ||
        (status = evener_facts_set(facts, error, "asked", "-L%" PRId64 " -U%" PRId64 " %s", request->least,
                                   request->most, settings_flags(&settings->method).text)) ||
        (status = evener_facts_real(facts, "unit-flops", &member->unit_flops, error)) ||
        (status = evener_facts_real(facts, "unit-bytes", &member->unit_bytes, error)) ||
        (status = evener_facts_integer(facts, "limit", 0, INT64_MAX, &member->limit, error)))
        return status;
    if (member->sharers > 1)
        status = evener_facts_set(facts, error, "sharers", "%d", member->sharers);
    if (!status && job->binding.crowded)
        status = evener_facts_set(facts, error, "crowded", "fewer cores of its own than threads");
    return status;
}

static evener_status open_device(const builder_settings *settings, builder_member *member, evener_facts *given,
                                 evener_error *error)
{
    evener_status status = evener_routine_load(settings->library, &member->routine, error);

    if (status || (status = evener_options_check(&settings->options, member->routine->options, error)))
        return status;
    evener_describe(error, "%s failed, and gave no reason", member->routine->name);
    if (member->routine->open && (status = member->routine->open(&settings->options, &member->device, given, error)))
        return status;
    member->opened = true;
    return member->routine->command ? member->routine->command(&settings->options, &member->command, error) : EVENER_OK;
}

evener_status member_open(evener_job *job, builder_settings *settings, builder_member *member, evener_error *error)
{
    evener_facts given = {0};
    evener_status status = evener_job_bind(job, &settings->options, error);

    if (!status)
        status = evener_agree(job->all, open_device(settings, member, &given, error), error);
    if (!status) {
        member->sharers = evener_job_sharers(job, evener_facts_get(&given, "device-id"));
        status = evener_agree(job->all, describe(job, settings, &given, member, error), error);
    }
    evener_facts_free(&given);
    return status;
}

evener_status member_calibrate(const evener_job *job, builder_member *member, evener_error *error)
{
    evener_status status = EVENER_OK;
    double rate;

    if (member->routine->calibrate)
        status = member->routine->calibrate(member->device, member->sharers, &member->rates, error);
    for (size_t i = 0; i < member->rates.count && !status; i++)
        status = evener_facts_real(&member->rates, member->rates.items[i].key, &rate, error);
    return evener_agree(job->all, status, error);
}

void member_close(builder_member *member)
{
    if (member->opened && member->routine->close)
        member->routine->close(member->device);
    evener_facts_free(&member->facts);
    evener_facts_free(&member->rates);
    evener_facts_free(&member->command);
}

double member_memory(const builder_member *member, int64_t d)
{
    if (!member->routine->memory)
        return (double)d * member->unit_bytes;

    int64_t bytes = member->routine->memory(member->device, d);
    return bytes < 0 ? INFINITY : (double)bytes;
}
