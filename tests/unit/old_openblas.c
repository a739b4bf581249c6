/* Imitates an OpenBLAS that does not know the processor. The kernels named in BROKEN_KERNELS give wrong products. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char kernel[32];

__attribute__((constructor)) static void choose_kernel(void)
{
    const char *chosen = getenv("OPENBLAS_CORETYPE");
    snprintf(kernel, sizeof kernel, "%s", chosen ? chosen : "Prescott");
    /* As another thread of the program might at this moment. */
    if (chosen && getenv("TO_REMOVE")) {
        unsetenv("TO_REMOVE");
        setenv("TO_CHANGE", "new", 1);
    }
}

char *openblas_get_corename(void)
{
    return kernel;
}

char *openblas_get_config(void)
{
    return "OpenBLAS 0.0.1 DYNAMIC_ARCH";
}

void openblas_set_num_threads(int threads)
{
    (void)threads;
}

int openblas_get_num_threads(void)
{
    return 1;
}

/* Only for square plain products into a zeroed C. */
void dgemm_(const char *forms, const char *too, const int *n, const int *same, const int *again, const double *alpha,
            const double *a, const int *lda, const double *b, const int *ldb, const double *beta, double *c)
{
    const char *broken = getenv("BROKEN_KERNELS");

    (void)forms, (void)too, (void)same, (void)again, (void)alpha, (void)lda, (void)ldb, (void)beta;
    for (int i = 0; i < *n * *n; i++)
        for (int l = 0; l < *n; l++)
            c[i] += a[l * *n + i % *n] * b[i / *n * *n + l];
    c[7] += broken && strstr(broken, kernel);
}

/* Looked up, never called. */
const char sgemm_, cgemm_, zgemm_;
