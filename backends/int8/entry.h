/* What the int8 arithmetic does to one entry, in code that the CPU's reference and the GPU's kernels share. It is Ozaki
 * scheme II (Ozaki, Uchino, Imamura 2025); doc/int8.md has the proof of its error. */
#ifndef EVENER_INT8_ENTRY_H
#define EVENER_INT8_ENTRY_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define INT8_INLINE static __device__ __forceinline__
#define INT8_UNROLL _Pragma("unroll")
#else
#define INT8_INLINE static inline
#define INT8_UNROLL
#endif

__extension__ typedef unsigned __int128 int8_wide;

enum { INT8_MOST_MODULI = 17, INT8_LEVELS = 3, INT8_LIMBS = 4, INT8_SHARE_BITS = 24 };

/* Rows of form(A) or columns of form(B). Steps count doubles, of which an entry has `parts`. */
typedef struct {
    const double *data;
    int64_t count, k, vector_step, term_step;
    int parts;
    double sign;      /* of the imaginary parts */
    double *inverses; /* 1 over each vector's 2-norm; 0 if it has none that can be used */
} int8_vectors;

/* What the guard knows of a vector once that is divided by its norm. All are safe bounds. */
typedef struct {
    float sum; /* of the magnitudes; infinite if the vector cannot be used */
    /* With the magnitudes cut off at each level, their length along (1, ..., 1), and that across it over that. */
    float along[INT8_LEVELS], slope[INT8_LEVELS];
    int32_t moduli; /* those that its residues were made for; 0 for none */
} int8_summary;

/* Residues: for each plane, vectors of `pitch` bytes. */
typedef struct {
    int8_t *data;
    int64_t pitch, plane_step;
} int8_planes;

/* A plane's residue is a weighted sum of the bytes of an integer's parts. */
typedef struct {
    uint32_t weights[2][2], start, modulus, reciprocal;
} int8_plane_code;

typedef struct {
    int planes;
    double limit; /* a vector is scaled to at most this norm */
    int8_plane_code plane[2 * INT8_MOST_MODULI];
} int8_encoding;

typedef struct {
    uint32_t modulus, reciprocal;
    uint32_t lift;                 /* a multiple of it that makes any sum positive */
    uint32_t unturn;               /* the inverse of its square root of -1 */
    uint32_t share;                /* its inverse, in fixed point */
    uint32_t cofactor[INT8_LIMBS]; /* the product of the other moduli */
} int8_modulus;

typedef struct {
    int count;
    double limit;
    uint64_t product[2];
    int8_modulus of[INT8_MOST_MODULI];
} int8_decoding;

/* A block of C, and its int32 sums: for each plane, columns of `ld`. */
typedef struct {
    double *c;
    int64_t rows, columns, ldc;
    int parts;
    double alpha[2], beta[2];
    const int32_t *sums;
    int64_t ld, plane_step;
    const double *row_inverses, *column_inverses;
} int8_block;

