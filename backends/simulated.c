/* A GPU imitated on the CPU. It has memory of its own, which starts as NaN, and runs a schedule in a random one of
 * its legal orders, so that a missing copy or dependency gives a wrong answer on a machine with no GPU.
 *
 * EVENER_SIMULATED_FAULT makes it fail. With a number N, each device fails its Nth operation and all later ones. With
 * "busy", GPU 0 does not open, and with "driver" none is found. */
#include <evener/backend.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "int8/int8.h"

enum { DEVICES = 4, MEMORY = 1 << 30, ON_THE_DEVICE = 4096 /* the one address that stands for a device pointer */ };

typedef struct {
    char *workspace;
    int64_t bytes;
    int8_note *notes;
    int64_t note_count;
    unsigned seed, runs;
    long operations, first_failure; /* so far; 0 for never */
    uintptr_t pinned, pinned_end;   /* the latest range */
} simulated;

/* Reads CUDA_VISIBLE_DEVICES as CUDA does: an entry is a number or a UUID, here GPU-simulated-N, and one that names no
 * device ends the list. */
static int find_visible(int visible[DEVICES])
{
    static const char prefix[] = "GPU-simulated-";
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    int count = 0;

    for (list = list ? list : "0,1,2,3"; count < DEVICES; list += 2) {
        list += strncmp(list, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
        if (*list < '0' || *list >= '0' + DEVICES || (list[1] && list[1] != ','))
            break;
        visible[count++] = *list - '0';
        if (!list[1])
            break;
    }
    return count;
}

static const char *fault(void)
{
    const char *text = getenv("EVENER_SIMULATED_FAULT");

    return text ? text : "";
}

static int count_devices(evener_error *why)
{
    if (strcmp(fault(), "driver") != 0)
        return find_visible((int[DEVICES]){0});
    evener_describe(why, "the simulated driver is too old");
    return 0;
}

static evener_status open_device(int gpu, int threads, void **device, evener_device_info *info, evener_error *error)
{
    int visible[DEVICES] = {0}, count = find_visible(visible);
    evener_error why = {""};

    (void)threads;
    if (count_devices(&why) == 0 && *why.message)
        return evener_fail(error, EVENER_NO_DEVICE, "there is no GPU %d: %s", gpu, why.message);
    if (gpu >= count)
        return evener_fail(error, EVENER_NO_DEVICE, "there is no GPU %d: %d simulated ones are visible", gpu, count);
    if (gpu == 0 && strcmp(fault(), "busy") == 0)
        return evener_fail(error, EVENER_NO_DEVICE, "the simulated GPU is busy");
    *info = (evener_device_info){.name = "simulated GPU", .library = "simulated", .memory = MEMORY, .grain = 8};
    snprintf(info->id, sizeof info->id, "simulated-%d", visible[gpu]);
    simulated *made = *device = calloc(1, sizeof *made);
    if (!made)
        return evener_no_memory(error);
    made->first_failure = strtol(fault(), NULL, 10);
    return EVENER_OK;
}

static void close_device(void *device)
{
    free(((simulated *)device)->workspace);
    free(((simulated *)device)->notes);
    free(device);
}

static evener_status available(void *device, int64_t *bytes, evener_error *error)
{
    (void)device, (void)error;
    *bytes = MEMORY;
    return EVENER_OK;
}

static bool host_can_reach(const void *memory)
{
    return memory != (const void *)ON_THE_DEVICE;
}

static evener_status reserve(void *device, int64_t bytes, evener_error *error)
{
    simulated *gpu = device;

    free(gpu->workspace);
    gpu->workspace = bytes > 0 && bytes <= MEMORY ? malloc((size_t)bytes) : NULL;
    gpu->bytes = gpu->workspace ? bytes : 0;
    if (gpu->bytes < bytes)
        return evener_fail(error, EVENER_NO_ROOM, "the simulated GPU is out of memory");
    if (gpu->workspace)
        memset(gpu->workspace, 0xff, (size_t)bytes);
    return EVENER_OK;
}

static bool pin(void *device, void *memory, int64_t bytes)
{
    simulated *gpu = device;

    gpu->pinned = (uintptr_t)memory;
    gpu->pinned_end = gpu->pinned + (uintptr_t)bytes;
    return true;
}

static void unpin(void *device, void *memory)
{
    (void)memory;
    ((simulated *)device)->pinned = ((simulated *)device)->pinned_end = 0;
}

static bool holds(const simulated *gpu, int64_t offset, int64_t length, int64_t columns, int64_t pitch)
{
    return offset >= 0 && length > 0 && columns > 0 && pitch >= length &&
           offset + (columns - 1) * pitch + length <= gpu->bytes;
}

static bool copy(const simulated *gpu, const evener_copy *c, evener_lane lane)
{
    const uintptr_t first = (uintptr_t)c->host,
                    last = first + (uintptr_t)((c->columns - 1) * c->host_pitch + c->length - 1);
    const bool straddles =
        (first >= gpu->pinned && first < gpu->pinned_end) != (last >= gpu->pinned && last < gpu->pinned_end);

    if (straddles || !holds(gpu, c->offset, c->length, c->columns, c->device_pitch))
        return false;
    for (int64_t j = 0; j < c->columns; j++) {
        char *host = c->host + j * c->host_pitch, *own = gpu->workspace + c->offset + j * c->device_pitch;
        memcpy(lane == EVENER_UPLOAD ? own : host, lane == EVENER_UPLOAD ? host : own, (size_t)c->length);
    }
    return true;
}

typedef struct {
    double re, im;
} number;

/* Real numbers stay real: Inf times an imaginary part of 0 would be a NaN. */
static number times(number x, number y)
{
    if (x.im == 0 && y.im == 0)
        return (number){x.re * y.re, 0};
    return (number){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

static number get(evener_type type, const void *matrix, evener_form form, int64_t ld, int64_t row, int64_t column)
{
    const int64_t parts = evener_is_complex(type) ? 2 : 1, at = parts * (form ? row * ld + column : column * ld + row);
    double x[2] = {0, 0};

    for (int64_t i = 0; i < parts; i++)
        x[i] = evener_is_single(type) ? ((const float *)matrix)[at + i] : ((const double *)matrix)[at + i];
    return (number){x[0], form == EVENER_CONJUGATED ? -x[1] : x[1]};
}

static bool holds_task(const simulated *gpu, const evener_gpu_task *task)
{
    const evener_shape *s = &task->shape;
    const int64_t size = evener_element_bytes(s->type), m = s->m, n = s->n, k = s->k;
    const int64_t sums = (int64_t)sizeof(int32_t) * task->int8.side * task->int8.side;

    return (m == 0 || holds(gpu, task->a, size * (s->trans_a ? k : m), s->trans_a ? m : k, size * s->lda)) &&
           (n == 0 || holds(gpu, task->b, size * (s->trans_b ? n : k), s->trans_b ? k : n, size * s->ldb)) &&
           (task->kind == EVENER_SURVEY || holds(gpu, task->c, size * m, n, size * s->ldc)) &&
           (task->kind != EVENER_INT8_PRODUCT || holds(gpu, task->int8.sums, sums, evener_planes(s->type), sums));
}

/* The reference kernel: sums in double, whatever the type. */
static bool multiply(const simulated *gpu, const evener_gpu_task *task)
{
    const evener_shape *s = &task->shape;
    const int64_t size = evener_element_bytes(s->type), m = s->m, n = s->n, k = s->k;
    const char *a = gpu->workspace + task->a, *b = gpu->workspace + task->b;
    char *c = gpu->workspace + task->c;
    number *rows = calloc((size_t)((m + 1) * k), sizeof *rows);
    if (!rows)
        return false;
    number *column = rows + m * k;
    for (int64_t i = 0; i < m * k; i++)
        rows[i] = get(s->type, a, s->trans_a, s->lda, i / k, i % k);

    for (int64_t j = 0; j < n; j++) {
        for (int64_t l = 0; l < k; l++)
            column[l] = get(s->type, b, s->trans_b, s->ldb, l, j);
        for (int64_t i = 0; i < m; i++) {
            number sum = {0, 0}, old = {0, 0};
            for (int64_t l = 0; l < k; l++) {
                number term = times(rows[i * k + l], column[l]);
                sum = (number){sum.re + term.re, sum.im + term.im};
            }
            sum = times(sum, (number){s->alpha[0], s->alpha[1]});
            if (s->beta[0] != 0 || s->beta[1] != 0)
                old = times(get(s->type, c, EVENER_PLAIN, s->ldc, i, j), (number){s->beta[0], s->beta[1]});
            evener_scalar result = evener_scalar_of(s->type, (double[]){sum.re + old.re, sum.im + old.im});
            memcpy(c + (j * s->ldc + i) * size, &result, (size_t)size);
        }
    }
    free(rows);
    return true;
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static evener_status perform(const simulated *gpu, const evener_operation *operation)
{
    if (evener_on_host((int)operation->lane)) {
        operation->move.perform(&operation->move);
        return EVENER_OK;
    }
    if (operation->lane == EVENER_UPLOAD || operation->lane == EVENER_DOWNLOAD)
        return copy(gpu, &operation->copy, operation->lane) ? EVENER_OK : EVENER_BAD_INPUT;
    if (!holds_task(gpu, &operation->product))
        return EVENER_BAD_INPUT;
    return int8_perform(&(int8_device){&int8_reference, NULL, gpu->workspace, gpu->notes}, &operation->product) ||
                   multiply(gpu, &operation->product)
               ? EVENER_OK
               : EVENER_NO_ROOM;
}

/* Mostly stays in one lane, which so runs far ahead. The lazy lane moves only when no other can. */
static int choose_lane(simulated *gpu, const evener_cursor *cursor, int lane, int lazy)
{
    if (rand_r(&gpu->seed) % 8 == 0)
        lane = rand_r(&gpu->seed) % EVENER_LANES;
    for (int tried = 0; tried < EVENER_LANES; tried++, lane = (lane + 1) % EVENER_LANES)
        if (lane != lazy && evener_cursor_ready(cursor, lane))
            return lane;
    return lazy % EVENER_LANES;
}

static evener_status run(void *device, evener_cursor *cursor, evener_span spans[], evener_error *error)
{
    simulated *gpu = device;
    const double origin = seconds();
    const evener_operation *operations = cursor->operations;
    const size_t count = cursor->count;
    const int lazy = (int)(gpu->runs++ % (EVENER_LANES + 1));
    const int64_t notes = int8_notes_needed(operations, count);
    int lane = 0;

    if (notes > gpu->note_count) {
        free(gpu->notes);
        gpu->notes = calloc((size_t)notes, sizeof *gpu->notes);
        gpu->note_count = gpu->notes ? notes : 0;
        if (!gpu->notes)
            return evener_no_memory(error);
    }
    for (size_t done = 0; done < count; done++) {
        lane = choose_lane(gpu, cursor, lane, lazy);
        if (!evener_cursor_ready(cursor, lane))
            return evener_fail(error, EVENER_BAD_INPUT, "the schedule's operations wait for each other");

        if (++gpu->operations >= gpu->first_failure && gpu->first_failure > 0)
            return evener_fail(error, EVENER_NO_DEVICE, "the simulated GPU fell off the bus");

        const size_t i = cursor->next[lane];
        const double start = seconds() - origin;
        evener_cursor_seek(cursor, lane, i + 1);
        const evener_status status = perform(gpu, &operations[i]);
        if (status)
            return status == EVENER_NO_ROOM
                       ? evener_no_memory(error)
                       : evener_fail(error, status, "operation %zu reaches out of the workspace or of pinned memory",
                                     i);
        if (spans)
            spans[i] = (evener_span){start, seconds() - origin};
    }
    return EVENER_OK;
}

const evener_backend evener_backend_table = {.abi = EVENER_BACKEND_ABI,
                                             .open = open_device,
                                             .close = close_device,
                                             .count = count_devices,
                                             .available = available,
                                             .reserve = reserve,
                                             .host_can_reach = host_can_reach,
                                             .pin = pin,
                                             .unpin = unpin,
                                             .run = run,
                                             .suits_int8 = int8_preview};
