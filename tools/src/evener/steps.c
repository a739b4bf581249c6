#include "evener/steps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/plugin.h"
#include "evener/review.h"

#define REPORT ".report"

evener_status step_build(const workplace *place, const launch_job *job, const char *into, bool quiet, evener_run *run,
                         evener_error *error)
{
    child_process child = {.name = "builder", .folder = into, .output = quiet ? CHILD_CAPTURED : CHILD_PROGRESS};
    evener_status status = launcher_run(place->launch, job, &child, error);

    free(child.text);
    if (!status && !(status = evener_run_read(into, run, error)) && run->count != job->apps.count)
        return evener_fail(error, EVENER_BAD_INPUT,
                           "the builders did not form one job; is the launcher that of the MPI which Evener was built "
                           "with, " MPIRUN_PROGRAM "?");
    return status;
}

/* Its table is dropped: mxm_col prints the shares, beside those executed. */
evener_status step_partition(const workplace *place, int64_t n, const char *algorithm, evener_error *error)
{
    char program[PATH_MAX];
    evener_label size = evener_format("n=%" PRId64, n);
    child_process child = {.name = "partitioner", .folder = place->folder, .output = CHILD_CAPTURED};
    evener_status status = evener_program_path("tools", "partitioner", program, error);

    if (!status)
        status =
            child_run((char *[]){program, "-l", "mxm", "-o", size.text, "-a", (char *)algorithm, NULL}, &child, error);
    if (status && !child_signalled())
        review_multiply(&place->origins, NULL);
    free(child.text);
    return status;
}

static void review_report(const workplace *place, const char *path, bool failed)
{
    json_t *report = failed ? NULL : json_load_file(path, 0, NULL);

    if (!child_signalled())
        review_multiply(&place->origins, report);
    json_decref(report);
    unlink(path);
}

evener_status step_multiply(const workplace *place, char **arguments, char **text, evener_error *error)
{
    char appfile[PATH_MAX], rankfile[PATH_MAX], report[PATH_MAX];
    evener_words words = {0};
    child_process child = {.name = "mxm_col", .folder = place->folder, .output = text ? CHILD_CAPTURED : CHILD_RESULTS};

    evener_words_extend(&words, arguments);
    evener_words_add(&words, "--report=" REPORT);

    launch_job job = {.arguments = words.items};
    evener_status status = words.incomplete ? evener_no_memory(error) : EVENER_OK;
    if (!status && !(status = evener_path(report, error, "%s/" REPORT, place->folder)) &&
        !(status = evener_path(appfile, error, "%s/appfile_mxm", place->folder)) &&
        !(status = evener_path(rankfile, error, "%s/rankfile", place->folder)) &&
        !(status = launch_job_read(appfile, rankfile, &job, error))) {
        status = launcher_run(place->launch, &job, &child, error);
        review_report(place, report, status);
    }
    if (text)
        *text = child.text;
    launch_job_free(&job);
    evener_words_free(&words);
    return status;
}
