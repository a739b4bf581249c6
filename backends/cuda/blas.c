/* Products through cuBLAS. */
#include "card.h"

static const cublasOperation_t forms[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};

/* Variables of the environment can make cuBLAS use TF32 or emulation, except with the pedantic types. In single those
 * cost nothing. In double they cost an H200 a quarter of its speed, so they are used only against that variable. */
static cublasComputeType_t precision_for(const card *gpu, evener_type type)
{
    if (evener_is_single(type))
        return CUBLAS_COMPUTE_32F_PEDANTIC;
    return gpu->may_emulate ? CUBLAS_COMPUTE_64F_PEDANTIC : CUBLAS_COMPUTE_64F;
}

static cublasStatus_t gemm(const card *gpu, const evener_operation *operation)
{
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    const evener_shape s = evener_operation_shape(operation);
    const evener_view *views = operation->views;
    const cudaDataType type = types[s.type];
    _Alignas(16) const evener_scalar alpha = evener_scalar_of(s.type, s.alpha);
    _Alignas(16) const evener_scalar beta = evener_scalar_of(s.type, s.beta);

    return cublasGemmEx(gpu->handles[operation->stream], forms[s.trans_a], forms[s.trans_b], (int)s.m, (int)s.n,
                        (int)s.k, &alpha, address_of(gpu, &views[0]), type, (int)s.lda, address_of(gpu, &views[1]),
                        type, (int)s.ldb, &beta, address_of(gpu, &views[2]), type, (int)s.ldc,
                        precision_for(gpu, s.type), CUBLAS_GEMM_DEFAULT);
}

/* On an H200, cuBLAS loses a quarter of its speed if a size is odd, even with aligned columns. So the rows, columns or
 * k past the last whole grain become a thin product of their own. */
static cublasStatus_t gemm_in_grains(const card *gpu, const evener_operation *operation)
{
    enum { ALIGNED = 16, LEAST = 4 * CUDA_GRAIN };
    const evener_shape s = evener_operation_shape(operation);
    evener_range ranges[] = {{0, s.m}, {0, s.n}, {0, s.k}}, *cut = NULL;
    cublasStatus_t result = CUBLAS_STATUS_SUCCESS;

    for (int i = 0; i < 3 && s.m >= LEAST && s.n >= LEAST && s.k >= LEAST; i++)
        cut = ranges[i].count % ALIGNED ? &ranges[i] : cut;
    if (!cut)
        return gemm(gpu, operation);

    const int64_t size = cut->count, whole = size / CUDA_GRAIN * CUDA_GRAIN;
    for (int i = 0; i < 2 && result == CUBLAS_STATUS_SUCCESS; i++) {
        evener_operation part = *operation;
        *cut = i == 0 ? (evener_range){0, whole} : (evener_range){whole, size - whole};
        part.views[0] = evener_view_part(&operation->views[0], ranges[0], ranges[2]);
        part.views[1] = evener_view_part(&operation->views[1], ranges[2], ranges[1]);
        part.views[2] = evener_view_part(&operation->views[2], ranges[0], ranges[1]);
        if (ranges[2].first > 0)
            part.beta[0] = 1, part.beta[1] = 0;
        result = gemm_in_grains(gpu, &part);
    }
    return result;
}

/* cuBLAS has these only for each type. They differ in nothing but what their pointers point to. */
typedef cublasStatus_t (*symm_call)(cublasHandle_t, cublasSideMode_t, cublasFillMode_t, int, int, const void *,
                                    const void *, int, const void *, int, const void *, void *, int);
typedef cublasStatus_t (*trmm_call)(cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t,
                                    cublasDiagType_t, int, int, const void *, const void *, int, const void *, int,
                                    void *, int);
typedef cublasStatus_t (*trsm_call)(cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t,
                                    cublasDiagType_t, int, int, const void *, const void *, int, void *, int);

static cublasStatus_t multiply_by_square(const card *gpu, const evener_operation *operation)
{
    static const symm_call symm[][2] = {{(symm_call)cublasSsymm},
                                        {(symm_call)cublasDsymm},
                                        {(symm_call)cublasCsymm, (symm_call)cublasChemm},
                                        {(symm_call)cublasZsymm, (symm_call)cublasZhemm}};
    static const trmm_call trmm[] = {(trmm_call)cublasStrmm, (trmm_call)cublasDtrmm, (trmm_call)cublasCtrmm,
                                     (trmm_call)cublasZtrmm};
    static const trsm_call trsm[] = {(trsm_call)cublasStrsm, (trsm_call)cublasDtrsm, (trsm_call)cublasCtrsm,
                                     (trsm_call)cublasZtrsm};
    const evener_view *views = operation->views;
    const evener_product p = {evener_operation_shape(operation), address_of(gpu, &views[0]), address_of(gpu, &views[1]),
                              address_of(gpu, &views[2])};
    const evener_shape *s = &p.shape;
    const evener_sides sides = evener_sides_of(&p);
    const cublasSideMode_t side = s->side == EVENER_LEFT ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
    const cublasFillMode_t uplo = s->uplo == EVENER_UPPER ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    const cublasDiagType_t diag = s->diag == EVENER_UNIT ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    const int m = (int)s->m, n = (int)s->n, lda = (int)sides.square_ld, ldb = (int)sides.other_ld, ldc = (int)s->ldc;
    _Alignas(16) const evener_scalar alpha = evener_scalar_of(s->type, s->alpha);
    _Alignas(16) const evener_scalar beta = evener_scalar_of(s->type, s->beta);
    cublasHandle_t handle = gpu->handles[operation->stream];

    if (s->routine == EVENER_SYMM)
        return symm[s->type][s->hermitian](handle, side, uplo, m, n, &alpha, sides.square, lda, sides.other, ldb, &beta,
                                           p.c, ldc);
    if (s->routine == EVENER_TRMM)
        return trmm[s->type](handle, side, uplo, forms[sides.trans], diag, m, n, &alpha, sides.square, lda, p.c, ldc,
                             p.c, ldc);
    return trsm[s->type](handle, side, uplo, forms[sides.trans], diag, m, n, &alpha, sides.square, lda, p.c, ldc);
}

/* The routines other than gemm take their precision from the handle. */
cublasStatus_t cuda_multiply(const card *gpu, const evener_operation *operation)
{
    cublasHandle_t handle = gpu->handles[operation->stream];

    if (operation->routine == EVENER_GEMM)
        return gemm_in_grains(gpu, operation);
    const bool pedantic = precision_for(gpu, operation->views[0].type) != CUBLAS_COMPUTE_64F;
    cublasStatus_t result = cublasSetMathMode(handle, pedantic ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH);
    if (result == CUBLAS_STATUS_SUCCESS)
        result = multiply_by_square(gpu, operation);
    cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH);
    return result;
}
