/* A sweep on a GPU. Its workspace holds x, the residuals, the resident rows and two buffers for those that stream. */
#include "base/number.h"
#include "rows.h"
#include "runtime/staging.h"

enum { CHUNK_BYTES = 32 << 20, NUMBER = sizeof(double) };

/* The buffers. */
enum { HOST_X, HOST_RESIDUALS, HOST_ROWS, X, RESIDUALS, ROWS };

static evener_view vector(evener_buffer buffer, int64_t count)
{
    return evener_view_of(buffer, EVENER_D, EVENER_PLAIN, count, count, 1);
}

/* Some of a buffer's rows, each with its right-hand side. */
static evener_view rows_in(const jacobi_rows *rows, evener_buffer buffer, int64_t first, int64_t count)
{
    const evener_view all =
        evener_view_of(buffer, EVENER_D, EVENER_TRANSPOSED, rows->pitch / NUMBER, first + count, rows->n + 1);

    return evener_view_part(&all, (evener_range){first, count}, (evener_range){0, rows->n + 1});
}

/* x and the residuals take the room of a row each. */
static evener_buffer on_gpu(const jacobi_rows *rows, int number)
{
    return (evener_buffer){number, EVENER_ON_DEVICE, .offset = (number - X) * rows->pitch};
}

/* In these two, `row` counts from the first row held, and `place` is where the rows lie on the GPU. */
static void add_upload(jacobi_rows *rows, int64_t row, int64_t count, int64_t place)
{
    const evener_buffer held = {HOST_ROWS, EVENER_PAGEABLE, .host = jacobi_row(rows, rows->first)};

    evener_graph_transfer(&rows->graph, NULL, rows_in(rows, held, row, count),
                          rows_in(rows, on_gpu(rows, ROWS), place, count));
}

static void add_product(jacobi_rows *rows, int64_t row, int64_t count, int64_t place)
{
    const evener_view residuals = vector(on_gpu(rows, RESIDUALS), rows->count);
    const evener_operation product =
        evener_blas3(EVENER_COMPUTE, &(evener_shape){.alpha = {1}}, rows_in(rows, on_gpu(rows, ROWS), place, count),
                     vector(on_gpu(rows, X), rows->n + 1),
                     evener_view_part(&residuals, (evener_range){row, count}, (evener_range){0, 1}));

    evener_graph_add(&rows->graph, &product);
}

static void add_sweep(jacobi_rows *rows)
{
    const evener_buffer x = {HOST_X, EVENER_PAGEABLE, .host = (char *)rows->x};
    const evener_buffer residuals = {HOST_RESIDUALS, EVENER_PAGEABLE, .host = (char *)rows->next};

    evener_graph_transfer(&rows->graph, NULL, vector(x, rows->n + 1), vector(on_gpu(rows, X), rows->n + 1));
    add_product(rows, 0, rows->resident, 0);
    for (int64_t row = rows->resident, turn = 0; row < rows->count; row += rows->chunk, turn = !turn) {
        const int64_t count = evener_min(rows->chunk, rows->count - row), place = rows->resident + turn * rows->chunk;
        add_upload(rows, row, count, place);
        add_product(rows, row, count, place);
    }
    evener_graph_transfer(&rows->graph, NULL, vector(on_gpu(rows, RESIDUALS), rows->count),
                          vector(residuals, rows->count));
}

evener_status jacobi_gpu_load(jacobi_rows *rows, evener_error *error)
{
    evener_device *device = &rows->device;
    int64_t room = evener_max(device->memory / rows->pitch - 2, 3);
    evener_status status;

    rows->chunk = rows->count <= room ? 0 : evener_max(1, evener_min(room / 32, CHUNK_BYTES / rows->pitch));
    rows->resident = evener_min(rows->count, room - 2 * rows->chunk);
    add_upload(rows, 0, rows->resident, 0);
    if ((status = evener_device_compile(device, EVENER_D, error)) ||
        (status = evener_device_reserve(device, (2 + rows->resident + 2 * rows->chunk) * rows->pitch, error)) ||
        (status = evener_execute(device, &rows->graph, NULL, error)))
        return status;

    char *streamed = jacobi_row(rows, rows->first + rows->resident);
    if (rows->chunk && evener_device_pin(device, streamed, (rows->count - rows->resident) * rows->pitch))
        rows->pinned = streamed;
    evener_graph_clear(&rows->graph);
    add_sweep(rows);
    return rows->graph.overflowed ? evener_no_memory(error) : EVENER_OK;
}

void jacobi_gpu_unload(jacobi_rows *rows)
{
    if (rows->pinned)
        rows->device.backend->unpin(rows->device.handle, rows->pinned);
    rows->pinned = NULL;
    evener_graph_free(&rows->graph);
}
