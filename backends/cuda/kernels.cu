/* All three kernels are bound by the card's memory. So neighbouring threads read neighbouring entries, whether those
 * belong to one vector or to several. */
#include "kernels.h"

namespace
{

constexpr int VECTORS = 16;  // of a thread block, in the scan and the conversion
constexpr int SCANNERS = 32; // threads for each vector
constexpr int TERMS = 128;   // of a thread block, in the conversion
constexpr int RUN = 8;       // the entries whose residues one thread stores at once
constexpr int CONVERTERS = VECTORS * TERMS / RUN;
constexpr int COMBINERS = 256;

struct place {
    int vector, term;
};

/* Where the index-th of VECTORS x depth entries lies, counting in the order of memory. */
__device__ place place_of(const int8_vectors &vectors, int index, int depth)
{
    return vectors.vector_step < vectors.term_step ? place{index % VECTORS, index / VECTORS}
                                                   : place{index / depth, index % depth};
}

template <typename number> __device__ number sum_over_vector(number own, place at)
{
    __shared__ number all[VECTORS][SCANNERS + 1];
    number sum = 0;

    __syncthreads();
    all[at.vector][at.term] = own;
    __syncthreads();
    for (int i = 0; i < SCANNERS; i++)
        sum += all[at.vector][i];
    return sum;
}

template <int PARTS>
__global__ void __launch_bounds__(VECTORS *SCANNERS) scan(const int8_vectors vectors, int8_summary *summaries)
{
    const place at = place_of(vectors, threadIdx.x, SCANNERS);
    const int64_t vector = int64_t{blockIdx.x} * VECTORS + at.vector;
    const int depth = vector < vectors.count ? int(vectors.k) : 0;
    const double *own = vectors.data + vector * vectors.vector_step;
    int8_norms norms = {0, 0};

#pragma unroll 8
    for (int term = at.term; term < depth; term += SCANNERS)
        int8_add_norms(&norms, own + term * vectors.term_step, PARTS);
    norms.magnitudes = sum_over_vector(norms.magnitudes, at);
    norms.squares = sum_over_vector(norms.squares, at);

    const double inverse = int8_inverse(norms);
    int8_cuts cuts = int8_start_cuts(norms, vectors.k);
#pragma unroll 8
    for (int term = at.term; term < depth; term += SCANNERS)
        int8_add_cuts(&cuts, own + term * vectors.term_step, PARTS, inverse);
#pragma unroll
    for (int i = 0; i < INT8_LEVELS; i++) {
        cuts.magnitudes[i] = sum_over_vector(cuts.magnitudes[i], at);
        cuts.squares[i] = sum_over_vector(cuts.squares[i], at);
    }
    if (at.term == 0 && vector < vectors.count) {
        vectors.inverses[vector] = inverse;
        summaries[vector] = int8_make_summary(norms, &cuts, vectors.k);
    }
}

/* The integers pass through shared memory, where a gap after each run and each vector keeps threads on separate banks.
 */
template <int PARTS>
__global__ void __launch_bounds__(CONVERTERS)
    convert(const int8_vectors vectors, const int8_encoding code, const int8_planes planes)
{
    __shared__ uint64_t staged[PARTS][VECTORS][TERMS + TERMS / RUN + 1];
    const int64_t first_vector = int64_t{blockIdx.y} * VECTORS, first_term = int64_t{blockIdx.x} * TERMS;

#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const place at = place_of(vectors, i * CONVERTERS + threadIdx.x, TERMS);
        const int64_t vector = first_vector + at.vector, term = first_term + at.term;
        const bool exists = vector < vectors.count && term < vectors.k;
        const double scale = int8_scale(exists ? vectors.inverses[vector] : 0, code.limit);
        for (int part = 0; part < PARTS; part++)
            staged[part][at.vector][at.term + at.term / RUN] =
                int8_integer(exists ? vectors.data[vector * vectors.vector_step + term * vectors.term_step + part] : 0,
                             part ? vectors.sign * scale : scale);
    }
    __syncthreads();

    const int vector = threadIdx.x / (TERMS / RUN), run = threadIdx.x % (TERMS / RUN);
    if (first_vector + vector >= vectors.count || first_term + run * RUN >= planes.pitch)
        return;
    uint64_t integers[RUN][PARTS];
    for (int i = 0; i < RUN; i++)
        for (int part = 0; part < PARTS; part++)
            integers[i][part] = staged[part][vector][run * (RUN + 1) + i];

    int8_t *to = planes.data + (first_vector + vector) * planes.pitch + first_term + run * RUN;
    for (int plane = 0; plane < code.planes; plane++, to += planes.plane_step) {
        uint32_t bytes[RUN / 4] = {0, 0};
#pragma unroll
        for (int i = 0; i < RUN; i++)
            bytes[i / 4] += int8_residue(&code.plane[plane], integers[i], PARTS) << i % 4 * 8;
        *reinterpret_cast<uint2 *>(to) = make_uint2(bytes[0] ^ 0x80808080, bytes[1] ^ 0x80808080);
    }
}

template <int PARTS>
__global__ void __launch_bounds__(COMBINERS) combine(const int8_block block, const int8_decoding code)
{
    const int64_t row = int64_t{blockIdx.x} * COMBINERS + threadIdx.x;

    if (row < block.rows)
        int8_combine_entry(&block, &code, PARTS, row, blockIdx.y);
}

unsigned blocks(int64_t count, int each)
{
    return unsigned((count + each - 1) / each);
}

/* This call reports the launch's own failure, and never an earlier one of the user's program. */
template <typename... types>
cudaError_t launch(void (*kernel)(types...), dim3 grid, int threads, cudaStream_t stream, types... arguments)
{
    void *pointers[] = {&arguments...};

    return cudaLaunchKernel(kernel, grid, dim3(threads), pointers, 0, stream);
}

} // namespace

cudaError_t int8_launch_scan(cudaStream_t stream, const int8_vectors *vectors, int8_summary summaries[])
{
    return launch(vectors->parts == 2 ? scan<2> : scan<1>, blocks(vectors->count, VECTORS), VECTORS * SCANNERS, stream,
                  *vectors, summaries);
}

cudaError_t int8_launch_convert(cudaStream_t stream, const int8_vectors *vectors, const int8_encoding *code,
                                const int8_planes *planes)
{
    return launch(vectors->parts == 2 ? convert<2> : convert<1>,
                  dim3(blocks(planes->pitch, TERMS), blocks(vectors->count, VECTORS)), CONVERTERS, stream, *vectors,
                  *code, *planes);
}

cudaError_t int8_launch_combine(cudaStream_t stream, const int8_block *block, const int8_decoding *code)
{
    return launch(block->parts == 2 ? combine<2> : combine<1>,
                  dim3(blocks(block->rows, COMBINERS), unsigned(block->columns)), COMBINERS, stream, *block, *code);
}
