#include "blas3/check.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/parallel.h"

/* sums = a real matrix times a vector. A complex matrix is taken as a real one with twice the rows. */
typedef struct {
    const evener_crew *crew;
    evener_type type;
    evener_holding matrix;
    int64_t rows; /* real ones */
    const double *weights;
    int64_t stride;  /* between weights */
    double *partial; /* `rows` for each thread */
} pass;

static int64_t parts_of(evener_type type)
{
    return evener_is_complex(type) ? 2 : 1;
}

static void add_view(const pass *p, const evener_host_block *view, evener_range columns, double sums[])
{
    const int64_t rows = parts_of(p->type) * view->block.rows.count;

    sums += parts_of(p->type) * view->block.rows.first;
    for (int64_t j = columns.first; j < evener_range_end(columns); j++) {
        const void *column = view->data + (j - view->block.columns.first) * view->ld * evener_element_bytes(p->type);
        const double weight = p->weights[j * p->stride];
        if (evener_is_single(p->type))
            for (int64_t i = 0; i < rows; i++)
                sums[i] += weight * ((const float *)column)[i];
        else
            for (int64_t i = 0; i < rows; i++)
                sums[i] += weight * ((const double *)column)[i];
    }
}

static void add_columns(void *context, int thread)
{
    const pass *p = context;
    double *sums = memset(p->partial + thread * p->rows, 0, (size_t)p->rows * sizeof *sums);

    for (const evener_host_block *view = p->matrix.views; view < p->matrix.views + p->matrix.count; view++)
        add_view(p, view, evener_range_slice(view->block.columns, p->crew->own.first + thread, p->crew->all), sums);
}

static void apply(pass p, double sums[])
{
    evener_parallel((int)p.crew->own.count, add_columns, &p);
    memset(sums, 0, (size_t)p.rows * sizeof *sums);
    for (int64_t thread = 0; thread < p.crew->own.count; thread++)
        for (int64_t i = 0; i < p.rows; i++)
            sums[i] += p.partial[thread * p.rows + i];
    if (p.crew->sum)
        p.crew->sum(sums, (int)p.rows);
}

size_t evener_check_scratch(const evener_shape *s, const evener_crew *crew)
{
    return (size_t)(s->n + parts_of(s->type) * (s->k + 3 * s->m + crew->own.count * evener_max(s->m, s->k)));
}

/* An entry's parts have an RMS of sqrt(k)/3 each, or sqrt(2k)/3 if complex, and x has one of 1.53. A sum of k such
 * terms in any order errs by about 0.3 sqrt(k) roundings of that size; the check's own sums add theirs, in double. */
double evener_check_tolerance(const evener_shape *s)
{
    const double k = (double)(parts_of(s->type) * s->k), n = (double)s->n;
    const double rounding = (evener_is_single(s->type) ? FLT_EPSILON : DBL_EPSILON) / 2;

    return 8 * (rounding * sqrt(k + 16) + DBL_EPSILON / 2 * sqrt(n + k)) * sqrt(k) / 3 * 1.53 * sqrt(n);
}

double evener_check(const evener_shape *s, const evener_holding abc[3], const evener_crew *crew, uint64_t seed,
                    double scratch[])
{
    const int64_t parts = parts_of(s->type), m = parts * s->m, k = parts * s->k;
    double *x = scratch, *bx = x + s->n, *cx = bx + k, *abx = cx + m, *turned = abx + m, *partial = turned + m;

    /* Between 1 and 2 in size, so that every column counts. */
    evener_fill_random(EVENER_D, x, (evener_range){0, s->n}, ~seed);
    for (int64_t j = 0; j < s->n; j++)
        x[j] += copysign(1, x[j]);

    apply((pass){crew, s->type, abc[1], k, x, 1, partial}, bx);
    apply((pass){crew, s->type, abc[2], m, x, 1, partial}, cx);
    apply((pass){crew, s->type, abc[0], m, bx, parts, partial}, abx);
    if (parts == 2) {
        apply((pass){crew, s->type, abc[0], m, bx + 1, parts, partial}, turned);
        for (int64_t i = 0; i < m; i += 2) {
            abx[i] -= turned[i + 1];
            abx[i + 1] += turned[i];
        }
    }

    double worst = 0;
    for (int64_t i = 0; i < m; i++) {
        const double difference = fabs(cx[i] - abx[i]);
        worst = isnan(difference) ? INFINITY : fmax(worst, difference);
    }
    return worst / evener_check_tolerance(s);
}
