#include "moduli.h"

#include <evener/backend.h>

/* Each is the largest below 257 that is coprime to those before it, until the product would pass 2^126. The complex
 * ones are odd and have a square root of -1, so that a complex product takes two real ones. */
static const uint32_t real_moduli[] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193};
static const uint32_t complex_moduli[] = {241, 233, 229, 221, 205, 197, 193, 181, 173,
                                          157, 149, 137, 113, 109, 101, 97,  89};

_Static_assert(sizeof real_moduli == EVENER_REAL_PLANES * sizeof(uint32_t) &&
                   2 * sizeof complex_moduli == EVENER_COMPLEX_PLANES * sizeof(uint32_t) &&
                   2 * INT8_MOST_MODULI == EVENER_COMPLEX_PLANES,
               "schedules leave room for every plane");

static const uint32_t *moduli_of(int parts)
{
    return parts == 2 ? complex_moduli : real_moduli;
}

int int8_most_moduli(int parts)
{
    return parts == 2 ? EVENER_COMPLEX_PLANES / 2 : EVENER_REAL_PLANES;
}

static int8_wide product_of(int parts, int count)
{
    int8_wide product = 1;

    for (int i = 0; i < count; i++)
        product *= moduli_of(parts)[i];
    return product;
}

/* By Cauchy and Schwarz the sum is then at most 0.49 of the product. The rest of a half covers the rounding of the
 * norms, of the entries, and of the multiple in int8_recombine. */
double int8_limit(int parts, int count)
{
    return 0.7 * sqrt((double)product_of(parts, count));
}

static uint32_t inverse_of(uint32_t x, uint32_t modulus)
{
    uint32_t inverse = 1;

    while (inverse * x % modulus != 1)
        inverse++;
    return inverse;
}

static uint32_t root_of_minus_one(uint32_t modulus)
{
    uint32_t root = 1;

    while (root * root % modulus != modulus - 1)
        root++;
    return root;
}

/* The code for factors[0] re + factors[1] im. It takes away int8_integer's 2^63, and adds int8_residue's 128. */
static int8_plane_code plane_code(uint32_t modulus, const uint32_t factors[2], int parts)
{
    int8_plane_code code = {.start = 128, .modulus = modulus, .reciprocal = UINT32_MAX / modulus + 1};

    for (int part = 0; part < parts; part++) {
        uint32_t weight = factors[part] % modulus;
        code.start += (uint32_t)(modulus - ((uint64_t)1 << 63) % modulus) * weight % modulus;
        for (int byte = 0; byte < 8; byte++, weight = weight * 256 % modulus)
            code.weights[part][byte / 4] |= weight << byte % 4 * 8;
    }
    return code;
}

int8_encoding int8_make_encoding(int parts, int count, bool left)
{
    const int8_wide product = product_of(parts, count);
    int8_encoding code = {.limit = int8_limit(parts, count)};

    for (int i = 0; i < count; i++) {
        const uint32_t modulus = moduli_of(parts)[i], root = parts == 2 ? root_of_minus_one(modulus) : 0;
        /* The sum of two planes is twice the real part. */
        const uint32_t factor =
            left ? inverse_of((uint32_t)(product / modulus % modulus) * (uint32_t)parts, modulus) : 1;
        for (int part = 0; part < parts; part++)
            code.plane[code.planes++] =
                plane_code(modulus, (uint32_t[]){factor, factor * (part ? modulus - root : root)}, parts);
    }
    return code;
}

int8_decoding int8_make_decoding(int parts, int count)
{
    const int8_wide product = product_of(parts, count);
    int8_decoding code = {.count = count, int8_limit(parts, count), {(uint64_t)product, (uint64_t)(product >> 64)}};

    for (int i = 0; i < count; i++) {
        const uint32_t modulus = moduli_of(parts)[i];
        int8_modulus *m = &code.of[i];
        *m = (int8_modulus){.modulus = modulus,
                            .reciprocal = (uint32_t)(((uint64_t)1 << 32) / modulus),
                            .lift = ((1U << 30) / modulus + 1) * modulus,
                            .unturn = parts == 2 ? modulus - root_of_minus_one(modulus) : 0,
                            .share = (1U << INT8_SHARE_BITS) / modulus};
        for (int limb = 0; limb < INT8_LIMBS; limb++)
            m->cofactor[limb] = (uint32_t)(product / modulus >> 32 * limb);
    }
    return code;
}
