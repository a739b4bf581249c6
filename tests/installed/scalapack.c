/* A user's ScaLAPACK program for two ranks, each with one column. It fails if the product is wrong. */
#include <mpi.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void pdgemm_(const char *, const char *, const int *m, const int *n, const int *k, const double *alpha, const double *a,
             const int *ia, const int *ja, const int *desca, const double *b, const int *ib, const int *jb,
             const int *descb, const double *beta, double *c, const int *ic, const int *jc, const int *descc);

int main(void)
{
    static const double a[2][2] = {{1, 3}, {2, 4}}, square[2][2] = {{7, 15}, {10, 22}}, one = 1, zero = 0;
    static const int n = 2, first = 1;
    int rank, context;
    double c[2];

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "R", 1, 2);
    const int layout[] = {1, context, n, n, 1, 1, 0, 0, n};
    pdgemm_("N", "N", &n, &n, &n, &one, a[rank], &first, &first, layout, a[rank], &first, &first, layout, &zero, c,
            &first, &first, layout);
    MPI_Finalize();
    return !(c[0] == square[rank][0] && c[1] == square[rank][1]);
}
