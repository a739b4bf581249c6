/* What the CUDA back end asks of cuBLAS. The test's own cublasGemmEx works in host memory, so it needs no GPU. */
#include "../../backends/cuda/card.h"

#include "products.h"

static evener_worker cpu;
static double unaligned_flops;

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t trans_a, cublasOperation_t trans_b, int m, int n,
                            int k, const void *alpha, const void *a, cudaDataType type_a, int lda, const void *b,
                            cudaDataType type_b, int ldb, const void *beta, void *c, cudaDataType type_c, int ldc,
                            cublasComputeType_t precision, cublasGemmAlgo_t algorithm)
{
    const evener_shape shape = {EVENER_D,  trans_a != CUBLAS_OP_N,   trans_b != CUBLAS_OP_N,  m,   n,
                                k,         {*(const double *)alpha}, {*(const double *)beta}, lda, ldb,
                                .ldc = ldc};

    (void)handle, (void)precision, (void)algorithm;
    assert_true(type_a == CUDA_R_64F && type_b == CUDA_R_64F && type_c == CUDA_R_64F);
    assert_ok(evener_worker_multiply(&cpu, &(evener_product){shape, a, b, c}, &error));
    unaligned_flops += m % 16 || n % 16 || k % 16 ? evener_flops(&shape) : 0;
    return CUBLAS_STATUS_SUCCESS;
}

static evener_view view_of(const void *matrix, evener_form trans, int64_t ld, int64_t rows, int64_t columns)
{
    return evener_view_of((evener_buffer){.host = (char *)matrix}, EVENER_D, trans, ld, rows, columns);
}

static void odd_sizes_leave_only_thin_edges_unaligned(void **state)
{
    (void)state;
    open_worker(&cpu, "cpu", "threads=1");
    for (unsigned odd = 0, seed = 1; odd < 8; odd++) {
        evener_shape s = {EVENER_D,
                          (evener_form)pick(&seed, 0, 1),
                          (evener_form)pick(&seed, 0, 1),
                          512 + (odd & 1) * 3,
                          512 + (odd >> 1 & 1) * 5,
                          512 + (odd >> 2) * 7,
                          {1.5},
                          {odd % 3 ? -2 : 0},
                          520,
                          521,
                          .ldc = 522};
        const sample made = sample_of(s, odd);
        const evener_product *p = &made.product;
        const evener_operation product =
            evener_blas3(EVENER_COMPUTE, &s, view_of(p->a, s.trans_a, s.lda, s.m, s.k),
                         view_of(p->b, s.trans_b, s.ldb, s.k, s.n), view_of(p->c, EVENER_PLAIN, s.ldc, s.m, s.n));

        unaligned_flops = 0;
        assert_int_equal(cuda_multiply(&(card){0}, &product), CUBLAS_STATUS_SUCCESS);
        assert_true(unaligned_flops < 0.03 * evener_flops(&s));
        assert_ok(evener_worker_multiply(&cpu, &(evener_product){s, p->a, p->b, made.before}, &error));
        for (int64_t i = 0; i < s.m * s.n; i++) {
            const int64_t at = i / s.m * s.ldc + i % s.m;
            assert_true(fabs(((double *)p->c)[at] - ((double *)made.before)[at]) < 1e-11);
        }
        free_sample(made);
    }
    evener_worker_close(&cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(odd_sizes_leave_only_thin_edges_unaligned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
