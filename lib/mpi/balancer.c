#include "mpi/balancer.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/range.h"
#include "mpi/job.h"

static evener_status check_settings(const evener_balance_settings *settings, evener_error *error)
{
    if (settings->count < 0 || settings->count > INT_MAX)
        return evener_fail(error, EVENER_BAD_INPUT, "count is %" PRId64 "; it must be from 0 to %d", settings->count,
                           INT_MAX);
    if (settings->limit && settings->count > settings->limit)
        return evener_fail(error, EVENER_BAD_INPUT, "count is %" PRId64 ", above the limit of %" PRId64,
                           settings->count, settings->limit);
    if (settings->iterations < 0 || !(settings->unit_seconds >= 0) || !(settings->tolerance >= 0))
        return evener_fail(error, EVENER_BAD_INPUT, "iterations, unit_seconds and tolerance must be zero or more");
    return EVENER_OK;
}

static evener_status allocate(evener_balancer *self, evener_error *error)
{
    size_t size = (size_t)self->size;

    self->times = calloc(size, sizeof *self->times);
    self->counts = calloc(6 * size, sizeof *self->counts);
    if (!self->times || !self->counts)
        return evener_no_memory(error);
    self->shares.counts = self->counts;
    self->shares.offsets = self->offsets = self->counts + size;
    self->shares.send_counts = self->send_counts = self->counts + 2 * size;
    self->shares.send_offsets = self->send_offsets = self->counts + 3 * size;
    self->shares.receive_counts = self->receive_counts = self->counts + 4 * size;
    self->shares.receive_offsets = self->receive_offsets = self->counts + 5 * size;
    return evener_balance_open(&self->balance, size, error);
}

static evener_status share_settings(evener_balancer *self, const evener_balance_settings *settings, evener_error *error)
{
    evener_balance *balance = &self->balance;
    int64_t limit = settings->limit ? settings->limit : EVENER_NO_LIMIT, units = 0;

    MPI_Allgather(&settings->count, 1, MPI_INT64_T, balance->shares, 1, MPI_INT64_T, self->comm);
    MPI_Gather(&limit, 1, MPI_INT64_T, balance->limits, 1, MPI_INT64_T, 0, self->comm);
    balance->iterations = settings->iterations;
    balance->unit_seconds = settings->unit_seconds;
    if (settings->tolerance > 0)
        balance->tolerance = settings->tolerance;

    for (int i = 0; i < self->size; i++)
        units += balance->shares[i];
    if (units < 1 || units > INT_MAX)
        return evener_fail(error, EVENER_BAD_INPUT, "the ranks hold %" PRId64 " units; there must be from 1 to %d",
                           units, INT_MAX);
    evener_balancer_publish(self, false);
    return EVENER_OK;
}

evener_status evener_balancer_open(MPI_Comm comm, const evener_balance_settings *settings, evener_balancer **balancer,
                                   evener_error *error)
{
    error = error ? error : &(evener_error){0};
    evener_balancer *self = calloc(1, sizeof *self);
    evener_status status = evener_agree(comm, self ? check_settings(settings, error) : evener_no_memory(error), error);

    *balancer = NULL;
    if (status || !self) {
        free(self);
        return status;
    }
    MPI_Comm_dup(comm, &self->comm);
    MPI_Comm_rank(comm, &self->rank);
    MPI_Comm_size(comm, &self->size);
    if ((status = evener_agree(comm, allocate(self, error), error)) || (status = share_settings(self, settings, error)))
        evener_balancer_close(self);
    else
        *balancer = self;
    return status;
}

evener_status evener_balancer_open_fortran(MPI_Fint comm, const evener_balance_settings *settings,
                                           evener_balancer **balancer, evener_error *error)
{
    return evener_balancer_open(MPI_Comm_f2c(comm), settings, balancer, error);
}

void evener_balancer_close(evener_balancer *balancer)
{
    if (!balancer)
        return;
    MPI_Comm_free(&balancer->comm);
    evener_balance_close(&balancer->balance);
    free(balancer->times);
    free(balancer->counts);
    free(balancer);
}

const evener_shares *evener_balancer_shares(const evener_balancer *balancer)
{
    return &balancer->shares;
}

evener_status evener_check_seconds(double seconds, evener_error *error)
{
    if (!isfinite(seconds) || seconds < 0)
        return evener_fail(error, EVENER_BAD_INPUT, "the time is %g; it must be finite, and zero or more", seconds);
    return EVENER_OK;
}

