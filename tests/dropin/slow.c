/* A BLAS whose dgemm_ takes 0.3 s longer than that of the one that it is linked with. */
#include <dlfcn.h>
#include <unistd.h>

#define PARAMETERS                                                                                                     \
    char *trans_a, char *trans_b, int *m, int *n, int *k, double *alpha, double *a, int *lda, double *b, int *ldb,     \
        double *beta, double *c, int *ldc

void dgemm_(PARAMETERS)
{
    void (*next)(PARAMETERS);

    *(void **)&next = dlsym(RTLD_NEXT, "dgemm_");
    usleep(300000);
    next(trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
