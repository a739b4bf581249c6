/* The rest of level 3 BLAS, and batches of products. All that gemm.h says of gemm holds for these too, except that a
 * GPU's failure never costs C. Arguments are those of CBLAS. Of a symmetric, Hermitian or triangular matrix only the
 * triangle `uplo` is read or written, and the imaginary parts on a Hermitian one's diagonal count as 0. */
#ifndef EVENER_BLAS3_H
#define EVENER_BLAS3_H

#include <evener/gemm.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { EVENER_LEFT, EVENER_RIGHT } evener_side;
typedef enum { EVENER_UPPER, EVENER_LOWER } evener_uplo;
typedef enum { EVENER_NON_UNIT, EVENER_UNIT } evener_diag;

/* One triangle of gemm's n x n product. */
evener_status evener_sgemmt(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans_a,
                            evener_form trans_b, int64_t n, int64_t k, float alpha, const float *a, int64_t lda,
                            const float *b, int64_t ldb, float beta, float *c, int64_t ldc, evener_error *error);
evener_status evener_dgemmt(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans_a,
                            evener_form trans_b, int64_t n, int64_t k, double alpha, const double *a, int64_t lda,
                            const double *b, int64_t ldb, double beta, double *c, int64_t ldc, evener_error *error);
evener_status evener_cgemmt(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans_a,
                            evener_form trans_b, int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                            const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, evener_error *error);
evener_status evener_zgemmt(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans_a,
                            evener_form trans_b, int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                            const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc, evener_error *error);

/* C = alpha A A' + beta C, or with trans A' A. For herk, ' also conjugates. */
evener_status evener_ssyrk(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                           int64_t k, float alpha, const float *a, int64_t lda, float beta, float *c, int64_t ldc,
                           evener_error *error);
evener_status evener_dsyrk(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                           int64_t k, double alpha, const double *a, int64_t lda, double beta, double *c, int64_t ldc,
                           evener_error *error);
evener_status evener_csyrk(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                           int64_t k, const void *alpha, const void *a, int64_t lda, const void *beta, void *c,
                           int64_t ldc, evener_error *error);
evener_status evener_zsyrk(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                           int64_t k, const void *alpha, const void *a, int64_t lda, const void *beta, void *c,
                           int64_t ldc, evener_error *error);
evener_status evener_cherk(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                           int64_t k, float alpha, const void *a, int64_t lda, float beta, void *c, int64_t ldc,
                           evener_error *error);
evener_status evener_zherk(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                           int64_t k, double alpha, const void *a, int64_t lda, double beta, void *c, int64_t ldc,
                           evener_error *error);

/* C = alpha A B' + alpha B A' + beta C, or with trans A' B and B' A. For her2k, ' also conjugates, and so is the second
 * alpha. */
evener_status evener_ssyr2k(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                            int64_t k, float alpha, const float *a, int64_t lda, const float *b, int64_t ldb,
                            float beta, float *c, int64_t ldc, evener_error *error);
evener_status evener_dsyr2k(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                            int64_t k, double alpha, const double *a, int64_t lda, const double *b, int64_t ldb,
                            double beta, double *c, int64_t ldc, evener_error *error);
evener_status evener_csyr2k(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                            int64_t k, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                            const void *beta, void *c, int64_t ldc, evener_error *error);
evener_status evener_zsyr2k(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                            int64_t k, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                            const void *beta, void *c, int64_t ldc, evener_error *error);
evener_status evener_cher2k(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                            int64_t k, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                            float beta, void *c, int64_t ldc, evener_error *error);
evener_status evener_zher2k(evener_engine *engine, evener_order order, evener_uplo uplo, evener_form trans, int64_t n,
                            int64_t k, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                            double beta, void *c, int64_t ldc, evener_error *error);

/* C = alpha A B + beta C, or on the right B A, for a symmetric or Hermitian A. */
evener_status evener_ssymm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo, int64_t m,
                           int64_t n, float alpha, const float *a, int64_t lda, const float *b, int64_t ldb, float beta,
                           float *c, int64_t ldc, evener_error *error);
evener_status evener_dsymm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo, int64_t m,
                           int64_t n, double alpha, const double *a, int64_t lda, const double *b, int64_t ldb,
                           double beta, double *c, int64_t ldc, evener_error *error);
evener_status evener_csymm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo, int64_t m,
                           int64_t n, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                           const void *beta, void *c, int64_t ldc, evener_error *error);
evener_status evener_zsymm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo, int64_t m,
                           int64_t n, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                           const void *beta, void *c, int64_t ldc, evener_error *error);
evener_status evener_chemm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo, int64_t m,
                           int64_t n, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                           const void *beta, void *c, int64_t ldc, evener_error *error);
evener_status evener_zhemm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo, int64_t m,
                           int64_t n, const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                           const void *beta, void *c, int64_t ldc, evener_error *error);

