#include "blas3/freivalds.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"

/* The weight of a column of B that has only been zero, so that anything in its column of C stands out. */
#define HEAVIEST 0x1p900
/* How far a column may outgrow its weight. */
#define SLACK 256
/* An entry that is off by this part of its scale has no right digit, and is wrong whatever caused that. */
#define GROSS 0.125L

enum { THREAD_ELEMENTS = 1 << 16 };

typedef struct {
    double re, im;
} number;

/* A sum, and that of its terms' sizes. */
typedef struct {
    double re, im, size;
} sum;

typedef struct {
    long double re, im, size;
    long double squares, peak; /* the terms' sum of squares, and the largest partial sum */
} long_sum;

_Static_assert(sizeof(double) + sizeof(sum) + sizeof(long_sum) <= EVENER_FREIVALDS_BYTES,
               "a column's share of the check");

struct evener_freivalds {
    int threads;
    uint64_t seed;
    int64_t k;
    double *largest; /* in each column of B so far */
    sum *x, *bx, *abx, *cx;
    long_sum *again;
};

typedef struct {
    const void *data;
    evener_type type;
    int64_t rows, columns, down, across; /* the last two are strides */
} view;

/* Each row of a matrix is folded into one result, so threads that have their own rows share nothing. */
typedef struct {
    view matrix;
    const void *with;
    void *results;
    int threads;
} pass;

static view view_of(const void *data, evener_type type, evener_form form, int64_t ld, int64_t rows, int64_t columns)
{
    return (view){data, type, rows, columns, evener_element_at(form, ld, 1, 0), evener_element_at(form, ld, 0, 1)};
}

static view a_of(const evener_product *p)
{
    return view_of(p->a, p->shape.type, p->shape.trans_a, p->shape.lda, p->shape.m, p->shape.k);
}

static view b_of(const evener_product *p)
{
    return view_of(p->b, p->shape.type, p->shape.trans_b, p->shape.ldb, p->shape.k, p->shape.n);
}

static view c_of(const evener_product *p)
{
    return view_of(p->c, p->shape.type, EVENER_PLAIN, p->shape.ldc, p->shape.m, p->shape.n);
}

static view turned(view v)
{
    return (view){v.data, v.type, v.columns, v.rows, v.across, v.down};
}

static inline number entry(const view *v, int64_t i, int64_t j)
{
    const int64_t at = i * v->down + j * v->across;
    const float *single = v->data;
    const double *full = v->data;

    if (evener_is_complex(v->type))
        return evener_is_single(v->type) ? (number){single[2 * at], single[2 * at + 1]}
                                         : (number){full[2 * at], full[2 * at + 1]};
    return (number){evener_is_single(v->type) ? single[at] : full[at], 0};
}

static inline double size_of(number z)
{
    return fabs(z.re) + fabs(z.im);
}

/* Visits a thread's rows in the order of memory. It is inlined so that `fold` is too. */
__attribute__((always_inline)) static inline void sweep(const pass *shared, int thread,
                                                        void (*fold)(const pass *, int64_t, int64_t, number))
{
    const pass p = *shared;
    const evener_range rows = evener_range_slice((evener_range){0, p.matrix.rows}, thread, p.threads);

    if (p.matrix.across == 1)
        for (int64_t i = rows.first; i < evener_range_end(rows); i++)
            for (int64_t j = 0; j < p.matrix.columns; j++)
                fold(&p, i, j, entry(&p.matrix, i, j));
    else
        for (int64_t j = 0; j < p.matrix.columns; j++)
            for (int64_t i = rows.first; i < evener_range_end(rows); i++)
                fold(&p, i, j, entry(&p.matrix, i, j));
}

static inline void fold_largest(const pass *p, int64_t i, int64_t j, number z)
{
    double *largest = (double *)p->results + i;

    (void)j;
    if (!(size_of(z) <= *largest))
        *largest = isnan(size_of(z)) ? INFINITY : size_of(z);
}

