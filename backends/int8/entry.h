/* What the int8 arithmetic does to one entry. It is Ozaki scheme II (Ozaki, Uchino, Imamura 2025); doc/int8.md has the
 * proof of its error.
 *
 * `parts`, `surveyed`, `reduced` and `most` are constants in a kernel. Without a survey, vectors are taken as they are,
 * and the integers are shorter. */
#ifndef EVENER_INT8_ENTRY_H
#define EVENER_INT8_ENTRY_H

#include "dot.h"

__extension__ typedef unsigned __int128 int8_wide;

enum { INT8_MOST_MODULI = 20, INT8_LIMBS = 5, INT8_WORDS = 3 };

/* A survey's measures of an entry's magnitude, each a byte: at its vector's gauge, at 128 times that, and 1 unless it
 * is 0. */
enum { INT8_COARSE, INT8_FINE, INT8_PATTERN, INT8_MEASURES };

/* Without a survey, the product of the moduli stays below 2^126. */
#define INT8_PLAIN_MODULI(parts) (15 + (parts))
#define INT8_MODULI(parts, surveyed) ((surveyed) ? INT8_MOST_MODULI : INT8_PLAIN_MODULI(parts))

/* The norms to which rows and columns are scaled. */
typedef struct {
    float of[2];
} int8_limits;

/* Residues: for each plane, vectors of `pitch` bytes. */
typedef struct {
    int8_t *data;
    int64_t pitch, plane_step;
} int8_planes;

/* A plane's residue is a weighted sum of the bytes of an integer's parts. */
typedef struct {
    uint32_t weights[2][INT8_WORDS], start, modulus, reciprocal;
} int8_plane_code;

typedef struct {
    int planes;
    bool surveyed;
    bool magnitudes; /* the integers are not the entries, but their measures */
    float limit;
    int8_plane_code plane[2 * INT8_MOST_MODULI];
} int8_encoding;

typedef struct {
    uint32_t modulus, reciprocal;
    uint32_t lift;              /* a multiple of it that makes any sum positive */
    uint32_t unturn;            /* the inverse of its square root of -1 */
    uint32_t share;             /* the basis over the product, in 2^-32 */
    uint32_t basis[INT8_LIMBS]; /* what a residue of 1 stands for: a multiple of the other moduli */
} int8_modulus;

typedef struct {
    int count;
    uint32_t product[INT8_LIMBS];
    int8_modulus of[INT8_MOST_MODULI]; /* zeros past the count */
} int8_decoding;

/* Entries of C, and their factors. */
typedef struct {
    double *c;
    int64_t ldc;
    double alpha[2], beta[2];
    int64_t leftmost, rightmost; /* only the entries count whose column less row lies between these */
} int8_target;

/* A block's rows times its columns in each plane of residues. The results are laid out as int8_block's sums. */
typedef struct {
    int8_planes planes[2];
    int64_t sizes[2];
    int parts;
    int swaps[2]; /* 1 to take the two planes of each complex modulus the other way round, which conjugates */
    uint8_t *residues;
} int8_products;

/* A block of C, and its int32 sums: for each plane, columns of `ld`. */
typedef struct {
    int8_target target;
    int8_vectors vectors[2]; /* its rows and its columns */
    int8_limits limits;
    bool surveyed;
    const int32_t *sums;
    const uint8_t *residues; /* unless it is NULL, it stands for the sums */
    int64_t ld, plane_step;
    /* Unless this plane is NULL, the entries that need more moduli are not combined, but listed by their place in it.
     */
    const int32_t *needs;
    uint32_t *repairs, *repair_count;
} int8_block;

/* The number that is to be rounded to an integer, for one part of an entry. */
INT8_INLINE double int8_scaled(const int8_vectors *vectors, const int8_encoding *code, int parts, bool surveyed,
                               int64_t vector, int64_t term, int part)
{
    const double *entry = int8_entry(vectors, vector, term);
    const int8_norm norm = surveyed ? vectors->profiles[vector].norm : vectors->norms[vector];
    const int8_scale scale = int8_scale_to(norm, code->limit);
    const double x = entry[part], factor = scale.factor;

    if (!surveyed)
        return x * (factor * int8_power_of_two(scale.exponent));

    const int shift = int8_shift(vectors, term);
    if (int8_is_zero(x) || int8_exponent(entry, parts) + shift > norm.top)
        return 0;
    if (!code->magnitudes)
        return scalbn(x, shift + scale.exponent) * factor;

    const float coarse = fabsf((float)scalbn(x, shift - norm.top)) * vectors->profiles[vector].gauge[part];
    return floorf(fminf(coarse, INT8_MAX)) + 0x1p8F * floorf(fminf(128 * coarse, INT8_MAX)) + 0x1p16F;
}