/* B = alpha trans(A) B, or on the right B trans(A), for a triangular A. */
evener_status evener_strmm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, float alpha, const float *a,
                           int64_t lda, float *b, int64_t ldb, evener_error *error);
evener_status evener_dtrmm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, double alpha, const double *a,
                           int64_t lda, double *b, int64_t ldb, evener_error *error);
evener_status evener_ctrmm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, const void *alpha, const void *a,
                           int64_t lda, void *b, int64_t ldb, evener_error *error);
evener_status evener_ztrmm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, const void *alpha, const void *a,
                           int64_t lda, void *b, int64_t ldb, evener_error *error);

/* The same with the inverse of trans(A). As in BLAS, a singular A gives Inf or NaN and no error. */
evener_status evener_strsm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, float alpha, const float *a,
                           int64_t lda, float *b, int64_t ldb, evener_error *error);
evener_status evener_dtrsm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, double alpha, const double *a,
                           int64_t lda, double *b, int64_t ldb, evener_error *error);
evener_status evener_ctrsm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, const void *alpha, const void *a,
                           int64_t lda, void *b, int64_t ldb, evener_error *error);
evener_status evener_ztrsm(evener_engine *engine, evener_order order, evener_side side, evener_uplo uplo,
                           evener_form trans, evener_diag diag, int64_t m, int64_t n, const void *alpha, const void *a,
                           int64_t lda, void *b, int64_t ldb, evener_error *error);

/* `count` products of one shape. No C may overlap another, or any A or B. */
evener_status evener_sgemm_batch(evener_engine *engine, evener_order order, evener_form trans_a, evener_form trans_b,
                                 int64_t m, int64_t n, int64_t k, float alpha, const float *const a[], int64_t lda,
                                 const float *const b[], int64_t ldb, float beta, float *const c[], int64_t ldc,
                                 int64_t count, evener_error *error);
evener_status evener_dgemm_batch(evener_engine *engine, evener_order order, evener_form trans_a, evener_form trans_b,
                                 int64_t m, int64_t n, int64_t k, double alpha, const double *const a[], int64_t lda,
                                 const double *const b[], int64_t ldb, double beta, double *const c[], int64_t ldc,
                                 int64_t count, evener_error *error);
evener_status evener_cgemm_batch(evener_engine *engine, evener_order order, evener_form trans_a, evener_form trans_b,
                                 int64_t m, int64_t n, int64_t k, const void *alpha, const void *const a[], int64_t lda,
                                 const void *const b[], int64_t ldb, const void *beta, void *const c[], int64_t ldc,
                                 int64_t count, evener_error *error);
evener_status evener_zgemm_batch(evener_engine *engine, evener_order order, evener_form trans_a, evener_form trans_b,
                                 int64_t m, int64_t n, int64_t k, const void *alpha, const void *const a[], int64_t lda,
                                 const void *const b[], int64_t ldb, const void *beta, void *const c[], int64_t ldc,
                                 int64_t count, evener_error *error);

/* The same, with each matrix so many elements after the last. A stride of 0 uses one A or B for all. */
evener_status evener_sgemm_batch_strided(evener_engine *engine, evener_order order, evener_form trans_a,
                                         evener_form trans_b, int64_t m, int64_t n, int64_t k, float alpha,
                                         const float *a, int64_t lda, int64_t stride_a, const float *b, int64_t ldb,
                                         int64_t stride_b, float beta, float *c, int64_t ldc, int64_t stride_c,
                                         int64_t count, evener_error *error);
evener_status evener_dgemm_batch_strided(evener_engine *engine, evener_order order, evener_form trans_a,
                                         evener_form trans_b, int64_t m, int64_t n, int64_t k, double alpha,
                                         const double *a, int64_t lda, int64_t stride_a, const double *b, int64_t ldb,
                                         int64_t stride_b, double beta, double *c, int64_t ldc, int64_t stride_c,
                                         int64_t count, evener_error *error);
evener_status evener_cgemm_batch_strided(evener_engine *engine, evener_order order, evener_form trans_a,
                                         evener_form trans_b, int64_t m, int64_t n, int64_t k, const void *alpha,
                                         const void *a, int64_t lda, int64_t stride_a, const void *b, int64_t ldb,
                                         int64_t stride_b, const void *beta, void *c, int64_t ldc, int64_t stride_c,
                                         int64_t count, evener_error *error);
evener_status evener_zgemm_batch_strided(evener_engine *engine, evener_order order, evener_form trans_a,
                                         evener_form trans_b, int64_t m, int64_t n, int64_t k, const void *alpha,
                                         const void *a, int64_t lda, int64_t stride_a, const void *b, int64_t ldb,
                                         int64_t stride_b, const void *beta, void *c, int64_t ldc, int64_t stride_c,
                                         int64_t count, evener_error *error);

#ifdef __cplusplus
}
#endif

#endif
