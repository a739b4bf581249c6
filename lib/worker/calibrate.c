#include "worker/calibrate.h"

#include <math.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/statistics.h"
#include "runtime/int8.h"

enum { SAMPLES = 5, FIRST_SIDE = 64, THINNING = 16, INT8_THINNING = 4, BATCH = 32, SHORT_COLUMN = 4096 /* bytes */ };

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
    evener_pinned host;   /* random numbers: a CPU's matrices, or what a GPU's are copied from */
    int64_t side, matrix; /* the side and the bytes of each of the three */
    bool int8;            /* products are timed in that arithmetic */
    evener_status status;
    evener_error *error;
} calibration;

/* Of the worker's graph, which it leaves empty. */
static double timed_run(calibration *r)
{
    const double start = evener_now();

    if (!r->status)
        r->status = evener_worker_run(r->worker, NULL, r->error);
    const double seconds = evener_now() - start;
    evener_graph_clear(&r->worker->graph);
    return seconds;
}

/* Copies a block, whose rows count bytes, between two matrices of this pitch. Each direction has buffers of its
 * own, so that the two run side by side. */
static void add_block_copy(calibration *r, evener_stream stream, int64_t host, int64_t offset, int64_t pitch,
                           evener_block block)
{
    const int64_t size = evener_element_bytes(r->type);
    const int number = 2 * (int)stream;
    const evener_view here = {{number, EVENER_PINNED, .host = r->host.memory + host},
                              r->type,
                              .ld = pitch / size,
                              .stored = {{block.rows.first / size, block.rows.count / size}, block.columns}};
    evener_view there = here;

    there.buffer = (evener_buffer){number + 1, EVENER_ON_DEVICE, .offset = offset};
    evener_graph_transfer(&r->worker->graph, NULL, stream == EVENER_UPLOAD ? here : there,
                          stream == EVENER_UPLOAD ? there : here);
}

static void add_copy(calibration *r, evener_stream stream, int64_t host, int64_t offset, int64_t bytes)
{
    add_block_copy(r, stream, host, offset, bytes, (evener_block){{0, bytes}, {0, 1}});
}

/* One sweep over one tile puts C, A and B next to each other, with what int8 needs after them. */
static evener_gemm_tuning one_product(const calibration *r, int64_t side)
{
    return (evener_gemm_tuning){
        .grain = 16, side, side, .first_panel = side, .sweep = side, .int8_side = r->int8 ? side : 0};
}

static int64_t workspace_for(const calibration *r, int64_t side)
{
    const evener_shape cube = evener_plain_shape(r->type, side, side, side);
    const evener_gemm_tuning tuning = one_product(r, side);

    return evener_gemm_workspace_of(&cube, &tuning).bytes;
}

static void make_matrices(calibration *r, int64_t side)
{
    evener_device *device = &r->worker->device;
    const bool gpu = evener_device_is_gpu(device);

    evener_graph_clear(&r->worker->graph);
    r->side = side;
    r->matrix = side * side * evener_element_bytes(r->type);
    const int64_t chunk = evener_min(r->matrix, r->effort.copy), bytes = gpu ? 2 * chunk : 3 * r->matrix;
    if (r->status || (r->status = evener_device_compile(device, r->type, r->error)) ||
        (r->status = evener_pinned_replace(&r->host, device, bytes, r->error)))
        return;
    evener_fill_random(r->type, r->host.memory, (evener_range){0, bytes / evener_element_bytes(r->type)}, 1);
    if (!gpu || (r->status = evener_device_reserve(device, workspace_for(r, side), r->error)))
        return;

    for (int64_t at = r->matrix; at < 3 * r->matrix; at += chunk)
        add_copy(r, EVENER_UPLOAD, at % bytes, at, chunk);
    timed_run(r);
}

/* In int8, scans and conversions are included, and the data gets as many moduli as in a panel that is half of a long
 * sum. */
