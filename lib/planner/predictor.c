#include "planner/predictor.h"

#include <math.h>

#include "blas3/gemm_tuning.h"
#include "blas3/product.h"

enum { MEMO_BITS = 16, WAYS = 4, UPLOAD_OF_C = -1, SHALLOW = 768, GUESSES = 3 };
/* A GPU is hardly faster on a square or a step that is larger than this. */
enum { LARGE = 49152 };

struct evener_memo {
    size_t kind;
    int64_t width, height, depth;
    double seconds;
};

evener_predictor evener_predictor_take(evener_pool *pool, const evener_request *request, evener_error *error)
{
    return (evener_predictor){request, evener_take(pool, (size_t)2 << MEMO_BITS, struct evener_memo), EVENER_OK, error};
}

/* What a GPU's step costs more when C must go up as well as come down. It hardly depends on the depth. */
static evener_status predict_upload_of_c(const evener_request *request, struct evener_memo *memo, evener_error *error)
{
    evener_shape first = evener_plain_shape(request->type, memo->height, memo->width, SHALLOW), later = first;
    evener_rates rates;
    evener_status status = evener_rates_load(&request->cluster->kinds[memo->kind].model.facts, &rates, error);

    later.beta[0] = 1;
    double more = status || rates.product == 0
                      ? 0
                      : evener_predict_product(&rates, &later) - evener_predict_product(&rates, &first);
    memo->seconds = more > 0 ? more : 0;
    return status;
}

static bool is_same(const struct evener_memo *a, const struct evener_memo *b)
{
    return a->kind == b->kind && a->width == b->width && a->height == b->height && a->depth == b->depth;
}

/* Where that time is, or else may go. GPUs have their own half, so that the CPUs' many cheap predictions do not
 * displace their few costly ones. */
static struct evener_memo *entry_for(const evener_predictor *p, const struct evener_memo *key)
{
    const uint64_t odd = 0x9E3779B97F4A7C15;
    const uint64_t hash =
        (((key->kind * odd + (uint64_t)key->width) * odd + (uint64_t)key->height) * odd + (uint64_t)key->depth) * odd;
    const size_t home = (size_t)p->request->cluster->kinds[key->kind].is_gpu << MEMO_BITS | hash >> (64 - MEMO_BITS);

    for (size_t way = 0; way < WAYS; way++)
        if (p->memos[home ^ way].width == 0 || is_same(&p->memos[home ^ way], key))
            return &p->memos[home ^ way];
    return &p->memos[home];
}

static double memoized(evener_predictor *p, size_t kind, int64_t width, int64_t height, int64_t depth)
{
    const struct evener_memo key = {kind, width, height, depth, 0};
    struct evener_memo *entry = entry_for(p, &key);

    if (p->status || width == 0 || height == 0 || depth == 0)
        return 0;
    if (!is_same(entry, &key)) {
        *entry = key;
        p->status = depth == UPLOAD_OF_C
                        ? predict_upload_of_c(p->request, entry, p->error)
                        : evener_request_time(p->request, kind, width, height, depth, &entry->seconds, p->error);
    }
    return p->status ? 0 : entry->seconds;
}

/* The greatest of 3, 6, 12 and so on that is at most `size`, from 3 to LARGE. */
static int64_t mark_below(double size)
{
    return INT64_C(3) << ilogb(fmin(fmax(size, 3), LARGE) / 3);
}

static double square_at_depth(evener_predictor *p, size_t kind, int64_t side, int64_t depth)
{
    if (depth == UPLOAD_OF_C)
        return memoized(p, kind, side, side, UPLOAD_OF_C);

    /* Among many nodes few steps are deeper than a panel, and their times would take the longest to predict. */
    const int64_t deepest = p->request->cluster->node_count > EVENER_FEW_NODES ? LARGE / 8 : LARGE / 2;
    /* Shallow steps all take about as long as the copies of C. */
    int64_t low = depth / 2 < SHALLOW ? evener_min(depth, 24) : evener_min(mark_below((double)depth), deepest);
    int64_t high = 2 * evener_max(low, SHALLOW);
    double early = memoized(p, kind, side, side, low), late = memoized(p, kind, side, side, high);
    return fmax(early + (late - early) * (double)(depth - low) / (double)(high - low), early / 2);
}

/* An element costs what it does in the square that has as much edge for its area. */
static double interpolated(evener_predictor *p, size_t kind, double width, double height, int64_t depth)
{
    double side = fmin(fmax(2 * width * height / (width + height), 3), LARGE), low = (double)mark_below(side);
    double beyond = 2 - 2 * low / side, each = (1 - beyond) * square_at_depth(p, kind, (int64_t)low, depth);

    if (beyond > 0)
        each += beyond * square_at_depth(p, kind, 2 * (int64_t)low, depth) / 4;
    return each * width * height / (low * low);
}

static bool is_costly(const evener_predictor *p, size_t kind)
{
    return p->request->cluster->kinds[kind].is_gpu && p->request->is_gemm;
}

static double upload_of_c(evener_predictor *p, size_t kind, double width, double height, evener_step step)
{
    return step.is_later && is_costly(p, kind) ? interpolated(p, kind, width, height, UPLOAD_OF_C) : 0;
}

double evener_predict_rectangle(evener_predictor *p, size_t kind, int64_t width, int64_t height, evener_step step)
{
    if (width == 0 || height == 0)
        return 0;
    return upload_of_c(p, kind, (double)width, (double)height, step) +
           (is_costly(p, kind) && p->request->cluster->node_count > EVENER_FEW_NODES
                ? interpolated(p, kind, (double)width, (double)height, step.depth)
                : memoized(p, kind, width, height, step.depth));
}

double evener_predict_part(evener_predictor *p, size_t kind, const evener_zone *zone, double part, evener_step step)
{
    double seconds = 0, scale = sqrt(part);

    for (const evener_block *r = zone->pieces; r < zone->pieces + zone->count; r++) {
        double width = (double)r->columns.count * scale, height = (double)r->rows.count * scale;
        if (is_costly(p, kind))
            seconds += interpolated(p, kind, width, height, step.depth) + upload_of_c(p, kind, width, height, step);
        else
            seconds += memoized(p, kind, (int64_t)ceil(width), (int64_t)ceil(height), step.depth) * width * height /
                       (ceil(width) * ceil(height));
    }
    return seconds;
}

evener_status evener_guess_speeds(evener_predictor *predictor, const int64_t limits[], double speeds[])
{
    const evener_cluster *cluster = predictor->request->cluster;
    const int64_t side = predictor->request->side;
    const double whole = (double)(side * side);
    const evener_step step = {side, false};
    const evener_zone matrix = {1, {evener_block_of(side, side)}};

    for (size_t i = 0; i < cluster->count; i++)
        speeds[i] = 1;
    for (int guess = 0; guess < GUESSES && !predictor->status; guess++) {
        double total = 0;
        for (size_t i = 0; i < cluster->count; i++)
            total += speeds[i];
        for (size_t i = 0; i < cluster->count; i++) {
            double part = fmax(speeds[i] / total, 1 / whole);
            double seconds = evener_predict_part(predictor, cluster->devices[i].kind, &matrix, part, step);
            double most = guess && limits[i] < side * side ? total * (double)limits[i] / whole : INFINITY;
            speeds[i] = fmin(part * whole / seconds, most);
        }
    }
    return predictor->status;
}