static inline void fold_sum(const pass *p, int64_t i, int64_t j, number z)
{
    const sum x = ((const sum *)p->with)[j];
    sum *s = (sum *)p->results + i;

    *s = (sum){s->re + (z.re * x.re - z.im * x.im), s->im + (z.re * x.im + z.im * x.re), s->size + size_of(z) * x.size};
}

/* A column without weight may hold anything. */
static inline void fold_weighted(const pass *p, int64_t i, int64_t j, number z)
{
    if (((const sum *)p->with)[j].size > 0)
        fold_sum(p, i, j, z);
}

/* Unlike fmaxl, this is inlined. */
static inline long double larger(long double a, long double b)
{
    return a > b ? a : b;
}

static inline void fold_long_sum(const pass *p, int64_t i, int64_t j, number z)
{
    const number a = entry(p->with, 0, j);
    const long double re = (long double)a.re * z.re - (long double)a.im * z.im;
    const long double im = (long double)a.re * z.im + (long double)a.im * z.re;
    long_sum *s = (long_sum *)p->results + i;

    s->re += re;
    s->im += im;
    s->size += (fabsl(a.re) + fabsl(a.im)) * size_of(z);
    s->squares += re * re + im * im;
    s->peak = larger(s->peak, larger(fabsl(s->re), fabsl(s->im)));
}

static void find_largest(void *p, int thread)
{
    sweep(p, thread, fold_largest);
}

static void add_sums(void *p, int thread)
{
    sweep(p, thread, fold_sum);
}

static void add_weighted(void *p, int thread)
{
    sweep(p, thread, fold_weighted);
}

static void add_long_sums(void *p, int thread)
{
    sweep(p, thread, fold_long_sum);
}

static void run(const evener_freivalds *check, void (*task)(void *, int), view matrix, const void *with, void *results)
{
    const int threads =
        (int)evener_min(check->threads, evener_divide_up(matrix.rows * matrix.columns, THREAD_ELEMENTS));

    evener_parallel(threads, task, &(pass){matrix, with, results, threads});
}

evener_freivalds *evener_freivalds_open(const evener_shape *largest, int threads, uint64_t seed)
{
    const size_t m = (size_t)largest->m + 1, n = (size_t)largest->n + 1, k = (size_t)largest->k + 1;
    evener_freivalds *check = malloc(sizeof *check);

    if (!check)
        return NULL;
    *check = (evener_freivalds){.threads = threads,
                                .seed = seed,
                                .largest = calloc(n, sizeof(double)),
                                .x = calloc(n, sizeof(sum)),
                                .bx = calloc(k, sizeof(sum)),
                                .abx = calloc(m, sizeof(sum)),
                                .cx = calloc(m, sizeof(sum)),
                                .again = calloc(n, sizeof(long_sum))};
    if (check->largest && check->x && check->bx && check->abx && check->cx && check->again)
        return check;
    evener_freivalds_close(check);
    return NULL;
}

void evener_freivalds_close(evener_freivalds *check)
{
    if (!check)
        return;
    free(check->largest);
    free(check->x);
    free(check->bx);
    free(check->abx);
    free(check->cx);
    free(check->again);
    free(check);
}

/* Between 1 and 2 times the scale in size, so that every column counts, and with either sign. */
static sum random_weight(const evener_freivalds *check, int64_t column, double scale)
{
    double x;

    evener_fill_random(EVENER_D, &x, (evener_range){column, 1}, check->seed);
    x = (x + copysign(1, x)) * scale;
    return (sum){x, 0, fabs(x)};
}

