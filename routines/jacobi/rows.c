#include "rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "platform/memory.h"
#include "system.h"

enum { DEFAULT_ORDER = 4096, LARGEST_ORDER = 1 << 21, ROW_ALIGNMENT = 256 };

evener_status jacobi_open(const evener_facts *options, jacobi_rows *rows, evener_error *error)
{
    evener_status status;

    *rows = (jacobi_rows){.n = DEFAULT_ORDER};
    if ((status = evener_facts_integer(options, "n", 1, LARGEST_ORDER, &rows->n, error)) ||
        (status = evener_device_open(options, DEFAULT_BACKEND, &rows->device, error)))
        return status;

    rows->pitch = evener_round_up((rows->n + 1) * (int64_t)sizeof(double), ROW_ALIGNMENT);
    void *matrix = mmap(NULL, (size_t)(rows->n * rows->pitch), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (matrix == MAP_FAILED)
        return evener_fail(error, EVENER_NO_ROOM, "n=%" PRId64 " needs %s of address space, which the system refuses",
                           rows->n, evener_bytes_label((double)(rows->n * rows->pitch)).text);
    rows->matrix = matrix;
    madvise(matrix, (size_t)(rows->n * rows->pitch), MADV_HUGEPAGE);

    rows->x = calloc((size_t)rows->n + 1, sizeof *rows->x);
    rows->next = calloc((size_t)rows->n, sizeof *rows->next);
    if (!rows->x || !rows->next)
        return evener_no_memory(error);
    rows->x[rows->n] = -1;
    return EVENER_OK;
}

void jacobi_close(jacobi_rows *rows)
{
    jacobi_gpu_unload(rows);
    evener_device_close(&rows->device);
    if (rows->matrix)
        munmap(rows->matrix, (size_t)(rows->n * rows->pitch));
    free(rows->x);
    free(rows->next);
}

/* Gives the system back the pages that lie wholly within these rows. */
static void let_go(const jacobi_rows *rows, int64_t from, int64_t to)
{
    int64_t page = sysconf(_SC_PAGESIZE);
    int64_t start = evener_round_up(from * rows->pitch, page), end = to * rows->pitch / page * page;

    if (end > start)
        madvise(rows->matrix + start, (size_t)(end - start), MADV_DONTNEED);
}

evener_status jacobi_adopt(jacobi_rows *rows, int64_t first, int64_t count, evener_error *error)
{
    jacobi_gpu_unload(rows);
    let_go(rows, 0, first);
    let_go(rows, first + count, rows->n);
    rows->first = first;
    rows->count = count;
    return count && evener_device_is_gpu(&rows->device) ? jacobi_gpu_load(rows, error) : EVENER_OK;
}

evener_status jacobi_make(jacobi_rows *rows, int64_t first, int64_t count, evener_error *error)
{
    int64_t bytes = (count - rows->count) * rows->pitch, available = evener_host_memory().available;

    if (bytes > available)
        return evener_fail(error, EVENER_NO_ROOM, "%" PRId64 " rows need %s more memory, and %s is free", count,
                           evener_bytes_label((double)bytes).text, evener_bytes_label((double)available).text);
    for (int64_t i = first; i < first + count; i++)
        if (i < rows->first || i >= rows->first + rows->count)
            jacobi_make_row(rows->n, i, (double *)jacobi_row(rows, i));
    return jacobi_adopt(rows, first, count, error);
}

/* The product that gives the residuals of `count` rows. */
static evener_shape jacobi_shape(const jacobi_rows *rows, int64_t count)
{
    return (evener_shape){.type = EVENER_D,
                          .trans_a = EVENER_TRANSPOSED,
                          .m = count,
                          .n = 1,
                          .k = rows->n + 1,
                          .alpha = {1},
                          .lda = rows->pitch / (int64_t)sizeof(double),
                          .ldb = rows->n + 1,
                          .ldc = count};
}

evener_status jacobi_sweep(jacobi_rows *rows, evener_error *error)
{
    const evener_device *device = &rows->device;
    evener_product product = {jacobi_shape(rows, rows->count), jacobi_row(rows, rows->first), rows->x, rows->next};
    double start = evener_now();

    if (!rows->count)
        return EVENER_OK;
    evener_status status = evener_device_is_gpu(device) ? evener_execute(device, &rows->graph, NULL, error)
                                                        : device->backend->multiply(device->handle, &product, error);
    for (int64_t i = rows->first; i < rows->first + rows->count; i++) {
        double *residual = &rows->next[i - rows->first];
        *residual = rows->x[i] - *residual / ((const double *)jacobi_row(rows, i))[i];
    }
    evener_device_throttle(device, start, 2 * (double)rows->n * (double)rows->count);
    return status;
}
