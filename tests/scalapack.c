/* A ScaLAPACK program that is linked with the drop-in; scalapack.bats starts it on five ranks. Its arguments are grids
 * and products, such as 2x2 ones:3:4. It exits with 1 if a product is wrong. */
#include <fenv.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "scalapack.h"

static int context = -1, sizes[2], mine[2];
static double beta;

typedef struct {
    int descriptor[9], counts[2];
    double *data; /* NULL if this process holds nothing */
} matrix;

static int global_index(const matrix *x, int axis, int local)
{
    const int block = x->descriptor[4];

    return (local / block * sizes[axis] + mine[axis]) * block + local % block;
}

typedef double formula(int side, int row, int column);

static double *entry(const matrix *x, int place, formula *value, double *right)
{
    *right =
        value(x->descriptor[2], global_index(x, 0, place % x->counts[0]), global_index(x, 1, place / x->counts[0]));
    return &x->data[place];
}

static matrix make(int side, int block, formula *value)
{
    matrix x = {.descriptor = {1, context, side, side, block, block}};
    double right;

    for (int axis = 0; axis < 2; axis++)
        x.counts[axis] = numroc_(&side, &block, &mine[axis], &(int){0}, &sizes[axis]);
    x.descriptor[8] = x.counts[0] > 0 ? x.counts[0] : 1;
    const int count = x.counts[0] * x.counts[1];
    x.data = count > 0 ? calloc((size_t)count, sizeof *x.data) : NULL;
    for (int i = 0; x.data && i < count; i++) {
        double *place = entry(&x, i, value, &right);
        *place = right;
    }
    return x;
}

#define FORMULA(name, value)                                                                                           \
    static double name(int side, int i, int j)                                                                         \
    {                                                                                                                  \
        (void)side, (void)i, (void)j;                                                                                  \
        return value;                                                                                                  \
    }

FORMULA(unset, NAN)
FORMULA(ones, 1)
FORMULA(sides, side)
FORMULA(from_1, 1 + 2 * i + j)
FORMULA(from_5, 5 + 2 * i + j)
FORMULA(their_product, ((double[2][2]){{19, 22}, {43, 50}})[i][j])

/* With beta = 0 on a C of NaN, or after the argument "add" with beta = 1 on a C of ones. */
static int count_wrong(int side, int block, formula *left, formula *right, formula *result)
{
    const matrix a = make(side, block, left), b = make(side, block, right),
                 c = make(side, block, beta == 0 ? unset : ones);
    const int one = 1;
    int wrong = 0;
    double expected;

    pdgemm_("n", "N", &side, &side, &side, &(double){1}, a.data, &one, &one, a.descriptor, b.data, &one, &one,
            b.descriptor, &beta, c.data, &one, &one, c.descriptor);
    for (int i = 0; i < c.counts[0] * c.counts[1]; i++) {
        const double found = *entry(&c, i, result, &expected);
        wrong += found != expected + beta;
    }
    free(a.data);
    free(b.data);
    free(c.data);
    return wrong;
}

int main(int argc, char **argv)
{
    int wrong = 0;

    MPI_Init(NULL, NULL);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    for (int i = 1; i < argc; i++) {
        char *rest;
        const int first = (int)strtol(argv[i] + (argv[i][0] == 'o' ? sizeof "ones" : 0), &rest, 10);
        const int second = first > 0 ? (int)strtol(rest + 1, NULL, 10) : 0;
        if (argv[i][0] == 'a') {
            beta = 1;
        } else if (*rest == 'x') {
            if (context >= 0)
                Cblacs_gridexit(context);
            Cblacs_get(-1, 0, &context);
            Cblacs_gridinit(&context, "Column", first, second);
            Cblacs_gridinfo(context, &sizes[0], &sizes[1], &mine[0], &mine[1]);
        } else if (context >= 0) {
            wrong += first > 0 ? count_wrong(first, second, ones, ones, sides)
                               : count_wrong(2, 1, from_1, from_5, their_product);
        }
    }
    fedisableexcept(FE_ALL_EXCEPT);
    MPI_Finalize();
    return wrong > 0;
}
