/* The matrix product as a routine. A unit is one k-deep step on one k x k block of C. The kernel does several steps at
 * once on a square of d blocks, from host memory to host memory through the engine, as the real multiply will. */
#include <evener/routine.h>

#include <gsl/gsl_statistics_double.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/plugin.h"
#include "base/shared.h"
#include "suboptions.h"
#include "worker/calibrate.h"

/* The depth that shows a device's real rate: a GPU needs it to hide the copies of C. */
enum { CPU_DEPTH = 768, GPU_DEPTH = 16384, DEFAULT_BLOCK = 32, LARGEST_BLOCK = 1 << 16 };

static const double warming = 1.5; /* seconds */

typedef struct {
    evener_type type;
    int64_t k;
    bool gpu;
} units;

typedef struct {
    units units;
    evener_worker worker;
    evener_shared matrices; /* kept from size to size, since making them takes longer than multiplying them */
    bool pinned;
    evener_product product;
} mxm;

static evener_status units_of(const evener_facts *facts, bool gpu, units *u, evener_error *error)
{
    *u = (units){.k = DEFAULT_BLOCK, .gpu = gpu};
    evener_status status = evener_facts_integer(facts, "k", 1, LARGEST_BLOCK, &u->k, error);
    return status ? status : evener_type_of(facts, &u->type, error);
}

static evener_shape kernel_shape(const units *u, double d)
{
    const double area = d * (double)(u->k * u->k);
    const int64_t m = evener_round_up(llround(sqrt(area)), evener_min(u->k, 16));
    const int64_t depth = u->gpu ? evener_min(m, GPU_DEPTH) : CPU_DEPTH;

    evener_shape shape =
        evener_plain_shape(u->type, m, evener_max(llround(area / (double)m), 1), evener_round_up(depth, u->k));

    /* A CPU's few steps stand for those in the middle of a long sum, which do not pay for clearing C. */
    shape.beta[0] = !u->gpu;
    return shape;
}

static int64_t memory(void *device, int64_t d)
{
    const units *u = &((mxm *)device)->units;
    const evener_shape s = kernel_shape(u, (double)d);
    const double elements = ((double)s.m + (double)s.n) * (double)s.k + (double)s.m * (double)s.n;

    return (int64_t)fmin(elements * (double)evener_element_bytes(u->type), 0x1p62);
}

static void release_matrices(mxm *self)
{
    if (self->pinned)
        self->worker.device.backend->unpin(self->worker.device.handle, self->matrices.memory);
    self->pinned = false;
    evener_shared_close(&self->matrices);
}

static void close_device(void *device)
{
    release_matrices(device);
    evener_worker_close(&((mxm *)device)->worker);
    free(device);
}

static evener_status describe(const mxm *self, const evener_facts *options, evener_facts *facts, evener_error *error)
{
    const units *u = &self->units;
    const evener_shape unit = evener_plain_shape(u->type, u->k, u->k, u->k);
    const evener_device *device = &self->worker.device;
    int64_t threads = 1;
    evener_status status;

    if ((status = evener_device_describe(device, facts, error)) ||
        (status = evener_facts_set(facts, error, "k", "%" PRId64, u->k)) ||
        (status = evener_facts_set(facts, error, "type", "%c", evener_type_letter(u->type))) ||
        (status = evener_facts_set(facts, error, "unit-flops", "%.0f", evener_flops(&unit))) ||
        (status = evener_facts_set(facts, error, "unit-bytes", "%" PRId64,
                                   3 * u->k * u->k * evener_element_bytes(u->type))) ||
        (status = evener_facts_integer(options, "threads", 1, INT_MAX, &threads, error)))
        return status;
    if (!u->gpu && device->info.threads != threads)
        return evener_facts_set(facts, error, "threads-used", "%d", device->info.threads);
    return EVENER_OK;
}

static evener_status open_device(const evener_facts *options, void **device, evener_facts *facts, evener_error *error)
{
    mxm *self = calloc(1, sizeof *self);
    evener_status status;

    if (!self)
        return evener_no_memory(error);
    if ((status = evener_device_open(options, DEFAULT_BACKEND, &self->worker.device, error)) ||
        (status = units_of(options, evener_device_is_gpu(&self->worker.device), &self->units, error)) ||
        (status = evener_device_compile(&self->worker.device, self->units.type, error)) ||
        (status = describe(self, options, facts, error))) {
        close_device(self);
        return status;
    }
    *device = self;
    return EVENER_OK;
}

static evener_status calibrate(void *device, int sharers, evener_facts *rates, evener_error *error)
{
    mxm *self = device;

    evener_device_share(&self->worker.device, sharers);
    evener_status status = evener_calibrate(&self->worker, self->units.type, warming, error);
    return status ? status : evener_rates_store(&self->worker.rates, rates, error);
}

