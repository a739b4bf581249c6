/* A user's BLAS program. It fails if the product is wrong. */
void dgemm_(const char *, const char *, const int *m, const int *n, const int *k, const double *alpha, const double *a,
            const int *lda, const double *b, const int *ldb, const double *beta, double *c, const int *ldc);

int main(void)
{
    static const double a[] = {1, 3, 2, 4}, one = 1, zero = 0;
    static const int n = 2;
    double c[4];

    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    return !(c[0] == 7 && c[1] == 15 && c[2] == 10 && c[3] == 22);
}