/* y = M x, where the processes' blocks make up M. */
static void apply_blocks(const evener_freivalds *check, evener_type type, const evener_freivalds_part *part,
                         evener_matrix matrix, const sum x[], sum y[], int64_t rows)
{
    memset(y, 0, (size_t)rows * sizeof *y);
    for (size_t i = 0; i < part->count; i++) {
        const evener_host_block *own = &part->blocks[matrix][i];
        const evener_block at = own->block;
        run(check, add_sums, view_of(own->data, type, EVENER_PLAIN, own->ld, at.rows.count, at.columns.count),
            x + at.columns.first, y + at.rows.first);
    }
    if (part->sum)
        part->sum((double *)y, (int)((size_t)rows * sizeof *y / sizeof(double)));
}

/* An entry's parts have an RMS of sqrt(k)/3 each, or sqrt(2k)/3 if complex, and x has one of 1.53. A sum of k such
 * terms in any order errs by about 0.3 sqrt(k) roundings of that size; the check's own sums add theirs, in double. */
double evener_freivalds_tolerance(const evener_shape *s)
{
    const double k = (double)s->k * (evener_is_complex(s->type) ? 2 : 1), n = (double)s->n;
    const double rounding = (evener_is_single(s->type) ? FLT_EPSILON : DBL_EPSILON) / 2;

    return 8 * (rounding * sqrt(k + 16) + DBL_EPSILON / 2 * sqrt(n + k)) * sqrt(k) / 3 * 1.53 * sqrt(n);
}

static number difference(const evener_freivalds *check, int64_t row)
{
    return (number){check->cx[row].re - check->abx[row].re, check->cx[row].im - check->abx[row].im};
}

double evener_freivalds_residual(evener_freivalds *check, const evener_shape *s, const evener_freivalds_part *part)
{
    double worst = 0;

    for (int64_t j = 0; j < s->n; j++)
        check->x[j] = random_weight(check, j, 1);
    apply_blocks(check, s->type, part, EVENER_B, check->x, check->bx, s->k);
    apply_blocks(check, s->type, part, EVENER_A, check->bx, check->abx, s->m);
    apply_blocks(check, s->type, part, EVENER_RESULT, check->x, check->cx, s->m);
    for (int64_t i = 0; i < s->m; i++) {
        const number off = difference(check, i);
        worst = isnan(size_of(off)) ? INFINITY : fmax(worst, fmax(fabs(off.re), fabs(off.im)));
    }
    return worst / evener_freivalds_tolerance(s);
}

/* Gives a column the inverse of its size in B, so that small columns count as much as large ones, and one that is not
 * finite nothing. What the earlier panels added with the old weight is corrected from C so far. */
static void weigh(evener_freivalds *check, const evener_product *panel, int64_t j)
{
    const double old = check->x[j].re;
    const view c = c_of(panel);

    if (!(check->largest[j] * check->x[j].size > SLACK))
        return;
    check->x[j] = random_weight(check, j, 1 / check->largest[j]);
    for (int64_t i = 0; i < c.rows && check->k > 0; i++) {
        check->abx[i].re += entry(&c, i, j).re * (check->x[j].re - old);
        check->abx[i].im += entry(&c, i, j).im * (check->x[j].re - old);
    }
}

void evener_freivalds_add(evener_freivalds *check, const evener_product *panel)
{
    const evener_shape *s = &panel->shape;

    if (s->beta[0] == 0) {
        check->k = 0;
        memset(check->abx, 0, (size_t)s->m * sizeof(sum));
        memset(check->largest, 0, (size_t)s->n * sizeof(double));
        for (int64_t j = 0; j < s->n; j++)
            check->x[j] = random_weight(check, j, HEAVIEST);
    }
    run(check, find_largest, turned(b_of(panel)), NULL, check->largest);
    for (int64_t j = 0; j < s->n; j++)
        weigh(check, panel, j);
    run(check, add_weighted, b_of(panel), check->x, memset(check->bx, 0, (size_t)s->k * sizeof(sum)));
    run(check, add_sums, a_of(panel), check->bx, check->abx);
    check->k += s->k;
}

/* Rounding moves a part of an entry by at most relative |A| |B| + absolute; the second is for underflow. */
typedef struct {
    long double relative, absolute;
} bound;

