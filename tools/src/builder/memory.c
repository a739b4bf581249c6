/* Dividing a node's free memory between the ranks that measure on it. */
#include "builder/builder.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "platform/memory.h"

/* The rest is for libraries' own buffers and the system. */
#define USABLE 0.85

/* The largest size that has to be measured. */
static int64_t required_size(const evener_series *series)
{
    int64_t sizes[EVENER_MOST_ASKED];

    return series->request.exact ? sizes[evener_series_asked(series, sizes) - 1] : series->request.least;
}

/* The most that a class gets when all get equal parts, and those that want less leave the rest to the others. */
static double fair_part(const double wanted[], int classes, double bytes)
{
    double part = 0;

    for (int round = 0; round < classes; round++) {
        double left = bytes;
        int hungry = 0;
        for (int class_id = 0; class_id < classes; class_id++)
            if (wanted[class_id] > part)
                hungry++;
            else
                left -= wanted[class_id];
        if (!hungry)
            break;
        part = left / hungry;
    }
    return part;
}

/* Doubles before it bisects, so that the routine is not asked about sizes far beyond any memory. */
static int64_t largest_within(const builder_member *member, int64_t fits, int64_t most, double bytes)
{
    while (fits < most) {
        int64_t d = evener_min(2 * fits, fits + (most - fits + 1) / 2);
        if (member_memory(member, d) <= bytes)
            fits = d;
        else
            most = d - 1;
    }
    return fits;
}

static evener_status divide(const evener_job *job, const builder_inventory *inventory, const builder_member *member,
                            double wanted[], evener_series *series, evener_error *error)
{
    int64_t required = required_size(series), top = evener_min(series->request.most, member->limit);
    double usable = USABLE * (double)evener_host_memory().available, need = member_memory(member, required), node_need;

    MPI_Bcast(&usable, 1, MPI_DOUBLE, 0, job->node);
    MPI_Allreduce(&need, &node_need, 1, MPI_DOUBLE, MPI_SUM, job->node);
    double more = fmax(member_memory(member, largest_within(member, required, top, usable)) - need, 0);
    wanted[inventory->mine] = more;
    MPI_Allreduce(MPI_IN_PLACE, wanted, inventory->classes, MPI_DOUBLE, MPI_SUM, job->node);

    if (required > top)
        return evener_fail(error, EVENER_NO_ROOM, "d = %" PRId64 " is above the device's limit of %" PRId64 " units",
                           required, member->limit);
    if (node_need > usable)
        return evener_fail(error, EVENER_NO_ROOM,
                           "d = %" PRId64 " takes %s; the node's ranks need %s together, and may use %s. Lower %s",
                           required, evener_bytes_label(need).text, evener_bytes_label(node_need).text,
                           evener_bytes_label(usable).text, series->request.exact ? "-U" : "-L");

    double part = fair_part(wanted, inventory->classes, usable - node_need);
    double granted = wanted[inventory->mine] > part ? more * part / wanted[inventory->mine] : more;
    series->ceiling = largest_within(member, required, top, need + granted);
    return EVENER_OK;
}

evener_status memory_find_ceiling(const evener_job *job, MPI_Comm team, const builder_inventory *inventory,
                                  const builder_member *member, evener_series *series, evener_error *error)
{
    double *wanted = calloc((size_t)inventory->classes, sizeof *wanted);
    evener_status status = evener_agree(job->all, wanted ? EVENER_OK : evener_no_memory(error), error);

    if (wanted && !status)
        status = evener_agree(job->all, divide(job, inventory, member, wanted, series, error), error);
    free(wanted);
    if (status)
        return status;

    MPI_Allreduce(MPI_IN_PLACE, &series->ceiling, 1, MPI_INT64_T, MPI_MIN, team);
    if (series->ceiling < series->request.most)
        series->skip = series->ceiling == member->limit ? EVENER_SKIP_DEVICE_LIMIT : EVENER_SKIP_HOST_MEMORY;
    return EVENER_OK;
}
