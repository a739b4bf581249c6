#include "blas3/small_triangle.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#include "blas3/call.h"

enum { MOST = EVENER_SMALL_TRIANGLE };

static double complex load(evener_type type, const void *matrix, int64_t at)
{
    double parts[2] = {0, 0};

    evener_read_scalar(type, (const char *)matrix + at * evener_element_bytes(type), parts);
    return __builtin_complex(parts[0], parts[1]);
}

static void store(evener_type type, void *matrix, int64_t at, double complex x)
{
    const evener_scalar value = evener_scalar_of(type, (double[]){creal(x), cimag(x)});

    memcpy((char *)matrix + at * evener_element_bytes(type), &value, (size_t)evener_element_bytes(type));
}

/* Real numbers stay real: Inf times an imaginary part of 0 would be a NaN. */
static double complex times(double complex x, double complex y)
{
    return cimag(x) == 0 && cimag(y) == 0 ? creal(x) * creal(y) : x * y;
}

static double complex over(double complex x, double complex y)
{
    return cimag(y) != 0   ? (double complex)((long double complex)x / y)
           : cimag(x) != 0 ? x / creal(y)
                           : creal(x) / creal(y);
}

/* The whole square is multiplied in a copy. */
static void write_triangle(const evener_product *p, evener_part_taker gemm, void *context)
{
    const evener_shape *s = &p->shape;
    double complex copy[MOST * MOST] = {0};
    evener_product whole = {*s, p->a, p->b, copy};

    whole.shape.routine = EVENER_GEMM;
    whole.shape.ldc = s->n;
    for (int back = !evener_reads_c(s); back < 2; back++) {
        if (back)
            gemm(context, &whole);
        for (int64_t j = 0, size = evener_element_bytes(s->type); j < s->n; j++) {
            const evener_range rows = evener_written_part(s, (evener_block){{0, s->n}, {j, 1}}).rows;
            char *own = (char *)copy + (j * s->n + rows.first) * size,
                 *users = (char *)p->c + (j * s->ldc + rows.first) * size;
            memcpy(back ? users : own, back ? own : users, (size_t)(rows.count * size));
        }
    }
}

/* What entry j of a vector of the other operand is multiplied by for entry i of the result. */
static double complex factor(const evener_product *p, int64_t i, int64_t j)
{
    const evener_shape *s = &p->shape;
    const evener_sides sides = evener_sides_of(p);
    evener_form trans = sides.trans;

    if (s->routine == EVENER_SYMM && (j < i) != evener_looks_back(s))
        trans = evener_mirrored_form(s, EVENER_PLAIN);
    const double complex x = load(s->type, sides.square,
                                  s->side == EVENER_LEFT ? evener_element_at(trans, sides.square_ld, i, j)
                                                         : evener_element_at(trans, sides.square_ld, j, i));
    return s->hermitian && i == j ? creal(x) : trans == EVENER_CONJUGATED ? conj(x) : x;
}

/* Entry i of the result for the vector x, in which trsm has put the results that come before. */
static double complex result_at(const evener_product *p, const double complex x[], int64_t i)
{
    const evener_shape *s = &p->shape;
    const double complex alpha = __builtin_complex(s->alpha[0], s->alpha[1]);
    const bool back = evener_looks_back(s), all = s->routine == EVENER_SYMM;
    double complex sum = 0;

    for (int64_t j = all || back ? 0 : i + 1; j < (all || !back ? s->k : i); j++)
        sum += times(factor(p, i, j), x[j]);
    if (s->routine == EVENER_TRSM)
        return s->diag ? times(alpha, x[i]) - sum : over(times(alpha, x[i]) - sum, factor(p, i, i));
    return times(alpha, all ? sum : sum + (s->diag ? x[i] : times(factor(p, i, i), x[i])));
}

static void read_triangle(const evener_product *p)
{
    const evener_shape *s = &p->shape;
    const evener_sides sides = evener_sides_of(p);
    const evener_form vectors = s->side == EVENER_LEFT ? EVENER_PLAIN : EVENER_TRANSPOSED;
    const double complex beta = __builtin_complex(s->beta[0], s->beta[1]);
    double complex x[MOST];

    for (int64_t v = 0; v < evener_strips_length(s); v++) {
        for (int64_t i = 0; i < s->k; i++)
            x[i] = load(s->type, sides.other, evener_element_at(vectors, sides.other_ld, i, v));
        for (int64_t step = 0; step < s->k; step++) {
            const int64_t i = evener_goes_forward(s) ? step : s->k - 1 - step,
                          at = evener_element_at(vectors, s->ldc, i, v);
            const double complex y = result_at(p, x, i);
            x[i] = s->routine == EVENER_TRSM ? y : x[i];
            store(s->type, p->c, at, evener_reads_c(s) ? y + times(beta, load(s->type, p->c, at)) : y);
        }
    }
}

void evener_multiply_small_triangle(const evener_product *product, evener_part_taker gemm, void *context)
{
    if (evener_writes_triangle(&product->shape))
        write_triangle(product, gemm, context);
    else
        read_triangle(product);
}

/* A complex reciprocal may square its number first. */
bool evener_needs_division(const evener_product *product)
{
    const evener_shape *s = &product->shape;

    if (s->routine != EVENER_TRSM || s->diag != EVENER_NON_UNIT)
        return false;
    const int exponent = (evener_is_single(s->type) ? 124 : 1020) / (evener_is_complex(s->type) ? 2 : 1);
    const double least = ldexp(1, -exponent), most = ldexp(1, exponent);

    for (int64_t i = 0; i < s->k; i++) {
        const double complex x = factor(product, i, i);
        const double size = fabs(creal(x)) + fabs(cimag(x));
        if (!isgreater(size, least) || !isless(size, most))
            return true;
    }
    return false;
}