/* Counts the roundings of the long sums too, and leaves a few to spare for those of the bound itself. */
static bound bound_of(evener_type type, int64_t terms)
{
    const bool single = evener_is_single(type);
    const long double roundings = (long double)(terms * (evener_is_complex(type) ? 2 : 1) + 4);
    const long double relative = expm1l(roundings * ((single ? FLT_EPSILON : DBL_EPSILON) / 2 + LDBL_EPSILON));

    return (bound){relative, 2 * roundings * (1 + fminl(relative, 1)) * (single ? FLT_MIN : DBL_MIN)};
}

/* The first suspect is the row that is furthest off, if one entry of average size beyond its bound could explain that.
 * The second is the smallest row in which finite data gave a NaN or Inf, and so the least likely to have overflowed. */
int evener_freivalds_suspects(evener_freivalds *check, const evener_product *panel,
                              int64_t rows[EVENER_FREIVALDS_SUSPECTS])
{
    const evener_shape *s = &panel->shape;
    const bound most = bound_of(s->type, check->k);
    /* An entry's scale is at least |A| |B| over the root of k. */
    const long double relative = fminl(most.relative, GROSS / sqrtl((long double)check->k + 1));
    long double weights = 0, furthest = 0.25L / (long double)s->n, smallest = INFINITY;
    int64_t found[EVENER_FREIVALDS_SUSPECTS] = {-1, -1};
    int count = 0;

    run(check, add_weighted, c_of(panel), check->x, memset(check->cx, 0, (size_t)s->m * sizeof(sum)));
    for (int64_t j = 0; j < s->n; j++)
        weights += check->largest[j] > 0 ? check->x[j].size : 0;
    for (int64_t i = 0; i < s->m; i++) {
        const sum want = check->abx[i];
        const double off = size_of(difference(check, i));
        const long double allowed = relative * want.size + most.absolute * (weights + 1);
        if (isfinite(off) && off > furthest * allowed) {
            furthest = off / allowed;
            found[0] = i;
        } else if (!isfinite(off) && want.size < smallest) {
            smallest = want.size;
            found[1] = i;
        }
    }
    for (int i = 0; i < EVENER_FREIVALDS_SUSPECTS; i++)
        if (found[i] >= 0)
            rows[count++] = found[i];
    return count;
}

void evener_freivalds_recompute(evener_freivalds *check, const evener_product *row)
{
    const view a = a_of(row);

    if (row->shape.beta[0] == 0)
        memset(check->again, 0, (size_t)row->shape.n * sizeof(long_sum));
    run(check, add_long_sums, turned(b_of(row)), &a, check->again);
}

/* Each entry is held against the most that rounding can do to it in any order of summation, ((1 + u)^k - 1) |A| |B|.
 *
 * For a long sum of mixed signs that outgrows the entry itself. So the error must also stay under an eighth of the
 * entry's scale: its largest partial sum or, if that is more, the size that random signs would give it. Sums of
 * consecutive terms cannot round that far while k u < 1/16, and a longer sum that does has no right digit. */
double evener_freivalds_row_error(const evener_freivalds *check, const evener_product *row)
{
    const bound most = bound_of(row->shape.type, check->k);
    const view c = c_of(row);
    long double worst = 0;

    for (int64_t j = 0; j < c.columns; j++) {
        const long_sum want = check->again[j];
        const number got = entry(&c, 0, j);
        const long double scale = larger(sqrtl(want.squares), want.peak);
        const long double allowed = fminl(most.relative * want.size, GROSS * scale) + most.absolute;
        if (!isfinite(want.size))
            continue;
        if (isfinite(got.re) && isfinite(got.im))
            worst = larger(worst, larger(fabsl(got.re - want.re), fabsl(got.im - want.im)) / allowed);
        else if (want.size + allowed < (evener_is_single(c.type) ? FLT_MAX : DBL_MAX))
            return INFINITY;
    }
    return (double)worst;
}