static double timed_on_gpu(calibration *r, const evener_shape *s)
{
    const evener_shape cube = evener_plain_shape(r->type, r->side, r->side, r->side);
    const evener_gemm_tuning tuning = one_product(r, r->side);
    evener_gemm_workspace space = evener_gemm_workspace_of(&cube, &tuning);
    const evener_operands *slot = &space.sweep_slots[0];
    evener_tally ignored = {0};
    evener_operation product =
        evener_blas3(EVENER_COMPUTE, s, evener_view_of(slot->a.buffer, s->type, EVENER_PLAIN, s->lda, s->m, s->k),
                     evener_view_of(slot->b.buffer, s->type, EVENER_PLAIN, s->ldb, s->k, s->n),
                     evener_view_of(space.c.buffer, s->type, EVENER_PLAIN, s->ldc, s->m, s->n));

    if (r->int8) {
        space.allowance = sqrt(2 * (double)s->k);
        product.int8 =
            evener_int8_place(&space, &tuning, slot, (evener_box){{0, s->m}, {0, s->n}, {0, s->k}}, &ignored);
        evener_graph_scan(&r->worker->graph, &product, EVENER_A);
        evener_graph_scan(&r->worker->graph, &product, EVENER_B);
        product = evener_in_int8(product);
    }
    evener_graph_add(&r->worker->graph, &product);
    return timed_run(r);
}

