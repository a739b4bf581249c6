/* Partial models: the rounds of measuring that lib/partition/partial.c asks for. */
#include <math.h>

#include "base/clock.h"
#include "measure/timing.h"
#include "mpi/balancer.h"
#include "mpi/job.h"

#define PLAINLY_UNEQUAL 1.05
enum { MOST_SAMPLES = 30 };

/* Collective. Fills in the time of point->d, which may be 0. Its status need not be agreed. */
typedef evener_status measurer(MPI_Comm comm, const void *subject, evener_point *point, evener_error *error);

/* Gives rank 0 the times, and the mean of their relative standard errors. */
static evener_status measure_round(evener_balancer *self, measurer *measure, const void *subject, evener_model *model,
                                   double *noise, evener_error *error)
{
    evener_point point = {.d = self->shares.count};
    evener_status status = measure(self->comm, subject, &point, error);

    if (status == EVENER_NO_ROOM) {
        point.time = INFINITY;
        status = EVENER_OK;
    } else if (!status && !(status = evener_check_seconds(point.time, error)) && model && point.time > 0) {
        status = evener_model_add(model, point, error);
    }
    if ((status = evener_balancer_gather(self, status, point.time, error)))
        return status;

    double part = point.interval > 0 ? point.interval / 2 / point.time / self->size : 0;
    MPI_Reduce(&part, noise, 1, MPI_DOUBLE, MPI_SUM, 0, self->comm);
    return EVENER_OK;
}

static evener_status partition(evener_balancer *self, measurer *measure, const void *subject, evener_model *model,
                               evener_error *error)
{
    error = error ? error : &(evener_error){0};
    evener_status status = EVENER_OK;

    self->balance.rounds = 0;
    for (bool done = false; !done && !status;) {
        double noise = 0;
        if ((status = measure_round(self, measure, subject, model, &noise, error)))
            break;
        if (self->rank == 0)
            status = evener_partial_step(&self->balance, self->times, noise, &done, error);
        status = evener_agree(self->comm, status, error);
        MPI_Bcast(&done, 1, MPI_C_BOOL, 0, self->comm);
        evener_balancer_publish(self, false);
    }
    return status;
}

typedef struct {
    evener_timer *timer;
    void *data;
} callback;

static evener_status measure_callback(MPI_Comm comm, const void *subject, evener_point *point, evener_error *error)
{
    const callback *call = subject;

    (void)comm;
    evener_describe(error, "the timer failed");
    return point->d ? call->timer(call->data, point->d, &point->time, error) : EVENER_OK;
}

evener_status evener_balancer_measure(evener_balancer *balancer, evener_timer *timer, void *data, evener_model *model,
                                      evener_error *error)
{
    return partition(balancer, measure_callback, &(callback){timer, data}, model, error);
}

typedef struct {
    const evener_routine *routine;
    void *device;
} loaded_routine;

/* Collective. Whether to take another sample: if any rank wants one, unless the times are plainly unequal already. The
 * shares will change then, and more precision would be wasted. `point` is NULL on a rank that has none. */
static bool go_on(MPI_Comm comm, bool wanting, const evener_point *point)
{
    evener_error unused;
    double most[] = {wanting, point ? point->time - point->interval : 0,
                     point ? -(point->time + point->interval) : -INFINITY};

    /* This waits without taking a core from a rank that is still measuring. */
    evener_agree(comm, EVENER_OK, &unused);
    MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_DOUBLE, MPI_MAX, comm);
    return most[0] > 0 && most[1] < PLAINLY_UNEQUAL * -most[2];
}

/* The ranks start each sample together, as they would an iteration. The first is a warm-up. */
static evener_status measure_routine(MPI_Comm comm, const void *subject, evener_point *point, evener_error *error)
{
    const loaded_routine *loaded = subject;
    evener_precision precision = EVENER_DEFAULT_PRECISION;
    evener_work work;
    double samples[1 + MOST_SAMPLES], start = evener_now();
    evener_status status =
        point->d ? evener_work_prepare(loaded->routine, loaded->device, point->d, &work, error) : EVENER_OK;
    bool prepared = point->d && !status, wanting = prepared;

    for (size_t taken = 0; taken <= MOST_SAMPLES; taken++) {
        if (!go_on(comm, wanting && !status, point->repetitions >= precision.fewest ? point : NULL))
            break;
        if (!prepared || status || (status = evener_work_time(loaded->routine, &work, &samples[taken], error)))
            continue;
        if (taken == 0) {
            start = evener_now();
            continue;
        }
        *point = evener_estimate(point->d, samples + 1, taken, precision.confidence);
        wanting = !evener_enough(&precision, *point, (int64_t)taken, evener_now() - start);
    }
    if (prepared)
        evener_work_release(loaded->routine, &work);
    return status;
}

evener_status evener_balancer_measure_routine(evener_balancer *balancer, const evener_routine *routine, void *device,
                                              evener_model *model, evener_error *error)
{
    return partition(balancer, measure_routine, &(loaded_routine){routine, device}, model, error);
}
