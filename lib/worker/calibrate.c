#include "worker/calibrate.h"

#include <math.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/shared.h"
#include "base/statistics.h"

enum { SAMPLES = 5, FIRST_SIDE = 64, THINNING = 16, INT8_THINNING = 4, BATCH = 32 };

/* The seconds of a product that shows the device's rate, and the bytes of a copy that shows the link's. */
typedef struct {
    double seconds;
    int64_t copy, largest_side;
} effort;

static const effort thorough = {0.012, (int64_t)64 << 20, 8192}, quick = {0.001, (int64_t)8 << 20, 4096};

typedef struct {
    evener_worker *worker;
    evener_type type;
    effort effort;
    evener_shared host; /* random numbers: a CPU's matrices, or what a GPU's are copied from */
    bool pinned;
    int64_t side, matrix; /* the side and the bytes of each of the three */
    bool int8;            /* products are timed in that arithmetic */
    evener_status status;
    evener_error *error;
} rig;

static void release_host(rig *r)
{
    if (r->pinned)
        r->worker->device.backend->unpin(r->worker->device.handle, r->host.memory);
    r->pinned = false;
    evener_shared_close(&r->host);
}

static double timed_run(rig *r, const evener_operation operations[], size_t count)
{
    const double start = evener_now();

    if (!r->status)
        r->status = evener_worker_run(r->worker, operations, count, r->error);
    return evener_now() - start;
}

static evener_operation copy_of(const rig *r, evener_lane lane, int64_t host, int64_t offset, int64_t bytes)
{
    return (evener_operation){.lane = lane, .copy = {r->host.memory + host, offset, bytes, bytes, bytes, 1}};
}

/* One sweep over one tile puts C, A and B next to each other, with what int8 needs after them. */
static evener_strategy one_task(const rig *r, int64_t side)
{
    return (evener_strategy){
        .grain = 16, side, side, .first_panel = side, .sweep = side, .int8_side = r->int8 ? side : 0};
}

static int64_t workspace_for(const rig *r, int64_t side)
{
    const evener_shape cube = evener_plain_shape(r->type, side, side, side);
    const evener_strategy strategy = one_task(r, side);

    return evener_workspace_of(&cube, &strategy).bytes;
}

static void make_matrices(rig *r, int64_t side)
{
    evener_device *device = &r->worker->device;
    const bool gpu = evener_device_is_gpu(device);

    release_host(r);
    r->side = side;
    r->matrix = side * side * evener_element_bytes(r->type);
    const int64_t chunk = evener_min(r->matrix, r->effort.copy), bytes = gpu ? 2 * chunk : 3 * r->matrix;
    if (r->status || (r->status = evener_private_create(bytes, &r->host, r->error)))
        return;
    evener_shared_populate(&r->host, 0, 1);
    evener_fill_random(r->type, r->host.memory, (evener_range){0, bytes / evener_element_bytes(r->type)}, 1);
    if (!gpu || (r->status = evener_device_reserve(device, workspace_for(r, side), r->error)))
        return;

    r->pinned = device->backend->pin(device->handle, r->host.memory, bytes);
    for (int64_t at = r->matrix; at < 3 * r->matrix; at += chunk) {
        const evener_operation upload = copy_of(r, EVENER_UPLOAD, at % bytes, at, chunk);
        timed_run(r, &upload, 1);
    }
}

/* Surveys and conversions included. The data gets as many moduli as in a panel that is half of a long sum. */
static double timed_int8(rig *r, evener_gpu_task task)
{
    const evener_shape *s = &task.shape, cube = evener_plain_shape(r->type, r->side, r->side, r->side);
    const evener_strategy strategy = one_task(r, r->side);
    evener_workspace space = evener_workspace_of(&cube, &strategy);
    evener_tally ignored = {0};

    space.allowance = sqrt(2 * (double)s->k);
    task.int8 = evener_int8_place(&space, &strategy, &space.sweep_slots[0],
                                  (evener_box){{0, s->m}, {0, s->n}, {0, s->k}}, &ignored);
    task.kind = EVENER_SURVEY;
    evener_operation operations[] = {{EVENER_MULTIPLY_TOO, .product = task},
                                     {EVENER_MULTIPLY_TOO, .product = task},
                                     {EVENER_MULTIPLY, .after[EVENER_MULTIPLY_TOO] = 2, .product = task}};
    operations[0].product.int8.lines[1].count = operations[0].product.shape.n = 0;
    operations[1].product.int8.lines[0].count = operations[1].product.shape.m = 0;
    operations[2].product.kind = EVENER_INT8_PRODUCT;
    return timed_run(r, operations, 3);
}

