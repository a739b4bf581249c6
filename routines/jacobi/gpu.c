/* A sweep on a GPU. Its workspace holds x, the residuals, the resident rows and two buffers for those that stream. */
#include <stdlib.h>

#include "base/number.h"
#include "rows.h"

enum { CHUNK_BYTES = 32 << 20, NUMBER = sizeof(double) };

/* x and the residuals take the room of a row each. */
static int64_t slot(const jacobi_rows *rows, int64_t row)
{
    return (2 + row) * rows->pitch;
}

static evener_operation copy(evener_lane lane, void *host, int64_t offset, int64_t length, int64_t columns)
{
    return (evener_operation){.lane = lane, .copy = {host, offset, length, length, length, columns}};
}

/* In each of these, `row` counts from the first row held, and `place` is where the rows lie in the workspace. */
static evener_operation upload(const jacobi_rows *rows, int64_t row, int64_t count, int64_t place)
{
    return copy(EVENER_UPLOAD, jacobi_row(rows, rows->first + row), slot(rows, place), rows->pitch, count);
}

/* It waits for the operation added just before it, which uploads what it reads. */
static void add_product(jacobi_rows *rows, int64_t row, int64_t count, int64_t place)
{
    rows->operations[rows->steps] =
        (evener_operation){.lane = EVENER_MULTIPLY,
                           .after[EVENER_UPLOAD] = rows->steps,
                           .product = {jacobi_shape(rows, count), slot(rows, place), 0, rows->pitch + row * NUMBER}};
    rows->steps++;
}

static evener_status plan_sweep(jacobi_rows *rows, evener_error *error)
{
    int64_t chunks = rows->chunk ? evener_divide_up(rows->count - rows->resident, rows->chunk) : 0;

    if (!(rows->operations = calloc((size_t)(3 + 2 * chunks), sizeof *rows->operations)))
        return evener_no_memory(error);
    rows->operations[rows->steps++] = copy(EVENER_UPLOAD, rows->x, 0, (rows->n + 1) * NUMBER, 1);
    add_product(rows, 0, rows->resident, 0);

    for (int64_t i = 0; i < chunks; i++) {
        int64_t row = rows->resident + i * rows->chunk, count = evener_min(rows->chunk, rows->count - row);
        int64_t place = rows->resident + i % 2 * rows->chunk;

        rows->operations[rows->steps] = upload(rows, row, count, place);
        /* The buffer is free once the product before last has ended. */
        rows->operations[rows->steps].after[EVENER_MULTIPLY] = i < 2 ? 0 : rows->steps - 2;
        rows->steps++;
        add_product(rows, row, count, place);
    }
    rows->operations[rows->steps] = copy(EVENER_DOWNLOAD, rows->next, rows->pitch, rows->count * NUMBER, 1);
    rows->operations[rows->steps].after[EVENER_MULTIPLY] = rows->steps;
    rows->steps++;
    return EVENER_OK;
}

evener_status jacobi_gpu_load(jacobi_rows *rows, evener_error *error)
{
    evener_device *device = &rows->device;
    int64_t room = evener_max(device->memory / rows->pitch - 2, 3);
    evener_status status;

    rows->chunk = rows->count <= room ? 0 : evener_max(1, evener_min(room / 32, CHUNK_BYTES / rows->pitch));
    rows->resident = evener_min(rows->count, room - 2 * rows->chunk);

    evener_operation load = upload(rows, 0, rows->resident, 0);
    if ((status = evener_device_reserve(device, slot(rows, rows->resident + 2 * rows->chunk), error)) ||
        (status = evener_device_run(device, &load, 1, error)))
        return status;

    char *streamed = jacobi_row(rows, rows->first + rows->resident);
    if (rows->chunk && device->backend->pin(device->handle, streamed, (rows->count - rows->resident) * rows->pitch))
        rows->pinned = streamed;
    return plan_sweep(rows, error);
}

void jacobi_gpu_unload(jacobi_rows *rows)
{
    if (rows->pinned)
        rows->device.backend->unpin(rows->device.handle, rows->pinned);
    free(rows->operations);
    rows->pinned = NULL;
    rows->operations = NULL;
    rows->steps = 0;
}
