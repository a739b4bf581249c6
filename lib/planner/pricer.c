#include "planner/pricer.h"

#include <math.h>
#include <stdlib.h>

#include "blas3/gemm_tuning.h"
#include "blas3/product.h"

enum { MEMO_BITS = 16, WAYS = 4, REVISIT = -1, SHALLOW = 768, GUESSES = 3 };
/* A GPU is hardly faster on a square or a step that is larger than this. */
enum { LARGE = 49152 };

struct evener_memo {
    size_t kind;
    int64_t width, height, depth;
    double seconds;
};

evener_status evener_pricer_open(const evener_request *request, evener_pricer *pricer, evener_error *error)
{
    *pricer = (evener_pricer){request, calloc((size_t)2 << MEMO_BITS, sizeof *pricer->memos), EVENER_OK, error};
    return pricer->memos ? EVENER_OK : evener_no_memory(error);
}

void evener_pricer_close(evener_pricer *pricer)
{
    free(pricer->memos);
}

/* What a GPU's step costs more when C must go up as well as come down. It hardly depends on the depth. */
static evener_status price_revisit(const evener_request *request, struct evener_memo *memo, evener_error *error)
{
    evener_shape first = evener_plain_shape(request->type, memo->height, memo->width, SHALLOW), later = first;
    evener_rates rates;
    evener_status status = evener_rates_load(&request->fleet->kinds[memo->kind].model.facts, &rates, error);

    later.beta[0] = 1;
    double more =
        status || rates.product == 0 ? 0 : evener_predict_gemm(&rates, &later) - evener_predict_gemm(&rates, &first);
    memo->seconds = more > 0 ? more : 0;
    return status;
}

static bool is_same(const struct evener_memo *a, const struct evener_memo *b)
{
    return a->kind == b->kind && a->width == b->width && a->height == b->height && a->depth == b->depth;
}

/* Where that price is, or else may go. GPUs have their own half, so that the CPUs' many cheap prices do not displace
 * their few costly ones. */
static struct evener_memo *slot_for(const evener_pricer *p, const struct evener_memo *key)
{
    const uint64_t odd = 0x9E3779B97F4A7C15;
    const uint64_t hash =
        (((key->kind * odd + (uint64_t)key->width) * odd + (uint64_t)key->height) * odd + (uint64_t)key->depth) * odd;
    const size_t home = (size_t)p->request->fleet->kinds[key->kind].is_gpu << MEMO_BITS | hash >> (64 - MEMO_BITS);

    for (size_t way = 0; way < WAYS; way++)
        if (p->memos[home ^ way].width == 0 || is_same(&p->memos[home ^ way], key))
            return &p->memos[home ^ way];
    return &p->memos[home];
}

static double remembered(evener_pricer *p, size_t kind, int64_t width, int64_t height, int64_t depth)
{
    const struct evener_memo key = {kind, width, height, depth, 0};
    struct evener_memo *slot = slot_for(p, &key);

    if (p->status || width == 0 || height == 0 || depth == 0)
        return 0;
    if (!is_same(slot, &key)) {
        *slot = key;
        p->status = depth == REVISIT
                        ? price_revisit(p->request, slot, p->error)
                        : evener_request_price(p->request, kind, width, height, depth, &slot->seconds, p->error);
    }
    return p->status ? 0 : slot->seconds;
}

/* The greatest of 3, 6, 12 and so on that is at most `size`, from 3 to LARGE. */
static int64_t mark_below(double size)
{
    return INT64_C(3) << ilogb(fmin(fmax(size, 3), LARGE) / 3);
}

static double square_at_depth(evener_pricer *p, size_t kind, int64_t side, int64_t depth)
{
    if (depth == REVISIT)
        return remembered(p, kind, side, side, REVISIT);

    /* Among many nodes few steps are deeper than a panel, and their prices would take the longest to find. */
    const int64_t deepest = p->request->fleet->node_count > EVENER_FEW_NODES ? LARGE / 8 : LARGE / 2;
    /* Shallow steps all take about as long as C's journey. */
    int64_t low = depth / 2 < SHALLOW ? evener_min(depth, 24) : evener_min(mark_below((double)depth), deepest);
    int64_t high = 2 * evener_max(low, SHALLOW);
    double early = remembered(p, kind, side, side, low), late = remembered(p, kind, side, side, high);
    return fmax(early + (late - early) * (double)(depth - low) / (double)(high - low), early / 2);
}

/* An element costs what it does in the square that has as much edge for its area. */
static double interpolated(evener_pricer *p, size_t kind, double width, double height, int64_t depth)
{
    double side = fmin(fmax(2 * width * height / (width + height), 3), LARGE), low = (double)mark_below(side);
    double beyond = 2 - 2 * low / side, each = (1 - beyond) * square_at_depth(p, kind, (int64_t)low, depth);

    if (beyond > 0)
        each += beyond * square_at_depth(p, kind, 2 * (int64_t)low, depth) / 4;
    return each * width * height / (low * low);
}

static bool is_costly(const evener_pricer *p, size_t kind)
{
    return p->request->fleet->kinds[kind].is_gpu && p->request->has_steps;
}

static double revisit(evener_pricer *p, size_t kind, double width, double height, evener_step step)
{
    return step.is_later && is_costly(p, kind) ? interpolated(p, kind, width, height, REVISIT) : 0;
}

double evener_price_rectangle(evener_pricer *p, size_t kind, int64_t width, int64_t height, evener_step step)
{
    if (width == 0 || height == 0)
        return 0;
    return revisit(p, kind, (double)width, (double)height, step) +
           (is_costly(p, kind) && p->request->fleet->node_count > EVENER_FEW_NODES
                ? interpolated(p, kind, (double)width, (double)height, step.depth)
                : remembered(p, kind, width, height, step.depth));
}

double evener_price_part(evener_pricer *p, size_t kind, const evener_zone *zone, double part, evener_step step)
{
    double seconds = 0, scale = sqrt(part);

    for (const evener_rectangle *r = zone->pieces; r < zone->pieces + zone->count; r++) {
        double width = (double)r->w * scale, height = (double)r->h * scale;
        if (is_costly(p, kind))
            seconds += interpolated(p, kind, width, height, step.depth) + revisit(p, kind, width, height, step);
        else
            seconds += remembered(p, kind, (int64_t)ceil(width), (int64_t)ceil(height), step.depth) * width * height /
                       (ceil(width) * ceil(height));
    }
    return seconds;
}

evener_status evener_guess_speeds(evener_pricer *pricer, const int64_t limits[], double speeds[])
{
    const evener_fleet *fleet = pricer->request->fleet;
    const int64_t side = pricer->request->side;
    const double whole = (double)(side * side);
    const evener_step step = {side, false};
    const evener_zone matrix = {1, {{0, 0, side, side}}};

    for (size_t i = 0; i < fleet->count; i++)
        speeds[i] = 1;
    for (int guess = 0; guess < GUESSES && !pricer->status; guess++) {
        double total = 0;
        for (size_t i = 0; i < fleet->count; i++)
            total += speeds[i];
        for (size_t i = 0; i < fleet->count; i++) {
            double part = fmax(speeds[i] / total, 1 / whole);
            double seconds = evener_price_part(pricer, fleet->devices[i].kind, &matrix, part, step);
            double most = guess && limits[i] < side * side ? total * (double)limits[i] / whole : INFINITY;
            speeds[i] = fmin(part * whole / seconds, most);
        }
    }
    return pricer->status;
}