evener_status evener_balancer_gather(evener_balancer *balancer, evener_status mine, double seconds, evener_error *error)
{
    evener_status status = evener_agree(balancer->comm, mine, error);

    if (!status)
        MPI_Gather(&seconds, 1, MPI_DOUBLE, balancer->times, 1, MPI_DOUBLE, 0, balancer->comm);
    return status;
}

/* Cuts this rank's range at the bounds of everyone's ranges. */
static void cut(const evener_balancer *self, evener_range own, int counts[], int offsets[])
{
    for (int i = 0, offset = 0; i < self->size; offset += counts[i++]) {
        counts[i] = (int)evener_range_common(own, (evener_range){self->offsets[i], self->counts[i]}).count;
        offsets[i] = offset;
    }
}

static void take_shares(evener_balancer *self)
{
    for (int i = 0, offset = 0; i < self->size; offset += self->counts[i++]) {
        self->counts[i] = (int)self->balance.shares[i];
        self->offsets[i] = offset;
    }
    self->shares.first = self->offsets[self->rank];
    self->shares.count = self->counts[self->rank];
}

void evener_balancer_publish(evener_balancer *balancer, bool moving)
{
    int64_t *fresh = balancer->balance.shares;
    int first = 0;

    MPI_Bcast(fresh, balancer->size, MPI_INT64_T, 0, balancer->comm);
    if (!moving)
        take_shares(balancer);

    balancer->shares.changed = false;
    for (int i = 0; i < balancer->size; i++) {
        balancer->shares.changed |= fresh[i] != balancer->counts[i];
        first += i < balancer->rank ? (int)fresh[i] : 0;
    }
    evener_shares old = balancer->shares;
    cut(balancer, (evener_range){first, fresh[balancer->rank]}, balancer->receive_counts, balancer->receive_offsets);
    take_shares(balancer);
    cut(balancer, (evener_range){old.first, old.count}, balancer->send_counts, balancer->send_offsets);
}

evener_status evener_balancer_step(evener_balancer *balancer, double seconds, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    double cost = 0;
    evener_status status = evener_balancer_gather(balancer, evener_check_seconds(seconds, error), seconds, error);

    if (!status) {
        if (balancer->shares.changed)
            MPI_Reduce(&balancer->move_seconds, &cost, 1, MPI_DOUBLE, MPI_MAX, 0, balancer->comm);
        if (balancer->rank == 0 && !(status = evener_balance_moved(&balancer->balance, cost, error)))
            status = evener_balance_step(&balancer->balance, balancer->times, error);
        status = evener_agree(balancer->comm, status, error);
    }
    balancer->move_seconds = 0;
    evener_balancer_publish(balancer, true);
    return status;
}

evener_status evener_balancer_move(evener_balancer *balancer, void **array, size_t unit_bytes, evener_error *error)
{
    error = error ? error : &(evener_error){0};
    const evener_shares *shares = &balancer->shares;
    double start = evener_now();
    evener_status status = EVENER_OK;
    void *fresh = NULL;
    MPI_Datatype unit;

    if (!shares->changed)
        return EVENER_OK;
    if (unit_bytes < 1 || unit_bytes > INT_MAX)
        status = evener_fail(error, EVENER_BAD_INPUT, "a unit has %zu bytes; it must have from 1 to %d", unit_bytes,
                             INT_MAX);
    else if (!(fresh = malloc((size_t)shares->count * unit_bytes + 1)))
        status = evener_no_memory(error);
    if ((status = evener_agree(balancer->comm, status, error))) {
        free(fresh);
        return status;
    }

    MPI_Type_contiguous((int)unit_bytes, MPI_BYTE, &unit);
    MPI_Type_commit(&unit);
    MPI_Alltoallv(*array, shares->send_counts, shares->send_offsets, unit, fresh, shares->receive_counts,
                  shares->receive_offsets, unit, balancer->comm);
    MPI_Type_free(&unit);
    free(*array);
    *array = fresh;
    evener_balancer_moved(balancer, evener_now() - start);
    return EVENER_OK;
}

void evener_balancer_moved(evener_balancer *balancer, double seconds)
{
    if (isfinite(seconds) && seconds > 0)
        balancer->move_seconds += seconds;
}
