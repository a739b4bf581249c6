/* A program that knows nothing of Evener. Each argument names a step, and a wrong product ends it with status 1. It is
 * also built as a module, and with -DINTEGER=long for a BLAS with 64-bit integers. */
#include <err.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef INTEGER
#define INTEGER int
#endif

typedef void fortran(const char *, const char *, const INTEGER *, const INTEGER *, const INTEGER *, const void *,
                     const void *, const INTEGER *, const void *, const INTEGER *, const void *, void *,
                     const INTEGER *);
#define CBLAS(name, scalar)                                                                                            \
    void name(int, int, int, INTEGER, INTEGER, INTEGER, scalar, const void *, INTEGER, const void *, INTEGER, scalar,  \
              void *, INTEGER)
fortran sgemm_, dgemm_, cgemm_, zgemm_;
CBLAS(cblas_sgemm, float);
CBLAS(cblas_dgemm, double);
CBLAS(cblas_cgemm, const void *);
CBLAS(cblas_zgemm, const void *);

enum { S, D, C, Z, ROW_MAJOR = 101, PLAIN = 111 };

/* Real matrices, by rows. */
typedef struct {
    INTEGER m, n, k;
    double alpha, beta;
    const double *a, *b, *c, *right;
} sum;

static void *typed(int type, const double *values, INTEGER count)
{
    const long parts = type >= C ? 2 : 1;
    void *copy = calloc((size_t)(parts * count + 1), sizeof(double));

    for (INTEGER i = 0; i < count; i++)
        if (type == S || type == C)
            ((float *)copy)[parts * i] = (float)values[i];
        else
            ((double *)copy)[parts * i] = values[i];
    return copy;
}

static void check(int type, int cblas, sum p)
{
    fortran *const gemm[] = {sgemm_, dgemm_, cgemm_, zgemm_};
    const INTEGER lda = p.k ? p.k : 1, parts = type >= C ? 2 : 1;
    void *a = typed(type, p.a, p.m * p.k), *b = typed(type, p.b, p.k * p.n), *c = typed(type, p.c, p.m * p.n),
         *alpha = typed(type, &p.alpha, 1), *beta = typed(type, &p.beta, 1);

    if (!cblas)
        gemm[type]("n", "N", &p.n, &p.m, &p.k, alpha, b, &p.n, a, &lda, beta, c, &p.n);
    else if (type == S)
        cblas_sgemm(ROW_MAJOR, PLAIN, PLAIN, p.m, p.n, p.k, (float)p.alpha, a, lda, b, p.n, (float)p.beta, c, p.n);
    else if (type == D)
        cblas_dgemm(ROW_MAJOR, PLAIN, PLAIN, p.m, p.n, p.k, p.alpha, a, lda, b, p.n, p.beta, c, p.n);
    else
        (type == C ? cblas_cgemm : cblas_zgemm)(ROW_MAJOR, PLAIN, PLAIN, p.m, p.n, p.k, alpha, a, lda, b, p.n, beta, c,
                                                p.n);
    for (INTEGER i = 0; i < parts * p.m * p.n; i++) {
        const double got = type == S || type == C ? ((float *)c)[i] : ((double *)c)[i];
        if (got != (i % parts ? 0 : p.right[i / parts]))
            errx(1, "%s%cgemm: number %d of C is %g", cblas ? "cblas_" : "", "sdcz"[type], (int)i, got);
    }
    free(a), free(b), free(c), free(alpha), free(beta);
}

static void check_everywhere(sum p)
{
    for (int entry = 0; entry < 8; entry++)
        check(entry / 2, entry % 2, p);
}

static const double counting[] = {1, 2, 3, 4, 5, 6, 7, 8}, nans[] = {NAN, NAN, NAN, NAN}, zeros[5];

static void *small(void *unused)
{
    check_everywhere((sum){2, 2, 2, 1, 0, counting, counting + 4, nans, (double[]){19, 22, 43, 50}});
    return unused;
}

static void unread(void)
{
    const double sevens[] = {7, 7, 7, 7, 7};

    check_everywhere((sum){2, 2, 2, 0, 2, nans, nans, counting, (double[]){2, 4, 6, 8}});
    check_everywhere((sum){2, 2, 2, 0, 0, nans, nans, nans, zeros});
    check_everywhere((sum){5, 1, 0, 1, 0, nans, nans, sevens, zeros});
    check_everywhere((sum){5, 1, 0, 1, 2, nans, nans, sevens, (double[]){14, 14, 14, 14, 14}});
}

/* Large enough to be offered to the engine. */
static void large(int type, int cblas, double beta)
{
    const int side = type == S ? 510 : 410, area = side * side;
    double *ones = calloc(2 * (size_t)area, sizeof *ones), *right = ones + area;

    for (int i = 0; i < area; i++)
        ones[i] = 1, right[i] = side + beta;
    check(type, cblas, (sum){side, side, side, 1, beta, ones, ones, ones, right});
    free(ones);
}

/* It would take a core a few seconds, but for its alpha of 0. */
static void huge(void)
{
    const INTEGER side = 100, k = 10000000;
    static double c[100 * 100];

    dgemm_("N", "T", &side, &side, &k, zeros, c, &side, c, &side, zeros, c, &side);
}

static void *large_in_double(void *unused)
{
    large(D, 0, 0);
    return unused;
}

static void in_threads(void *(*run)(void *))
{
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void in_child(void)
{
    int status = 1;

    if (fork() == 0) {
        large(D, 0, 0);
        exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        errx(1, "the child failed");
}

void step(const char *name)
{
    if (strcmp(name, "small") == 0)
        small(NULL);
    else if (strcmp(name, "unread") == 0)
        unread();
    else if (strcmp(name, "large") == 0 || strcmp(name, "large-cblas") == 0)
        large(D, strchr(name, '-') != NULL, 0);
    else if (strcmp(name, "large-single") == 0)
        large(S, 0, 0);
    else if (strcmp(name, "add") == 0 || strcmp(name, "add-cblas") == 0)
        large(D, strchr(name, '-') != NULL, 1);
    else if (strcmp(name, "upward") == 0)
        fesetround(FE_UPWARD);
    else if (strcmp(name, "threads") == 0)
        in_threads(small);
    else if (strcmp(name, "large-threads") == 0)
        in_threads(large_in_double);
    else if (strcmp(name, "fork") == 0)
        in_child();
    else if (strcmp(name, "huge") == 0)
        huge();
    else if (strcmp(name, "die") == 0)
        raise(SIGKILL);
    else if (strcmp(name, "trap") == 0)
        feenableexcept(FE_DIVBYZERO);
    else if (strcmp(name, "go") != 0 || fclose(fopen("go", "w")) != 0)
        errx(2, "no step %s", name);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        step(argv[i]);
    return 0;
}
