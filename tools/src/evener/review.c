#include "evener/review.h"

#include <math.h>
#include <time.h>

#include <evener/model.h>

#include "base/file.h"
#include "base/number.h"
#include "blas3/product.h"
#include "runtime/rates.h"

#define TOLERANCE 1.5 /* the factor by which a time may be off */
#define SHORTEST 0.05 /* seconds; a shorter time is mostly noise */

enum { LEAST_TRUST = 60, MOST_TRUST = 86400 }; /* seconds */
enum { SIDE = 2048 };                          /* of the product at which rates are compared */

/* Times on the calendar; 0 for never. */
typedef struct {
    json_int_t measured, checked, due;
} history;

static history read_history(const char *folder, char path[PATH_MAX])
{
    json_t *saved =
        evener_path(path, &(evener_error){0}, "%s/review.json", folder) ? NULL : json_load_file(path, 0, NULL);
    const history past = {json_integer_value(json_object_get(saved, "measured")),
                          json_integer_value(json_object_get(saved, "checked")),
                          json_integer_value(json_object_get(saved, "due"))};

    json_decref(saved);
    return past;
}

/* Models are trusted for as long again as they have been right. A multiply may be mispredicted for other reasons, so a
 * recent check outweighs it. If the record is lost, they are due. */
void review_record(const char *folder, review_event event)
{
    const json_int_t now = time(NULL);
    char path[PATH_MAX];
    history past = read_history(folder, path);

    if (event == REVIEW_MEASURED || past.measured <= 0)
        past.measured = now;
    if (event == REVIEW_CHECKED)
        past.checked = now;
    past.due = event == REVIEW_DOUBTED ? evener_min(past.checked, now) + LEAST_TRUST
                                       : now + evener_min(evener_max(now - past.measured, LEAST_TRUST), MOST_TRUST);

    json_t *saved = json_pack("{s:I, s:I, s:I}", "measured", past.measured, "checked", past.checked, "due", past.due);
    json_dump_file(saved, path, 0);
    json_decref(saved);
}

bool review_is_due(const char *folder)
{
    char path[PATH_MAX];

    return read_history(folder, path).due <= time(NULL);
}

static bool differ(double a, double b)
{
    return a > TOLERANCE * b || b > TOLERANCE * a;
}

typedef enum { AS_PREDICTED, UNKNOWN, MISPREDICTED } verdict;

/* A rank may have stolen work, or lost it. One that had none says nothing of its model. */
static verdict judge(const json_t *part)
{
    const double planned = json_number_value(json_object_get(part, "planned")),
                 executed = json_number_value(json_object_get(part, "executed")),
                 predicted = json_number_value(json_object_get(part, "predicted")),
                 seconds = json_number_value(json_object_get(part, "seconds"));

    if (planned <= 0 || fmax(seconds, predicted) < SHORTEST)
        return UNKNOWN;
    return differ(seconds * planned, predicted * executed) ? MISPREDICTED : AS_PREDICTED;
}

void review_multiply(const evener_words *origins, const json_t *report)
{
    const json_t *parts = json_object_get(report, "parts");

    for (size_t first = 0; first < origins->count; first++) {
        const char *folder = origins->items[first];
        verdict worst = report ? AS_PREDICTED : MISPREDICTED;
        if (!*folder || evener_position(folder, (const char *const *)origins->items, strcmp) != (int)first)
            continue;
        for (size_t rank = first; rank < origins->count; rank++)
            if (strcmp(origins->items[rank], folder) == 0)
                worst = (verdict)evener_max(worst, judge(json_array_get(parts, rank)));
        if (worst != UNKNOWN)
            review_record(folder, worst == AS_PREDICTED ? REVIEW_CONFIRMED : REVIEW_DOUBTED);
    }
}

/* Starts zeroed. */
typedef struct {
    evener_model model;
    evener_curve *curve;
    evener_rates rates;
} device_model;

static evener_status read_device(const evener_run *run, size_t rank, device_model *device, evener_error *error)
{
    char path[PATH_MAX];
    evener_status status = evener_path(path, error, "%s/%s", run->folder, run->ranks[rank].model);

    if (status || (status = evener_model_read(path, &device->model, error)) ||
        (status = evener_rates_load(&device->model.facts, &device->rates, error)))
        return status;
    if (device->rates.product <= 0)
        return evener_fail(error, EVENER_BAD_INPUT, "%s has no rate.product", path);
    return evener_curve_fit(&device->model, EVENER_FIT_LINEAR, &device->curve, error);
}

static void free_device(device_model *device)
{
    evener_curve_free(device->curve);
    evener_model_free(&device->model);
}

evener_status review_files(const evener_run *cached, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t rank = 0; rank < cached->count && !status; rank++) {
        device_model device = {0};
        status = read_device(cached, rank, &device, error);
        free_device(&device);
    }
    return status;
}

static evener_status compare_devices(const device_model *then, const device_model *now, evener_error *error)
{
    const evener_point largest = now->model.points[now->model.count - 1];
    const evener_shape square = evener_plain_shape(EVENER_D, SIDE, SIDE, SIDE);
    const struct {
        const char *name;
        double then, now;
    } figures[] = {
        {"speed", 1 / evener_curve_time(then->curve, (double)largest.d), 1 / largest.time},
        {"speed", 1 / evener_rates_seconds(&then->rates, &square), 1 / evener_rates_seconds(&now->rates, &square)},
        {"link's speed", then->rates.upload, now->rates.upload},
        {"free memory", then->rates.memory, now->rates.memory}};

    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        if (differ(figures[i].then, figures[i].now))
            return evener_fail(error, EVENER_BAD_INPUT, "its %s is %.2g times that of its model", figures[i].name,
                               figures[i].now / figures[i].then);
    return EVENER_OK;
}

evener_status review_compare(const evener_run *cached, const evener_run *fresh, evener_error *error)
{
    for (size_t rank = 0; rank < cached->count; rank++) {
        device_model then = {0}, now = {0};
        evener_status status = evener_words_equal(&cached->ranks[rank].command, &fresh->ranks[rank].command)
                                   ? read_device(cached, rank, &then, error)
                                   : evener_fail(error, EVENER_BAD_INPUT, "it has another command");
        if (!status && !(status = read_device(fresh, rank, &now, error)))
            status = compare_devices(&then, &now, error);
        free_device(&then);
        free_device(&now);
        if (status)
            return evener_fail(error, status, "rank %zu: %s", rank, error->message);
    }
    return EVENER_OK;
}
