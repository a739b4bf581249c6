#include "builder/report.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/number.h"
#include "common/program.h"

static const char *const purposes[] = {
    [EVENER_FOR_ASKED] = "",           [EVENER_FOR_GROWTH] = "",           [EVENER_FOR_SHARE] = ", a likely share",
    [EVENER_FOR_BEND] = ", at a bend", [EVENER_FOR_DOUBT] = ", once more",
};

static const char *const bars[] = {
    [EVENER_BAR_HOST_MEMORY] = "too big for this class's part of the node's free memory",
    [EVENER_BAR_DEVICE_LIMIT] = "above the device's limit",
    [EVENER_BAR_REFUSED] = "the routine has no room",
    [EVENER_BAR_SLOW] = "slower than -z or -Z allows",
};

void report_classes(const builder_census *census)
{
    for (int class_id = 0; class_id < census->classes; class_id++) {
        const evener_facts *facts = &census->facts[class_id];
        program_say("class %d: %d x %s (%s)", class_id, census->members[class_id], evener_facts_get(facts, "device"),
                    evener_facts_get(facts, "suboptions"));
        if (evener_facts_get(facts, "crowded"))
            program_say("warning: class %d, from rank %d, is crowded: a rank has fewer cores of its own than threads, "
                        "and its model will say so",
                        class_id, census->leaders[class_id]);
    }
}

void report_links(const evener_run *run)
{
    const evener_run_rank *slow = run->ranks, *fast = run->ranks;

    for (const evener_run_rank *rank = run->ranks; rank < run->ranks + run->count; rank++) {
        slow = rank->bandwidth < slow->bandwidth ? rank : slow;
        fast = rank->bandwidth > fast->bandwidth ? rank : fast;
    }
    if (fast->bandwidth > 0)
        program_say("network: from %s/s and %.0f us on %s to %s/s and %.0f us on %s",
                    evener_bytes_label(slow->bandwidth).text, 1e6 * slow->latency, slow->host,
                    evener_bytes_label(fast->bandwidth).text, 1e6 * fast->latency, fast->host);
}

void report_trial(int class_id, double elapsed, const evener_trial *trial, const evener_error *refusal)
{
    const evener_point *point = &trial->point;

    if (trial->bar)
        program_say("%5.1f s  class %d  d = %-6" PRId64 " given up: %s", elapsed, class_id, point->d,
                    trial->bar == EVENER_BAR_REFUSED ? refusal->message : bars[trial->bar]);
    else
        program_say("%5.1f s  class %d  d = %-6" PRId64 " %.3e s +- %.1f%% from %" PRId64 " runs%s", elapsed, class_id,
                    point->d, point->time, 100 * point->interval / point->time, point->repetitions,
                    purposes[trial->purpose]);
}

/* Adds to the fact left-out the sizes from `low` to `high` that were asked for and not measured. */
static evener_status note_missing(const evener_survey *survey, int64_t low, int64_t high, const char *why,
                                  evener_facts *facts, evener_error *error)
{
    int64_t sizes[EVENER_MOST_ASKED];
    size_t missing = 0;

    for (size_t i = 0, count = evener_survey_asked(survey, sizes); i < count; i++)
        if (sizes[i] >= low && sizes[i] <= high && !evener_survey_has(survey, sizes[i]))
            sizes[missing++] = sizes[i];
    if (!missing)
        return EVENER_OK;

    const char *earlier = evener_facts_get(facts, "left-out");
    char which[80];
    if (missing == 1)
        snprintf(which, sizeof which, "d = %" PRId64, sizes[0]);
    else
        snprintf(which, sizeof which, "%zu sizes from %" PRId64 " to %" PRId64, missing, sizes[0], sizes[missing - 1]);
    return evener_facts_set(facts, error, "left-out", "%s%s%s: %s", earlier ? earlier : "", earlier ? "; " : "", which,
                            why);
}

static evener_status note_limits(const evener_survey *survey, evener_facts *facts, evener_error *error)
{
    int64_t sizes[EVENER_MOST_ASKED];
    evener_status status = note_missing(survey, 1, survey->ceiling, "no time within --time-limit", facts, error);

    if (!status)
        status = note_missing(survey, survey->ceiling + 1, INT64_MAX, bars[survey->bar], facts, error);
    if (!status && survey->bar == EVENER_BAR_REFUSED)
        status = evener_facts_set(facts, error, "limit", "%" PRId64, survey->trials[survey->count - 1].point.d);
    if (survey->request.growing && evener_survey_asked(survey, sizes) == EVENER_MOST_ASKED)
        program_say("warning: method 1 stops after %d sizes, here at %" PRId64 "; raise -c or lower -g",
                    EVENER_MOST_ASKED, sizes[EVENER_MOST_ASKED - 1]);
    return status;
}

static const char *model_file(const builder_census *census, int class_id)
{
    return census->run.ranks[census->leaders[class_id]].model;
}

static evener_status write_model(builder_census *census, int class_id, const evener_survey *survey, evener_error *error)
{
    evener_facts *facts = &census->facts[class_id];
    evener_model model = {0};
    char path[PATH_MAX];
    evener_status status = note_limits(survey, facts, error);

    if (!status && !(status = evener_facts_set(facts, error, "ranks", "%d", census->members[class_id])) &&
        !(status = evener_facts_merge(&model.facts, facts, error)) &&
        !(status = evener_survey_model(survey, &model, error)) &&
        !(status = evener_path(path, error, "%s/%s", census->run.folder, model_file(census, class_id))))
        status = evener_model_write(path, &model, error);
    evener_model_free(&model);
    if (evener_facts_get(facts, "left-out"))
        program_say("class %d: left out %s", class_id, evener_facts_get(facts, "left-out"));
    return status;
}

static void print_table(const builder_census *census, const evener_survey surveys[])
{
    printf("%5s %6s %8s %9s %11s  %s\n", "ranks", "points", "from", "to", "time at top", "model");
    for (int class_id = 0; class_id < census->classes; class_id++) {
        const evener_survey *survey = &surveys[class_id];
        const evener_point *top = &survey->trials[survey->count - 1].point;
        printf("%5d %6zu %8" PRId64 " %9" PRId64 " %9.3g s  %s/%s\n", census->members[class_id], survey->count,
               survey->trials[0].point.d, top->d, top->time, census->run.folder, model_file(census, class_id));
    }
}

static json_t *result_json(const builder_census *census, const evener_survey surveys[])
{
    json_t *models = json_array();

    for (int class_id = 0; class_id < census->classes; class_id++) {
        const evener_facts *facts = &census->facts[class_id];
        json_t *sizes = json_array();
        for (size_t i = 0; i < surveys[class_id].count; i++)
            sizes = program_append(sizes, json_integer(surveys[class_id].trials[i].point.d));
        models = program_append(models,
                                json_pack("{s:s, s:s, s:i, s:o, s:s?}", "file", model_file(census, class_id), "device",
                                          evener_facts_get(facts, "device"), "ranks", census->members[class_id],
                                          "sizes", sizes, "left_out", evener_facts_get(facts, "left-out")));
    }
    return json_pack("{s:s, s:o}", "folder", census->run.folder, "models", models);
}

evener_status report_finish(builder_census *census, const evener_survey surveys[], bool json, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (int class_id = 0; class_id < census->classes && !status; class_id++)
        status = write_model(census, class_id, &surveys[class_id], error);
    if (status || (status = evener_run_finish(&census->run, error)))
        return status;
    if (json)
        return program_print_json(result_json(census, surveys), error);
    print_table(census, surveys);
    return EVENER_OK;
}
