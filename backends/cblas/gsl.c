/* GSL's plain CBLAS: one thread, and no Fortran names. */
#include "library.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_version.h>
#include <limits.h>

enum { ROWS = 256, COLUMNS = 64, DEPTH = 256 }; /* of a tile */

static evener_status open_gsl(int gpu, int threads, void **device, evener_device_info *info, evener_error *error)
{
    (void)gpu, (void)threads;
    snprintf(info->library, sizeof info->library, "GSL %s", GSL_VERSION);
    info->threads = 1;
    info->longest = INT_MAX / (2 * ROWS);

    const evener_status status = blas_open("cblas_", "", device, info, error);
    info->all_routines = false; /* they would need tiles too */
    return status;
}

static void multiply_tile(blas_function gemm, const evener_shape *s, const void *a, const void *b, void *c)
{
    static const enum CBLAS_TRANSPOSE forms[] = {CblasNoTrans, CblasTrans, CblasConjTrans};
    const evener_scalar alpha = evener_scalar_of(s->type, s->alpha), beta = evener_scalar_of(s->type, s->beta);

#define CALL(name, alpha, beta)                                                                                        \
    ((__typeof__(&(name)))gemm)(CblasColMajor, forms[s->trans_a], forms[s->trans_b], (int)s->m, (int)s->n, (int)s->k,  \
                                alpha, a, (int)s->lda, b, (int)s->ldb, beta, c, (int)s->ldc)
    if (s->type == EVENER_S)
        CALL(cblas_sgemm, alpha.single[0], beta.single[0]);
    else if (s->type == EVENER_D)
        CALL(cblas_dgemm, alpha.full[0], beta.full[0]);
    else
        CALL(cblas_zgemm, &alpha, &beta); /* cgemm has the same type */
}

static evener_range tile_at(int64_t first, int64_t size, int64_t most)
{
    return (evener_range){first, size - first < most ? size - first : most};
}

/* GSL passes over all of C for every term, and indexes with an int. Tiles keep it in the cache, where its speed does
 * not depend on the shape, and keep its indices small. */
static evener_status multiply(void *device, const evener_product *product, evener_error *error)
{
    const evener_shape *s = &product->shape;

    (void)error;
    for (int64_t i = 0; i < s->m; i += ROWS)
        for (int64_t l = 0; l < s->k; l += DEPTH)
            for (int64_t j = 0; j < s->n; j += COLUMNS) {
                const evener_box box = {tile_at(i, s->m, ROWS), tile_at(j, s->n, COLUMNS), tile_at(l, s->k, DEPTH)};
                const evener_product tile = evener_product_part(product, box);
                multiply_tile(((blas_library *)device)->routines[s->type][EVENER_GEMM][0], &tile.shape, tile.a, tile.b,
                              tile.c);
            }
    return EVENER_OK;
}

const evener_backend evener_backend_table = {
    .abi = EVENER_BACKEND_ABI, .kind = EVENER_CPU, .open = open_gsl, .close = blas_close, .multiply = multiply};
