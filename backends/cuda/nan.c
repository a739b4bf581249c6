/* Keeping a NaN through cuSOLVER's getrf, which takes one in the pivot's column for 0 and may leave no trace of it. If
 * a panel had a NaN, its last row becomes NaN. That reaches every later panel, the last pivot, and so any solution.
 *
 * It takes only cuBLAS, as there may be no nvcc. A complex panel counts as a real one of twice the rows. The sum of the
 * squares of its columns' sums is positive or infinite, unless there is a NaN or a column has infinities of both signs.
 * So 0 divided by that sum is what the last row gains. */
#include "card.h"

/* In every byte, this makes a small positive number in either precision, so that finite entries cannot overflow. */
enum { SMALL = 0x30, ALIGNMENT = 256 };

typedef struct {
    int rows, columns, ld;
    int64_t size; /* of a real number */
    void *a, *smalls, *sums, *total, *terms;
} panel;

static panel panel_of(const card *gpu, const evener_operation *lu)
{
    const evener_view *a = &lu->views[0];
    const int64_t size = evener_element_bytes(evener_real_type(a->type)), parts = evener_is_complex(a->type) ? 2 : 1;
    const int64_t rows = parts * a->stored.rows.count, columns = a->stored.columns.count;
    char *const smalls = address_of(gpu, &lu->views[2]), *const sums = smalls + rows * size;

    return (panel){(int)rows,
                   (int)columns,
                   (int)(parts * a->ld),
                   size,
                   address_of(gpu, a),
                   smalls,
                   sums,
                   sums + (columns + 1) * size,
                   sums + (columns + 2) * size};
}

int64_t cuda_nan_scratch(const evener_operation *lu)
{
    const evener_view *a = &lu->views[0];
    const int64_t bytes = (a->stored.rows.count + 2 * a->stored.columns.count + 2) * evener_element_bytes(a->type);

    return (bytes / ALIGNMENT + 1) * ALIGNMENT;
}

/* y = A' x */
static cublasStatus_t sum_columns(cublasHandle_t handle, int64_t size, int rows, int columns, const void *a, int ld,
                                  const void *x, void *y)
{
    return size == sizeof(float)
               ? cublasSgemv(handle, CUBLAS_OP_T, rows, columns, &(float){1}, a, ld, x, 1, &(float){0}, y, 1)
               : cublasDgemv(handle, CUBLAS_OP_T, rows, columns, &(double){1}, a, ld, x, 1, &(double){0}, y, 1);
}

static cublasStatus_t divide_terms(cublasHandle_t handle, const panel *p)
{
    return p->size == sizeof(float)
               ? cublasStrsm(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, 1,
                             p->columns, &(float){1}, p->total, 1, p->terms, 1)
               : cublasDtrsm(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, 1,
                             p->columns, &(double){1}, p->total, 1, p->terms, 1);
}

/* One more sum than columns stays small, so that the total is never 0. */
evener_status cuda_find_nan(const card *gpu, const evener_operation *lu, evener_error *error)
{
    const panel p = panel_of(gpu, lu);
    cudaStream_t stream = gpu->streams[lu->stream];
    cublasHandle_t handle = gpu->handles[lu->stream];
    cudaError_t set = cudaMemsetAsync(p.smalls, SMALL, (size_t)((char *)p.total - (char *)p.smalls), stream);

    if (set || (set = cudaMemsetAsync(p.total, 0, (size_t)((p.columns + 1) * p.size), stream)))
        return check(set, "to set memory", error);
    cublasStatus_t result = sum_columns(handle, p.size, p.rows, p.columns, p.a, p.ld, p.smalls, p.sums);
    if (!result)
        result = sum_columns(handle, p.size, p.columns + 1, 1, p.sums, p.columns + 1, p.sums, p.total);
    return check_cublas(result ? result : divide_terms(handle, &p), "to factorise", error);
}

evener_status cuda_restore_nan(const card *gpu, const evener_operation *lu, evener_error *error)
{
    const panel p = panel_of(gpu, lu);
    cublasHandle_t handle = gpu->handles[lu->stream];
    void *last = (char *)p.a + p.rows * p.size - evener_element_bytes(lu->views[0].type);

    return check_cublas(p.size == sizeof(float) ? cublasSaxpy(handle, p.columns, &(float){1}, p.terms, 1, last, p.ld)
                                                : cublasDaxpy(handle, p.columns, &(double){1}, p.terms, 1, last, p.ld),
                        "to factorise", error);
}