/* With the operands already in the device's own memory. */
static double timed_product(rig *r, int64_t m, int64_t n, int64_t k)
{
    evener_shape shape = evener_plain_shape(r->type, m, n, k);
    const double start = evener_now();

    shape.beta[0] = k < m; /* a thin update stands for a panel, which adds to C */
    const evener_gpu_task task = {shape, .a = r->matrix, .b = 2 * r->matrix};
    if (evener_device_is_gpu(&r->worker->device))
        return r->int8 ? timed_int8(r, task) : timed_run(r, &(evener_operation){EVENER_MULTIPLY, .product = task}, 1);
    if (!r->status) {
        char *a = r->host.memory;
        r->status =
            evener_worker_multiply(r->worker, &(evener_product){shape, a, a + r->matrix, a + 2 * r->matrix}, r->error);
    }
    return evener_now() - start;
}

static double median(double samples[SAMPLES])
{
    return evener_median(samples, SAMPLES);
}

/* The h for which (thin + h) / (side + h) is `ratio`, the time of a thin product over that of the cube. */
static double half_size(double ratio, double thin, double side)
{
    return ratio < 0.5 ? fmax((ratio * side - thin) / (1 - ratio), 0) : side;
}

/* On a GPU, what one more small operation adds to a schedule. */
static double measure_latency(rig *r)
{
    evener_operation batch[BATCH];

    if (!evener_device_is_gpu(&r->worker->device))
        return timed_product(r, 1, 1, 1);
    for (int i = 0; i < BATCH; i++)
        batch[i] = copy_of(r, EVENER_UPLOAD, 0, 0, 16);
    return timed_run(r, batch, BATCH) / BATCH;
}

/* After `warming` seconds of products on a GPU, whose speed falls as it heats. */
static void measure_products(rig *r, double warming, evener_rates *rates)
{
    const int64_t side = r->side, thin = side / (r->int8 ? INT8_THINNING : THINNING);
    double tiny[SAMPLES], cube[SAMPLES], narrow[SAMPLES], shallow[SAMPLES];

    for (double spent = 0; evener_device_is_gpu(&r->worker->device) && spent < warming && !r->status;)
        spent += timed_product(r, side, side, side);
    for (int i = 0; i < SAMPLES; i++) {
        cube[i] = timed_product(r, side, side, side);
        narrow[i] = timed_product(r, side, thin, side);
        shallow[i] = timed_product(r, side, side, thin);
        tiny[i] = measure_latency(r);
    }
    const double whole = median(cube);
    rates->latency = fmin(median(tiny), whole / 100);
    rates->half_side = half_size((median(narrow) - rates->latency) / whole, (double)thin, (double)side);
    rates->half_depth = half_size((median(shallow) - rates->latency) / whole, (double)thin, (double)side);

    const evener_shape shape = evener_plain_shape(r->type, side, side, side);
    rates->product = 1;
    rates->product = evener_rates_seconds(rates, &shape) / (whole - rates->latency);
}

static void measure_link(rig *r, evener_rates *rates)
{
    const int64_t bytes = evener_min(r->matrix, r->effort.copy);
    const evener_operation both[] = {copy_of(r, EVENER_UPLOAD, 0, 0, bytes),
                                     copy_of(r, EVENER_DOWNLOAD, bytes, r->matrix, bytes)};
    double up[SAMPLES], down[SAMPLES];

    for (int i = 0; i < SAMPLES; i++) {
        up[i] = timed_run(r, both, 1);
        down[i] = timed_run(r, both, 2);
    }
    rates->upload = (double)bytes / median(up);
    rates->download = (double)bytes / median(down);
    rates->memory = (double)r->worker->device.memory;
    rates->grain = (double)r->worker->device.info.grain;
}

/* Doubles the side until a product takes long enough, or the next would not fit. What is over eight times the last
 * was not work but a disturbance, as when a BLAS's threads wait for a busy core. */