INT8_INLINE uint64_t int8_bits(double x)
{
    uint64_t bits;

    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INT8_INLINE double int8_from_bits(uint64_t bits)
{
    double x;

    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The scan's first pass over a vector. */
typedef struct {
    double magnitudes, squares;
} int8_norms;

INT8_INLINE void int8_add_norms(int8_norms *sums, const double *entry, int parts)
{
    for (int part = 0; part < parts; part++) {
        sums->magnitudes += fabs(entry[part]);
        sums->squares += entry[part] * entry[part];
    }
}

/* Within this range of norms, no product overflows or loses digits to underflow. A NaN is outside it. */
INT8_INLINE double int8_inverse(int8_norms sums)
{
    return sums.squares >= 0x1p-1000 && sums.squares <= 0x1p1020 ? 1 / sqrt(sums.squares) : 0;
}

/* The second pass. Any levels give a true bound; the lower ones give the better one for data with long tails. */
typedef struct {
    float level[INT8_LEVELS], magnitudes[INT8_LEVELS], squares[INT8_LEVELS];
} int8_cuts;

INT8_INLINE int8_cuts int8_start_cuts(int8_norms sums, int64_t depth)
{
    const float mean = (float)(sums.magnitudes * int8_inverse(sums) / (double)depth);
    const int8_cuts cuts = {{2 * mean, mean / 2, mean / 8}, {0}, {0}};

    return cuts;
}

INT8_INLINE void int8_add_cuts(int8_cuts *cuts, const double *entry, int parts, double inverse)
{
    const float real = (float)(entry[0] * inverse), imaginary = parts == 2 ? (float)(entry[1] * inverse) : 0;
    const float magnitude = parts == 2 ? sqrtf(real * real + imaginary * imaginary) : fabsf(real);

    INT8_UNROLL
    for (int i = 0; i < INT8_LEVELS; i++) {
        const float cut = magnitude < cuts->level[i] ? magnitude : cuts->level[i];
        cuts->magnitudes[i] += cut;
        cuts->squares[i] += cut * cut;
    }
}

/* A vector of zeros is exact, and gets the summary that changes no other's bounds. */
INT8_INLINE int8_summary int8_make_summary(int8_norms sums, const int8_cuts *cuts, int64_t depth)
{
    const double inverse = int8_inverse(sums), root = sqrt((double)depth);
    const double slack = (double)(depth + 16) * 0x1p-23; /* twice the error of the sums in float, in any order */
    int8_summary summary = {sums.magnitudes == 0 ? 0 : INFINITY, {INFINITY, INFINITY, INFINITY}, {0}, 0};

    if (inverse == 0)
        return summary;
    summary.sum = (float)(fmin(sums.magnitudes * inverse, root) * (1 + slack));
    INT8_UNROLL
    for (int i = 0; i < INT8_LEVELS; i++) {
        const double along = cuts->magnitudes[i] * (1 - slack) / root;
        summary.along[i] = (float)along;
        summary.slope[i] = (float)sqrt(cuts->squares[i] * (1 + slack) / (along * along) - 1);
    }
    return summary;
}

/* Four significant bits: at least 8/9 of the limit is used, and products of small integers still come out exact. */
INT8_INLINE double int8_scale(double inverse, double limit)
{
    return int8_from_bits(int8_bits(limit * inverse) >> 49 << 49);
}

/* The nearest integer, plus 2^63. */
INT8_INLINE uint64_t int8_integer(double x, double scale)
{
    return (uint64_t)llrint(x * scale) ^ (uint64_t)1 << 63;
}

INT8_INLINE uint32_t int8_add_bytes_product(uint32_t sum, uint32_t x, uint32_t y)
{
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 610
    return __dp4a(x, y, sum);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (x >> shift & 255) * (y >> shift & 255);
    return sum;
#endif
}

/* With the reciprocal rounded down, the remainder or that plus the modulus. Rounded up, the remainder if x < 2^24. */
INT8_INLINE uint32_t int8_reduce(uint32_t x, uint32_t modulus, uint32_t reciprocal)
{
    return x - modulus * (uint32_t)((uint64_t)x * reciprocal >> 32);
}

/* The residue plus 128. */
INT8_INLINE uint32_t int8_residue(const int8_plane_code *code, const uint64_t integers[], int parts)
{
    uint32_t sum = code->start;

    for (int part = 0; part < parts; part++) {
        sum = int8_add_bytes_product(sum, (uint32_t)integers[part], code->weights[part][0]);
        sum = int8_add_bytes_product(sum, (uint32_t)(integers[part] >> 32), code->weights[part][1]);
    }
    return int8_reduce(sum, code->modulus, code->reciprocal);
}

/* The Chinese remainder theorem. A's residues already hold the inverses of the cofactors, so the integer is the sum of
 * sums[i] times cofactor i, less the nearest multiple of the product. That fits in 128 bits, so overflow is harmless.
 */
INT8_INLINE double int8_recombine(const int8_decoding *code, const int32_t sums[])
{
    uint64_t limbs[INT8_LIMBS] = {0};
    uint32_t multiple = 1U << (INT8_SHARE_BITS - 1);
    int8_wide value = 0;

    INT8_UNROLL
    for (int i = 0; i < INT8_MOST_MODULI; i++)
        if (i < code->count) {
            const int8_modulus *m = &code->of[i];
            const uint32_t residue = int8_reduce((uint32_t)sums[i] + m->lift, m->modulus, m->reciprocal);
            multiple += residue * m->share;
            for (int limb = 0; limb < INT8_LIMBS; limb++)
                limbs[limb] += (uint64_t)residue * m->cofactor[limb];
        }
    for (int limb = 0; limb < INT8_LIMBS; limb++)
        value += (int8_wide)limbs[limb] << 32 * limb;
    value -= (multiple >> INT8_SHARE_BITS) * ((int8_wide)code->product[1] << 64 | code->product[0]);

    const int negative = (int)(value >> 127);
    value = negative ? -value : value;
    const double magnitude = (double)(uint64_t)(value >> 64) * 0x1p64 + (double)(uint64_t)value;
    return negative ? -magnitude : magnitude;
}

/* x over both scales. Their product might overflow, so the powers of two come out one at a time. */
INT8_INLINE double int8_unscale(double x, double row_scale, double column_scale)
{
    const uint64_t one = int8_bits(1), exponent = int8_bits(INFINITY);
    const uint64_t row = int8_bits(row_scale), column = int8_bits(column_scale);

    return x / (int8_from_bits((row & ~exponent) | one) * int8_from_bits((column & ~exponent) | one)) *
           int8_from_bits(2 * one - (row & exponent)) * int8_from_bits(2 * one - (column & exponent));
}

/* A real factor stays real: Inf times an imaginary part of 0 would be a NaN. */
INT8_INLINE void int8_times(double x[2], const double factor[2], int parts)
{
    const double real = x[0], imaginary = x[1];

    x[0] *= factor[0];
    x[1] *= factor[0];
    if (parts == 2 && factor[1] != 0) {
        x[0] -= imaginary * factor[1];
        x[1] += real * factor[1];
    }
}

/* A complex modulus has two planes, of re + j im and re - j im, where j j = -1. Their sum and difference give the
 * parts. */
INT8_INLINE void int8_combine_entry(const int8_block *block, const int8_decoding *code, int parts, int64_t row,
                                    int64_t column)
{
    const int32_t *own = block->sums + column * block->ld + row;
    double *c = block->c + parts * (column * block->ldc + row), x[2] = {0, 0}, old[2] = {0, 0};
    int32_t sums[2][INT8_MOST_MODULI];

    INT8_UNROLL
    for (int i = 0; i < INT8_MOST_MODULI; i++)
        for (int part = 0; part < parts; part++)
            sums[part][i] = i < code->count ? own[(parts * i + part) * block->plane_step] : 0;
    for (int part = 0; part < parts && (block->beta[0] != 0 || block->beta[1] != 0); part++)
        old[part] = c[part];
    INT8_UNROLL
    for (int i = 0; i < (parts == 2 ? INT8_MOST_MODULI : 0); i++) {
        const int8_modulus *m = &code->of[i];
        const uint32_t difference = (uint32_t)(sums[0][i] - sums[1][i]) + m->lift;
        sums[0][i] += sums[1][i];
        sums[1][i] = (int32_t)(int8_reduce(difference, m->modulus, m->reciprocal) * m->unturn);
    }

    const double row_scale = int8_scale(block->row_inverses[row], code->limit);
    const double column_scale = int8_scale(block->column_inverses[column], code->limit);
    INT8_UNROLL
    for (int part = 0; part < parts; part++)
        x[part] = int8_unscale(int8_recombine(code, sums[part]), row_scale, column_scale);
    int8_times(x, block->alpha, parts);
    int8_times(old, block->beta, parts);
    for (int part = 0; part < parts; part++)
        c[part] = x[part] + old[part];
}

#endif
