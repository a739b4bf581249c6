/* dropin SECONDS ROUTINE:M:N:K...: run under `evener exec`, times the drop-in against the BLAS behind it, by turns.
 * Beside gemm it knows dsyrk_, for which M must be N, and dsymm_, dtrmm_ and dtrsm_, for which M must be K. Prints a
 * JSON line for each case, with the seconds that a call took in every turn. Like the programs that it stands for, it
 * does not link libevener. */
#include <dlfcn.h>
#include <err.h>
#include <float.h>
#include <gsl/gsl_cblas.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../dropin/common/own.h"

typedef const void *in;
typedef enum { GEMM, C_GEMM, SYRK, SYMM, TRIANGULAR } signature;

typedef struct {
    char name[16];
    int m, n, k;
    signature takes;
    bool single;
    size_t parts;
    any_function function[2]; /* the BLAS's, and the drop-in's */
    void *a, *b, *c;
} race;

static void *filled(const race *r, int rows, int columns)
{
    const size_t count = r->parts * (size_t)rows * (size_t)columns;
    void *matrix = malloc(count * sizeof(double));

    if (!matrix)
        err(1, "%s", r->name);
    for (size_t i = 0; i < count; i++)
        if (r->single)
            ((float *)matrix)[i] = (float)(2 * drand48() - 1);
        else
            ((double *)matrix)[i] = 2 * drand48() - 1;
    return matrix;
}

static double seconds_a_call(const race *r, int who, long calls)
{
    static const float one_single[2] = {1};
    static const double one[2] = {1}, zero[2] = {0};
    const any_function routine = r->function[who];
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < calls; i++)
        if (r->takes == C_GEMM)
            ((__typeof__(&cblas_dgemm))routine)(CblasColMajor, CblasNoTrans, CblasNoTrans, r->m, r->n, r->k, 1, r->a,
                                                r->m, r->b, r->k, 0, r->c, r->m);
        else if (r->takes == SYRK)
            ((void (*)(in, in, in, in, in, in, in, in, void *, in))routine)("L", "N", &r->n, &r->k, one, r->a, &r->m,
                                                                            zero, r->c, &r->m);
        else if (r->takes == SYMM)
            ((void (*)(in, in, in, in, in, in, in, in, in, in, void *, in))routine)(
                "L", "L", &r->m, &r->n, one, r->a, &r->m, r->b, &r->k, zero, r->c, &r->m);
        else if (r->takes == TRIANGULAR)
            ((void (*)(in, in, in, in, in, in, in, in, in, void *, in))routine)("L", "L", "N", "U", &r->m, &r->n, one,
                                                                                r->a, &r->m, r->c, &r->m);
        else
            ((void (*)(in, in, in, in, in, in, in, in, in, in, in, void *, in))routine)(
                "N", "N", &r->m, &r->n, &r->k, r->single ? (const void *)one_single : one, r->a, &r->m, r->b, &r->k,
                zero, r->c, &r->m);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec)) / (double)calls;
}

static race prepare(void *blas, const char *text)
{
    race r = {0};

    if (sscanf(text, "%15[^:]:%d:%d:%d", r.name, &r.m, &r.n, &r.k) != 4)
        errx(2, "%s is not ROUTINE:M:N:K", text);
    r.function[0] = function_at(dlsym(blas, r.name));
    r.function[1] = function_at(dlsym(RTLD_DEFAULT, r.name));
    if (!r.function[0] || r.function[0] == r.function[1])
        errx(2, "no drop-in supplies %s; use evener exec", r.name);

    r.takes = strcmp(r.name, "cblas_dgemm") == 0 ? C_GEMM
              : strcmp(r.name, "dsyrk_") == 0    ? SYRK
              : strcmp(r.name, "dsymm_") == 0    ? SYMM
              : strncmp(r.name, "dtr", 3) == 0   ? TRIANGULAR
                                                 : GEMM;
    if (r.takes == GEMM ? strcmp(r.name + 1, "gemm_") != 0 : r.takes != C_GEMM && r.m != (r.takes == SYRK ? r.n : r.k))
        errx(2, "%s has an unknown routine, or sizes that do not fit it", text);

    const char type = r.name[r.takes == C_GEMM ? strlen("cblas_") : 0];
    r.single = type == 's' || type == 'c';
    r.parts = type == 'c' || type == 'z' ? 2 : 1;
    r.a = filled(&r, r.m, r.k);
    r.b = filled(&r, r.k, r.n);
    r.c = filled(&r, r.m, r.n);
    /* So near the identity that C keeps its magnitude over many calls in place. */
    for (size_t i = 0; r.takes == TRIANGULAR && i < (size_t)r.m * (size_t)r.k; i++)
        ((double *)r.a)[i] *= 1e-7;
    return r;
}

static double number(const race *r, const void *matrix, size_t i)
{
    return r->single ? ((const float *)matrix)[i] : ((const double *)matrix)[i];
}

/* Compares every entry of the drop-in's C, which starts as NaN if it is only written, with the BLAS's. Gives the
 * seconds of that call. */
static double checked_call(const race *r)
{
    const size_t count = r->parts * (size_t)r->m * (size_t)r->n;
    /* Random terms in (-1, 1), added in any order, leave an error of about k / 8 epsilons. */
    const double tolerance = 8 * (double)r->parts * r->k * (r->single ? FLT_EPSILON : DBL_EPSILON);
    race right = *r;

    right.c = filled(r, r->m, r->n);
    if (r->takes == SYRK || r->takes == TRIANGULAR)
        memcpy(r->c, right.c, count * sizeof(double));
    else
        memset(r->c, 0xff, count * (r->single ? sizeof(float) : sizeof(double)));
    seconds_a_call(&right, 0, 1);
    const double seconds = seconds_a_call(r, 1, 1);
    for (size_t i = 0; i < count; i++)
        if (!(fabs(number(r, r->c, i) - number(r, right.c, i)) <= tolerance))
            errx(1, "%s is wrong for %d x %d x %d", r->name, r->m, r->n, r->k);
    free(right.c);
    return seconds;
}

/* A turn lasts about a millisecond, or one call. Who goes first alternates. */
static void run(const race *r, double budget)
{
    const double once = checked_call(r);
    const long calls = once > 1e-3 ? 1 : 1 + (long)(1e-3 / seconds_a_call(r, 0, 10));
    for (int turn = 0; turn < 2 || budget > 0; turn++) {
        double took[2];
        for (int i = 0; i < 2; i++)
            took[(turn + i) % 2] = seconds_a_call(r, (turn + i) % 2, calls);
        budget -= (took[0] + took[1]) * (double)calls;
        printf("%s[%g, %g]", turn ? ", " : "[", took[0], took[1]);
    }
    puts("]");
}

int main(int argc, char **argv)
{
    void *blas = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);

    if (!blas)
        errx(1, "%s", dlerror());
    for (int i = 2; i < argc; i++) {
        const race r = prepare(blas, argv[i]);
        /* The first case should be large, so that the engine is open for all. */
        if (i == 2) {
            seconds_a_call(&r, 1, 1);
            sleep(2);
        }
        run(&r, strtod(argv[1], NULL));
        free(r.a), free(r.b), free(r.c);
    }
    return 0;
}