static evener_status prepare(void *device, int64_t d, evener_work *work, evener_error *error)
{
    mxm *self = device;
    const evener_device *hardware = &self->worker.device;
    const evener_shape s = kernel_shape(&self->units, (double)d);
    const int64_t size = evener_element_bytes(s.type), bytes = memory(self, d), operands = (s.m + s.n) * s.k;

    if (bytes > self->matrices.key.bytes) {
        release_matrices(self);
        evener_status status = evener_private_create(bytes, &self->matrices, error);
        if (status)
            return status;
        evener_shared_populate(&self->matrices, 0, 1);
        evener_fill_random(s.type, self->matrices.memory, (evener_range){0, operands}, 1);
        self->pinned = evener_device_pin(hardware, self->matrices.memory, self->matrices.key.bytes);
    }

    /* C lies at the far end, where no size puts A or B. */
    char *a = self->matrices.memory;
    self->product = (evener_product){s, a, a + size * s.m * s.k, a + self->matrices.key.bytes - size * s.m * s.n};
    *work = (evener_work){self, s.k / self->units.k};
    return evener_worker_prepare(&self->worker, &s, error);
}

static evener_status execute(void *data, evener_error *error)
{
    mxm *self = data;

    return evener_worker_multiply(&self->worker, &self->product, error);
}

static double measured_over_predicted(const units *u, const evener_rates *rates, const evener_curve *curve, double d)
{
    const evener_shape measured = kernel_shape(u, d);

    return evener_curve_time(curve, d) * (double)measured.k / (double)u->k / evener_predict_product(rates, &measured);
}

/* How far off the cost model was at the nearest size measured. A CPU's points are noisy and its model is cheap, so it
 * gets the median over the sizes around that. */
static double correction(const units *u, const evener_rates *rates, const evener_model *model,
                         const evener_curve *curve, double d)
{
    static const double factors[] = {8.0 / 27, 4.0 / 9, 2.0 / 3, 1, 1.5, 2.25, 3.375};
    enum { COUNT = sizeof factors / sizeof *factors };
    const double least = fmax((double)model->points[0].d, 1), most = fmax((double)model->points[model->count - 1].d, 1);
    const double nearest = fmin(fmax(d, least), most);
    double ratios[COUNT];

    if (u->gpu)
        return measured_over_predicted(u, rates, curve, nearest);
    for (int i = 0; i < COUNT; i++)
        ratios[i] =
            measured_over_predicted(u, rates, curve, fmin(fmax(fmin(nearest, most / 2) * factors[i], least), most));
    return gsl_stats_median(ratios, 1, COUNT);
}

/* The cost model knows how shape matters, and the curve how fast the device really is. A model without rates has only
 * the curve. */
static evener_status predict(const evener_model *model, const evener_curve *curve, int64_t side, int64_t width,
                             int64_t height, double *seconds, evener_error *error)
{
    evener_rates rates;
    units u;
    evener_status status;

    if ((status = evener_rates_load(&model->facts, &rates, error)) ||
        (status = units_of(&model->facts, evener_rates_of_gpu(&rates), &u, error)))
        return status;

    const double k = (double)u.k, d = (double)width * (double)height / (k * k);
    if (rates.product == 0 || d == 0) {
        *seconds = evener_curve_time(curve, d) * (double)side / k;
        return EVENER_OK;
    }

    const evener_shape part = evener_plain_shape(u.type, height, width, side);
    const double modelled = evener_predict_product(&rates, &part);
    *seconds = modelled * correction(&u, &rates, model, curve, d);
    if (!isfinite(modelled) || !(*seconds > 0))
        return evener_fail(error, EVENER_NO_ROOM, "%s of GPU memory is too little for a matrix of side %" PRId64,
                           evener_bytes_label(rates.memory).text, side);
    return EVENER_OK;
}

/* The rest of the suboptions reach mxm_col through the distribution. */
static evener_status command(const evener_facts *options, evener_facts *words, evener_error *error)
{
    const char *gpu = evener_facts_get(options, "g");
    char program[PATH_MAX];
    units u;
    evener_status status;

    if ((status =
             units_of(options, evener_backend_is_gpu(evener_backend_chosen(options, DEFAULT_BACKEND)), &u, error)) ||
        (status = evener_program_path("routines/mxm", "mxm_col", program, error)) ||
        (status = evener_facts_set(words, error, "program", "%s", program)) ||
        (status = evener_facts_set(words, error, "k", "-k%" PRId64, u.k)))
        return status;
    if (u.gpu)
        return evener_facts_set(words, error, "g", "-g%s", gpu ? gpu : "0");
    return evener_backend_is_gpu(DEFAULT_BACKEND)
               ? evener_facts_set(words, error, "o", "-obackend=%s", evener_backend_chosen(options, DEFAULT_BACKEND))
               : EVENER_OK;
}

const evener_routine evener_routine_table = {.abi = EVENER_ROUTINE_ABI,
                                             .name = "mxm",
                                             .options = mxm_suboptions,
                                             .open = open_device,
                                             .calibrate = calibrate,
                                             .close = close_device,
                                             .memory = memory,
                                             .prepare = prepare,
                                             .execute = execute,
                                             .predict = predict,
                                             .command = command,
                                             .is_gemm = true};