static void find_side(rig *r)
{
    const evener_device *device = &r->worker->device;
    double seconds = INFINITY;

    for (int64_t side = FIRST_SIDE;; side *= 2) {
        make_matrices(r, side);
        seconds = fmin(fmin(timed_product(r, side, side, side), timed_product(r, side, side, side)), 8 * seconds);
        if (r->status || seconds > r->effort.seconds || side == r->effort.largest_side ||
            (evener_device_is_gpu(device) && workspace_for(r, 2 * side) > device->memory))
            return;
    }
}

static bool has_room_for_int8(const rig *r)
{
    return workspace_for(r, FIRST_SIDE) <= r->worker->device.memory;
}

/* A GPU with too little memory to measure it in has too little to gain from it, and gets native arithmetic's rates. */
static void measure_int8(rig *r, double warming, evener_rates *rates)
{
    evener_rates int8 = *rates;

    r->int8 = true;
    if (has_room_for_int8(r)) {
        find_side(r);
        measure_products(r, warming, &int8);
    }
    rates->int8_product = int8.product;
    rates->int8_half_side = int8.half_side;
    rates->int8_half_depth = int8.half_depth;
}

evener_status evener_calibrate(evener_worker *worker, evener_type type, double warming, evener_error *error)
{
    rig r = {.worker = worker, .type = type, .effort = thorough, .error = error};

    worker->rates = (evener_rates){.arithmetic = worker->device.arithmetic};
    worker->quoted = worker->planned = (evener_priced_strategy){0};
    find_side(&r);
    if (!r.status && evener_device_is_gpu(&worker->device))
        measure_link(&r, &worker->rates);
    measure_products(&r, warming, &worker->rates);
    if (!r.status && worker->device.arithmetic && !evener_is_single(type))
        measure_int8(&r, warming, &worker->rates);
    release_host(&r);
    return r.status;
}

static double best_copy(rig *r, evener_lane lane, int64_t bytes)
{
    const evener_operation copy = copy_of(r, lane, 0, r->matrix, bytes);
    double best = INFINITY;

    for (int i = 0; i < SAMPLES; i++)
        best = fmin(best, timed_run(r, &copy, 1));
    return best;
}

/* The real time over the predicted one. The slack keeps the overheads of a very short operation out of it. */
static double slowdown(double real, double predicted)
{
    const double slack = 2e-5;

    return (real + slack) / (predicted + slack);
}

static double product_slowdown(rig *r, const evener_rates *rates)
{
    double best = INFINITY;

    find_side(r);
    for (int i = 0; i < SAMPLES; i++)
        best = fmin(best, timed_product(r, r->side, r->side, r->side));

    const evener_shape cube = evener_plain_shape(r->type, r->side, r->side, r->side);
    const evener_rates int8 = {rates->int8_product, rates->int8_half_side, rates->int8_half_depth,
                               .latency = rates->latency};
    return slowdown(best, evener_rates_seconds(r->int8 ? &int8 : rates, &cube));
}

/* The limits allow for what a small, brief sample cannot show: a cold GPU runs a fifth faster than a warm one, a short
 * copy may stay in the caches, and a small int8 product is mostly overheads. */
evener_status evener_check_rates(evener_worker *worker, evener_type type, const evener_rates *rates, int sharers,
                                 bool *hold, evener_error *error)
{
    rig r = {.worker = worker, .type = type, .effort = quick, .error = error};
    const double products = product_slowdown(&r, rates);

    *hold = products > 1 / 1.5 && products < 2.0 * sharers;
    for (int up = 0; up < 2 && !r.status && evener_device_is_gpu(&worker->device); up++) {
        const int64_t bytes = evener_min(r.matrix, r.effort.copy);
        const double copies = slowdown(best_copy(&r, up ? EVENER_UPLOAD : EVENER_DOWNLOAD, bytes),
                                       (double)bytes / (up ? rates->upload : rates->download));
        *hold &= copies > 1 / 3.0 && copies < 3.0 * sharers;
    }
    r.int8 = true;
    if (*hold && !r.status && worker->device.arithmetic && !evener_is_single(type) && has_room_for_int8(&r)) {
        const double int8 = product_slowdown(&r, rates);
        *hold = int8 > 1 / 2.0 && int8 < 4.0 * sharers;
    }
    release_host(&r);
    return r.status;
}