/* The nearest integer plus 2^63, or in a survey plus 2^95. The highest word comes first. */
typedef struct {
    uint32_t words[INT8_WORDS];
} int8_integer;

INT8_INLINE int8_integer int8_round(double x, bool surveyed)
{
    const double whole = surveyed ? rint(x) : x, high = surveyed ? floor(whole * 0x1p-32) : x;
    const uint64_t bits = (uint64_t)llrint(high) ^ (uint64_t)1 << 63;
    const int8_integer integer = {
        {(uint32_t)(bits >> 32), (uint32_t)bits, surveyed ? (uint32_t)(whole - high * 0x1p32) : 0}};

    return integer;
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
INT8_INLINE uint32_t int8_residue(const int8_plane_code *code, const int8_integer integers[], int parts, bool surveyed)
{
    uint32_t sum = code->start;

    for (int part = 0; part < parts; part++)
        for (int word = 0; word < INT8_WORDS - !surveyed; word++)
            sum = int8_add_bytes_product(sum, integers[part].words[word], code->weights[part][word]);
    return int8_reduce(sum, code->modulus, code->reciprocal);
}

/* The double nearest to high 2^128 + low. Bits that are shifted out leave a trace in the lowest, to break ties. */
INT8_INLINE double int8_nearest(uint32_t high, int8_wide low)
{
    const int8_wide value = high ? (int8_wide)high << 96 | low >> 32 | ((uint32_t)low != 0) : low;
    const int zeros = value >> 64 ? int8_leading_zeros((uint64_t)(value >> 64)) : 64;
    const int8_wide top = value << zeros;

    return (double)((uint64_t)(top >> 64) | ((uint64_t)top != 0)) * int8_power_of_two((high ? 96 : 64) - zeros);
}

/* The Chinese remainder theorem. The integer is the sum of sums[i] times basis i, less the nearest multiple of the
 * product. The sums are `reduced` if they are small already. */
INT8_INLINE double int8_recombine(const int8_decoding *code, const int32_t sums[], bool reduced, int most,
                                  bool surveyed)
{
    uint64_t limbs[INT8_LIMBS] = {0}, shares = 1U << 31;
    int8_wide low = 0;
    int64_t carry = 0;

    INT8_UNROLL
    for (int i = 0; i < most; i++)
        if (reduced || i < code->count) {
            const int8_modulus *m = &code->of[i];
            const uint32_t sum = (uint32_t)sums[i];
            const uint32_t residue = reduced ? sum : int8_reduce(sum + m->lift, m->modulus, m->reciprocal);
            shares += (uint64_t)residue * m->share;
            for (int limb = 0; limb < INT8_LIMBS - !surveyed; limb++)
                limbs[limb] += (uint64_t)residue * m->basis[limb];
        }

    const uint32_t multiple = (uint32_t)(shares >> 32);
    for (int limb = 0; limb < INT8_LIMBS - 1; limb++) {
        carry += (int64_t)limbs[limb] - (int64_t)((uint64_t)multiple * code->product[limb]);
        low |= (int8_wide)(uint32_t)carry << 32 * limb;
        carry >>= 32;
    }
    if (surveyed)
        carry += (int64_t)limbs[INT8_LIMBS - 1] - (int64_t)multiple * code->product[INT8_LIMBS - 1];

    const bool negative = carry < 0;
    const uint32_t high = (uint32_t)(negative ? -carry - (low != 0) : carry);
    const double magnitude = int8_nearest(surveyed ? high : 0, negative ? -low : low);
    return negative ? -magnitude : magnitude;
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

INT8_INLINE double *int8_result(const int8_target *target, int parts, int64_t row, int64_t column)
{
    return target->c + parts * (column * target->ldc + row);
}

/* Beta times the entry. */
INT8_INLINE void int8_read_old(const int8_target *target, int parts, const double c[], double old[2])
{
    old[0] = old[1] = 0;
    for (int part = 0; part < parts && (target->beta[0] != 0 || target->beta[1] != 0); part++)
        old[part] = c[part];
    int8_times(old, target->beta, parts);
}

INT8_INLINE void int8_update(const int8_target *target, int parts, double c[], double x[2], const double old[2])
{
    int8_times(x, target->alpha, parts);
    for (int part = 0; part < parts; part++)
        c[part] = x[part] + old[part];
}

/* The terms in which the row or the column has an outlier were 0 in the int8 products. */
INT8_INLINE void int8_add_outliers(const int8_block *block, int parts, int64_t row, int64_t column, double x[2])
{
    const int8_profile *a = &block->vectors[0].profiles[row], *b = &block->vectors[1].profiles[column];
    const int own = a->outlier_count, all = own + b->outlier_count;
    int8_dot dot = {{x[0], x[1]}, {0, 0}};

    for (int i = 0; i < all; i++) {
        const int term = i < own ? a->outliers[i] : b->outliers[i - own];
        bool again = false;
        for (int before = 0; i >= own && before < own; before++)
            again |= a->outliers[before] == term;
        if (!again)
            int8_add_term(&dot, block->vectors, parts, row, column, term);
    }
    for (int part = 0; part < parts && all > 0; part++)
        x[part] = int8_dot_value(&dot, part);
}

/* A complex modulus has two planes, of re + j im and re - j im, where j j = -1. Their sum and difference give the
 * parts. There are at `most` so many moduli. Residues are read for all of those, which is cheaper than asking. */
INT8_INLINE void int8_combine_entry(const int8_block *block, const int8_decoding *code, int parts, bool surveyed,
                                    bool reduced, int most, int64_t row, int64_t column)
{
    const int64_t at = column * block->ld + row;
    double *c = int8_result(&block->target, parts, row, column), x[2] = {0, 0}, old[2];
    int32_t sums[2][INT8_MOST_MODULI];

    if (surveyed && block->needs && block->needs[at] > code->count) {
        block->repairs[int8_increment(block->repair_count)] = (uint32_t)at;
        return;
    }
    INT8_UNROLL
    for (int i = 0; i < most; i++)
        for (int part = 0; part < parts; part++) {
            const int64_t place = (parts * i + part) * block->plane_step + at;
            sums[part][i] = reduced ? block->residues[place] : i < code->count ? block->sums[place] : 0;
        }
    int8_read_old(&block->target, parts, c, old);
    INT8_UNROLL
    for (int i = 0; i < (parts == 2 ? most : 0); i++) {
        const int8_modulus *m = &code->of[i];
        const uint32_t difference = (uint32_t)(sums[0][i] - sums[1][i]) + m->lift;
        sums[0][i] += sums[1][i];
        sums[1][i] = (int32_t)(int8_reduce(difference, m->modulus, m->reciprocal) * m->unturn);
    }

    const int8_vectors *rows = &block->vectors[0], *columns = &block->vectors[1];
    const int8_scale a = int8_scale_to(surveyed ? rows->profiles[row].norm : rows->norms[row], block->limits.of[0]);
    const int8_scale b =
        int8_scale_to(surveyed ? columns->profiles[column].norm : columns->norms[column], block->limits.of[1]);
    INT8_UNROLL
    for (int part = 0; part < parts; part++)
        x[part] = scalbn(int8_recombine(code, sums[part], reduced && part == 0, most, surveyed) /
                             ((double)a.factor * b.factor),
                         -a.exponent - b.exponent);
    if (surveyed)
        int8_add_outliers(block, parts, row, column, x);
    int8_update(&block->target, parts, c, x, old);
}

INT8_INLINE void int8_repair_entry(const int8_block *block, int parts, int64_t row, int64_t column, const int8_dot *dot)
{
    double *c = int8_result(&block->target, parts, row, column), x[] = {int8_dot_value(dot, 0), int8_dot_value(dot, 1)},
           old[2];

    int8_read_old(&block->target, parts, c, old);
    int8_update(&block->target, parts, c, x, old);
}

#endif
