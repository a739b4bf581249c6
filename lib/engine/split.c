/* Choosing the devices for one product by its predicted time. */
#include "engine/private.h"

#include <math.h>
#include <stdlib.h>

#include "partition/level.h"

/* One more device must save this much, since it disturbs the others. */
static const double least_saving = 0.08;

/* The CPU works beside GPUs only if staging takes no more of its time than this: a BLAS's threads wait for each other,
 * so one that loses its core stalls them all. */
static const double most_staging = 0.1;

/* In a split along k the terms may take this part of the memory that A and B have. In int8, their roundings fit within
 * the bound of the whole only if k is long. */
static const double most_for_terms = 0.125;
enum { SHORTEST_INT8_K = 1 << 14 };

enum { EDGE = 8, REFINEMENTS = 3 };

double evener_engine_staging_rate(const evener_engine *engine)
{
    double rate = 0;

    for (size_t i = 1; i < engine->count; i++)
        rate += engine->members[i].worker.staging.rate;
    return rate;
}

double evener_staging_seconds(const evener_engine *engine, const evener_shape *s, unsigned staged)
{
    const double rate = evener_engine_staging_rate(engine);
    double bytes = 0;

    for (evener_matrix matrix = EVENER_A; matrix <= EVENER_RESULT; matrix++)
        bytes += (staged >> matrix & 1) * evener_matrix_bytes(s, matrix);
    return rate > 0 ? bytes / rate : 0;
}

static double time_at_speed(void *speeds, size_t device, int64_t length)
{
    return (double)length / ((const double *)speeds)[device];
}

/* Strips that end together at these speeds, which then become those on the strips. A GPU's time
 * takes too long to predict for the partitioner to ask for it at every length. */
static void cut_strips(evener_split *split, const evener_shape *shape, double speeds[])
{
    const int64_t length = split->along_k ? shape->k : evener_strips_length(shape), edge = shape->count ? 1 : EDGE;
    int64_t shares[EVENER_MOST_DEVICES], given = 0, first = 0;

    if (evener_level_cut(length, edge, split->count, time_at_speed, speeds, shares, &(evener_error){0})) {
        split->seconds = INFINITY;
        return;
    }
    split->seconds = 0;
    for (size_t i = 0; i < split->count; i++) {
        given += shares[i];
        const int64_t end = split->along_k ? given : evener_strip_end(shape, (double)given / (double)length);
        split->strips[i] = (evener_range){first, end - first};
        first += split->strips[i].count;

        const evener_shape own = evener_split_shape(split, shape, i);
        const double seconds = evener_worker_predict(split->workers[i], &own);
        const bool breaks_bound =
            split->along_k && shape->k < SHORTEST_INT8_K && split->workers[i]->predicted.tuning.int8;
        split->seconds = fmax(split->seconds, breaks_bound ? INFINITY : seconds);
        speeds[i] = isnormal(seconds) ? evener_flops(&own) / evener_flops(shape) / seconds : speeds[i];
    }
}

typedef struct {
    evener_worker *worker;
    double alone;
} candidate;

static int fastest_first(const void *a, const void *b)
{
    const double x = ((const candidate *)a)->alone, y = ((const candidate *)b)->alone;

    return (x > y) - (x < y);
}

static size_t list_candidates(evener_engine *engine, const evener_shape *shape, unsigned staged, unsigned pinnable,
                              size_t first, bool int8, candidate list[])
{
    size_t count = 0;

    for (size_t i = first; i < engine->count; i++) {
        evener_worker *worker = &engine->members[i].worker;
        if (!evener_member_is_open(&engine->members[i]) || engine->members[i].set_aside)
            continue;
        if (i > 0 && evener_gpu_lacks_routine(engine, &engine->members[i], shape))
            continue;
        worker->rates = engine->members[i].rates[shape->type];
        worker->rates.arithmetic = int8 ? worker->rates.arithmetic : EVENER_NATIVE;
        worker->rates.staged = staged;
        worker->rates.pinnable = pinnable;
        worker->rates.pin = worker->staging.pin;
        worker->rates.unpin = worker->staging.unpin;
        worker->rates.stage = evener_staging_rate(worker);
        list[count] = (candidate){worker, worker->rates.product > 0 ? evener_worker_predict(worker, shape) : INFINITY};
        count += isfinite(list[count].alone) != 0;
    }
    qsort(list, count, sizeof *list, fastest_first);

    const evener_worker *cpu = &engine->members[0].worker;
    if (count < 2 || evener_staging_seconds(engine, shape, staged) <= most_staging * list[0].alone)
        return count;
    if (list[0].worker == cpu)
        return 1;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (list[i].worker != cpu)
            list[kept++] = list[i];
    return kept;
}

static bool may_cut_k(const evener_split *split, const evener_shape *s)
{
    const double terms = (double)(split->count - 1) * (double)s->m * (double)s->n;

    return !s->count && s->routine <= EVENER_SYRK && terms <= most_for_terms * (double)(s->m + s->n) * (double)s->k;
}

/* The fastest cut that it finds. A term is written to fresh memory and then added, which is like staging it twice. */
static evener_split refine(const evener_engine *engine, evener_split trial, const evener_shape *shape,
                           const candidate list[])
{
    const double adding =
        trial.along_k ? 2 * (double)(trial.count - 1) * evener_staging_seconds(engine, shape, 1U << EVENER_RESULT) : 0;
    evener_split best = {.seconds = INFINITY};
    double speeds[EVENER_MOST_DEVICES];

    for (size_t i = 0; i < trial.count; i++)
        speeds[i] = 1 / list[i].alone;
    for (int round = 0; round < REFINEMENTS; round++) {
        cut_strips(&trial, shape, speeds);
        trial.seconds += adding;
        best = trial.seconds < best.seconds ? trial : best;
    }
    return best;
}

/* Nobody steals along k, so such a split must promise as much more as one more device must. */
evener_split evener_split_choose(evener_engine *engine, const evener_shape *shape, unsigned staged, unsigned pinnable,
                                 size_t first, bool int8)
{
    candidate list[EVENER_MOST_DEVICES];
    const size_t count = list_candidates(engine, shape, staged, pinnable, first, int8, list);

    if (count == 0)
        return (evener_split){.seconds = INFINITY};
    evener_split best = {1, {list[0].worker}, {{0, evener_strips_length(shape)}}, .seconds = list[0].alone};
    for (size_t i = 0; i < count; i++)
        if (list[i].worker->rates.arithmetic != EVENER_INT8_ALWAYS && list[i].worker->predicted.tuning.int8)
            best.int8 = list[i].worker->device.backend;
    evener_split trial = best;
    double sum = 1 / list[0].alone;
    for (size_t i = 1; i < count && best.seconds > 0; i++) {
        trial.workers[trial.count++] = list[i].worker;
        sum += 1 / list[i].alone;
        for (int along_k = 0; along_k <= may_cut_k(&trial, shape); along_k++) {
            const double goal = best.seconds * (1 - least_saving);
            trial.along_k = along_k;
            const evener_split found = 1 / sum < goal ? refine(engine, trial, shape, list) : best;
            best = found.seconds < goal ? found : best;
        }
    }
    return best;
}