/* With the operands already in the device's own memory. */
static double timed_product(calibration *r, int64_t m, int64_t n, int64_t k)
{
    evener_shape shape = evener_plain_shape(r->type, m, n, k);
    const double start = evener_now();

    shape.beta[0] = k < m; /* a thin update stands for a panel, which adds to C */
    if (evener_device_is_gpu(&r->worker->device))
        return timed_on_gpu(r, &shape);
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

/* On a GPU, what one more small operation adds to a graph. */
static double measure_latency(calibration *r)
{
    if (!evener_device_is_gpu(&r->worker->device))
        return timed_product(r, 1, 1, 1);
    for (int i = 0; i < BATCH; i++)
        add_copy(r, EVENER_UPLOAD, 0, 0, 16);
    return timed_run(r) / BATCH;
}

/* After `warming` seconds of products on a GPU, whose speed falls as it heats. */
static void measure_products(calibration *r, double warming, evener_rates *rates)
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

/* Both ways at once and in thin blocks of a wide matrix, as in real graphs. One such copy alone shows a fifth of the
 * cost. */
static double timed_short_columns(calibration *r, int64_t bytes, int64_t length)
{
    const int64_t pitch = THINNING * length;

    for (int64_t first = 0; first < pitch; first += length) {
        const evener_block block = {{first, length}, {0, bytes / pitch}};
        add_block_copy(r, EVENER_UPLOAD, 0, 0, pitch, block);
        add_block_copy(r, EVENER_DOWNLOAD, bytes, r->matrix, pitch, block);
    }
    return timed_run(r);
}

static void measure_link(calibration *r, evener_rates *rates)
{
    const int64_t bytes = evener_min(r->matrix, r->effort.copy), length = evener_min(SHORT_COLUMN, bytes / THINNING);
    double up[SAMPLES], down[SAMPLES], thin[SAMPLES];

    for (int i = 0; i < SAMPLES; i++) {
        add_copy(r, EVENER_UPLOAD, 0, 0, bytes);
        up[i] = timed_run(r);
        add_copy(r, EVENER_UPLOAD, 0, 0, bytes);
        add_copy(r, EVENER_DOWNLOAD, bytes, r->matrix, bytes);
        down[i] = timed_run(r);
        thin[i] = timed_short_columns(r, bytes, length);
    }
    rates->upload = (double)bytes / median(up);
    rates->download = (double)bytes / median(down);
    /* Not 0, which would mean unmeasured. */
    rates->column =
        fmax((median(thin) - median(down) - THINNING * rates->latency) * (double)length / (double)bytes, 1e-12);
    rates->memory = (double)r->worker->device.memory;
    rates->grain = (double)r->worker->device.info.grain;
}

static bool has_room(const calibration *r, int64_t side)
{
    const evener_device *gpu = &r->worker->device;

    return (double)workspace_for(r, side) <=
           (double)gpu->memory * (r->int8 ? evener_int8_memory_share(gpu->arithmetic) : 1);
}

/* Doubles the side until a product takes long enough, or the next would not fit. What is over eight times the last
 * was not work but a disturbance, as when a BLAS's threads wait for a busy core. */
static void find_side(calibration *r)
{
    const evener_device *device = &r->worker->device;
    double seconds = INFINITY;

    for (int64_t side = FIRST_SIDE;; side *= 2) {
        make_matrices(r, side);
        seconds = fmin(fmin(timed_product(r, side, side, side), timed_product(r, side, side, side)), 8 * seconds);
        if (r->status || seconds > r->effort.seconds || side == r->effort.largest_side ||
            (evener_device_is_gpu(device) && !has_room(r, 2 * side)))
            return;
    }
}

/* A GPU with too little memory to measure it in has too little to gain from it, and gets native arithmetic's rates. */
static void measure_int8(calibration *r, double warming, evener_rates *rates)
{
    evener_rates int8 = *rates;

    r->int8 = true;
    if (has_room(r, FIRST_SIDE)) {
        find_side(r);
        measure_products(r, warming, &int8);
    }
    rates->int8_product = int8.product;
    rates->int8_half_side = int8.half_side;
    rates->int8_half_depth = int8.half_depth;
}

evener_status evener_calibrate(evener_worker *worker, evener_type type, double warming, evener_error *error)
{
    calibration r = {.worker = worker, .type = type, .effort = thorough, .error = error};

    worker->rates = (evener_rates){.arithmetic = worker->device.arithmetic};
    worker->predicted = worker->prepared = (evener_tuned_product){0};
    find_side(&r);
    measure_products(&r, warming, &worker->rates);
    if (!r.status && evener_device_is_gpu(&worker->device))
        measure_link(&r, &worker->rates);
    if (!r.status && worker->device.arithmetic && !evener_is_single(type))
        measure_int8(&r, warming, &worker->rates);
    evener_pinned_free(&r.host, &worker->device);
    return r.status;
}

static double best_copy(calibration *r, evener_stream stream, int64_t bytes)
{
    double best = INFINITY;

    for (int i = 0; i < SAMPLES; i++) {
        add_copy(r, stream, 0, r->matrix, bytes);
        best = fmin(best, timed_run(r));
    }
    return best;
}

/* The real time over the predicted one. The slack keeps the overheads of a very short operation out of it. */
static double slowdown(double real, double predicted)
{
    const double slack = 2e-5;

    return (real + slack) / (predicted + slack);
}

static double product_slowdown(calibration *r, const evener_rates *rates)
{
    double best = INFINITY;

    find_side(r);
    for (int i = 0; i < SAMPLES; i++)
        best = fmin(best, timed_product(r, r->side, r->side, r->side));

    const evener_shape cube = evener_plain_shape(r->type, r->side, r->side, r->side);
    return slowdown(best, r->int8 ? rates->latency + evener_rates_int8_seconds(rates, &cube)
                                  : evener_rates_seconds(rates, &cube));
}

/* The limits allow for what a small, brief sample cannot show: a cold GPU runs a fifth faster than a warm one, a short
 * copy may stay in the caches, and a small int8 product is mostly overheads. */
evener_status evener_check_rates(evener_worker *worker, evener_type type, const evener_rates *rates, int sharers,
                                 bool *hold, evener_error *error)
{
    calibration r = {.worker = worker, .type = type, .effort = quick, .error = error};
    const double products = product_slowdown(&r, rates);

    *hold = products > 1 / 1.5 && products < 2.0 * sharers;
    for (int up = 0; up < 2 && !r.status && evener_device_is_gpu(&worker->device); up++) {
        const int64_t bytes = evener_min(r.matrix, r.effort.copy);
        const double copies = slowdown(best_copy(&r, up ? EVENER_UPLOAD : EVENER_DOWNLOAD, bytes),
                                       (double)bytes / (up ? rates->upload : rates->download));
        *hold &= copies > 1 / 3.0 && copies < 3.0 * sharers;
    }
    r.int8 = true;
    if (*hold && !r.status && worker->device.arithmetic && !evener_is_single(type) && has_room(&r, FIRST_SIDE)) {
        const double int8 = product_slowdown(&r, rates);
        *hold = int8 > 1 / 2.0 && int8 < 4.0 * sharers;
    }
    evener_pinned_free(&r.host, &worker->device);
    return r.status;
}
