/* The kernels only share out the work that the headers of backends/int8 define. They are bound by the card's memory, so
 * neighbouring threads read neighbouring entries, whether those belong to one vector or to several. */
#include "kernels.h"

namespace
{

constexpr int VECTORS = 16; // of a thread block, in the passes and the conversion
constexpr int SCANNERS = VECTORS * INT8_LANES;
constexpr int TERMS = 128; // of a thread block, in the conversion
constexpr int RUN = 8;     // the entries whose residues one thread stores at once
constexpr int CONVERTERS = VECTORS * TERMS / RUN;
constexpr int THREADS = 256;        // of a thread block, in the other kernels
constexpr int SURVEYED_COLUMNS = 8; // by one thread
constexpr int COMBINED_ROWS = 4;    // likewise
constexpr int REPAIR_BLOCKS = 1024;

struct place {
    int vector, term;
};

/* Where the index-th of VECTORS x depth entries lies, counting in the order of memory. */
__device__ place place_of(const int8_vectors &vectors, int index, int depth)
{
    return vectors.vector_step < vectors.term_step ? place{index % VECTORS, index / VECTORS}
                                                   : place{index / depth, index % depth};
}

/* A thread's part in a pass. Those past the last vector have no terms. */
struct lane {
    place at;
    int64_t vector;
    int first;

    __device__ explicit lane(const int8_vectors &vectors)
        : at(place_of(vectors, threadIdx.x, INT8_LANES)), vector(int64_t{blockIdx.x} * VECTORS + at.vector),
          first(vector < vectors.count ? at.term : int(vectors.k))
    {
    }
};

/* Gives each lane of a vector what all have found. */
template <typename found, void merge(found *, const found *)> __device__ found merged(found own, place at)
{
    __shared__ found all[INT8_LANES / 2][VECTORS];

    for (int half = INT8_LANES / 2; half > 0; half /= 2) {
        if (at.term >= half && at.term < 2 * half)
            all[at.term - half][at.vector] = own;
        __syncthreads();
        if (at.term < half)
            merge(&own, &all[at.term][at.vector]);
        __syncthreads();
    }
    if (at.term == 0)
        all[0][at.vector] = own;
    __syncthreads();
    return all[0][at.vector];
}

/* The summaries cross the link, so they leave side by side. */
template <int PARTS>
__global__ void __launch_bounds__(SCANNERS) scan(const int8_vectors vectors, int8_summary *summaries)
{
    __shared__ int8_summary made[VECTORS];
    const lane me(vectors);
    const int8_totals totals = merged<int8_totals, int8_merge_totals>(
        int8_find_totals(&vectors, PARTS, me.vector, me.first, INT8_LANES), me.at);
    const int8_cuts cuts = merged<int8_cuts, int8_merge_cuts>(
        int8_find_cuts(&vectors, PARTS, me.vector, me.first, INT8_LANES, &totals), me.at);

    if (me.at.term == 0 && me.vector < vectors.count) {
        made[me.at.vector] = int8_make_summary(&totals, &cuts, vectors.k);
        vectors.norms[me.vector] = made[me.at.vector].norm;
    }
    __syncthreads();

    constexpr int WORDS = sizeof(int8_summary) / sizeof(uint32_t);
    static_assert(WORDS <= INT8_LANES, "a thread for each word");
    const int64_t first = int64_t{blockIdx.x} * VECTORS;
    if (threadIdx.x < VECTORS * WORDS && first + threadIdx.x / WORDS < vectors.count)
        reinterpret_cast<uint32_t *>(summaries + first)[threadIdx.x] = reinterpret_cast<uint32_t *>(made)[threadIdx.x];
}

template <int PARTS>
__global__ void __launch_bounds__(SCANNERS) profile(const int8_vectors vectors, int8_summary *summaries)
{
    const lane me(vectors);
    const int8_peaks peaks =
        merged<int8_peaks, int8_merge_peaks>(int8_find_peaks(&vectors, PARTS, me.vector, me.first, INT8_LANES), me.at);
    const int8_rest rest = merged<int8_rest, int8_merge_rest>(
        int8_find_rest(&vectors, PARTS, me.vector, me.first, INT8_LANES, int8_top_of_rest(&peaks)), me.at);

    if (me.at.term == 0 && me.vector < vectors.count) {
        const int8_profile made = int8_make_profile(&peaks, &rest, vectors.norms[me.vector]);
        vectors.profiles[me.vector] = made;
        summaries[me.vector].rest = made.norm;
    }
}

/* The numbers pass through shared memory, where a gap after each run and each vector keeps threads on separate banks.
 */
template <int PARTS, bool SURVEYED>
__global__ void __launch_bounds__(CONVERTERS)
    convert(const int8_vectors vectors, const int8_encoding code, const int8_planes planes)
{
    __shared__ double staged[PARTS][VECTORS][TERMS + TERMS / RUN + 1];
    const int64_t first_vector = int64_t{blockIdx.y} * VECTORS, first_term = int64_t{blockIdx.x} * TERMS;

    /* Past the edge a thread reads the last entry, since a branch would keep the loads from overlapping. */
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const place at = place_of(vectors, i * CONVERTERS + threadIdx.x, TERMS);
        const int64_t vector = min(first_vector + at.vector, vectors.count - 1), term = first_term + at.term;
        for (int part = 0; part < PARTS; part++) {
            const double x = int8_scaled(&vectors, &code, PARTS, SURVEYED, vector, min(term, vectors.k - 1), part);
            staged[part][at.vector][at.term + at.term / RUN] = term < vectors.k ? x : 0;
        }
    }
    __syncthreads();

    const int vector = threadIdx.x / (TERMS / RUN), run = threadIdx.x % (TERMS / RUN);
    if (first_vector + vector >= vectors.count || first_term + run * RUN >= planes.pitch)
        return;
    int8_integer integers[RUN][PARTS];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        for (int part = 0; part < PARTS; part++)
            integers[i][part] = int8_round(staged[part][vector][run * (RUN + 1) + i], SURVEYED);

    int8_t *to = planes.data + (first_vector + vector) * planes.pitch + first_term + run * RUN;
    for (int plane = 0; plane < code.planes; plane++, to += planes.plane_step) {
        uint32_t bytes[RUN / 4] = {0, 0};
#pragma unroll
        for (int i = 0; i < RUN; i++)
            bytes[i / 4] += int8_residue(&code.plane[plane], integers[i], PARTS, SURVEYED) << i % 4 * 8;
        *reinterpret_cast<uint2 *>(to) = make_uint2(bytes[0] ^ 0x80808080, bytes[1] ^ 0x80808080);
    }
}

__device__ int64_t thread_number()
{
    return int64_t{blockIdx.x} * THREADS + threadIdx.x;
}

/* It is bound by its instructions, and a thread's rows share those that find the planes and scale the column. */
template <int PARTS, bool SURVEYED, bool REDUCED, int MOST = INT8_MODULI(PARTS, SURVEYED)>
__global__ void __launch_bounds__(THREADS) combine(const int8_block block, const int8_decoding code)
{
    const int first = blockIdx.x * COMBINED_ROWS * THREADS + threadIdx.x;

#pragma unroll(REDUCED &&PARTS == 1 && !SURVEYED ? COMBINED_ROWS : 1)
    for (int i = 0; i < COMBINED_ROWS; i++) {
        if (first + i * THREADS >= block.vectors[0].count)
            return;
        int8_combine_entry(&block, &code, PARTS, SURVEYED, REDUCED, MOST, int64_t{first} + i * THREADS, blockIdx.y);
    }
}

template <int PARTS, bool REDUCED> auto any_combiner(const int8_block *block)
{
    return block->surveyed ? combine<PARTS, true, REDUCED> : combine<PARTS, false, REDUCED>;
}

/* The usual numbers of moduli have kernels that read no more planes. */
auto combiner(const int8_block *block, int moduli)
{
    if (block->vectors[0].parts == 2)
        return block->residues ? any_combiner<2, true>(block) : any_combiner<2, false>(block);
    if (!block->residues)
        return any_combiner<1, false>(block);
    if (block->surveyed)
        return moduli <= 15 ? combine<1, true, true, 15> : combine<1, true, true>;
    return moduli <= 4    ? combine<1, false, true, 4>
           : moduli <= 14 ? combine<1, false, true, 14>
                          : combine<1, false, true>;
}

template <int PARTS> __global__ void __launch_bounds__(THREADS) weigh(const int8_vectors vectors, float *weights)
{
    if (thread_number() < vectors.k)
        weights[thread_number()] = int8_weigh_term(&vectors, PARTS, thread_number());
}

template <int PARTS> __global__ void __launch_bounds__(THREADS) survey(const int8_survey block)
{
    __shared__ uint32_t counts[INT8_NEEDS];
    const int64_t row = thread_number(), first = int64_t{blockIdx.y} * SURVEYED_COLUMNS;

    if (threadIdx.x < INT8_NEEDS)
        counts[threadIdx.x] = 0;
    __syncthreads();
    if (row < block.rows) {
        const int8_profile own = block.profiles[0][row];
        for (int64_t column = first; column < min(first + SURVEYED_COLUMNS, block.columns); column++) {
            const int need = int8_need(&block, &own, &block.profiles[1][column], PARTS, row, column);
            block.needs[column * block.ld + row] = need;
            atomicAdd(&counts[need], 1U);
        }
    }
    __syncthreads();
    if (threadIdx.x < INT8_NEEDS && counts[threadIdx.x] > 0)
        atomicAdd(&block.counts[threadIdx.x], counts[threadIdx.x]);
}

/* A warp for each entry. */
template <int PARTS> __global__ void __launch_bounds__(THREADS) repair(const int8_block block)
{
    const int own = threadIdx.x % INT8_LANES;

    for (int64_t i = thread_number() / INT8_LANES; i < *block.repair_count; i += REPAIR_BLOCKS * THREADS / INT8_LANES) {
        const int64_t row = block.repairs[i] % block.ld, column = block.repairs[i] / block.ld;
        int8_dot dot = int8_find_dot(block.vectors, PARTS, row, column, own);
        for (int half = INT8_LANES / 2; half > 0; half /= 2) {
            int8_dot more;
            for (int part = 0; part < 2; part++) {
                more.plain[part] = __shfl_down_sync(~0U, dot.plain[part], half);
                more.lost[part] = __shfl_down_sync(~0U, dot.lost[part], half);
            }
            int8_merge_dots(&dot, &more);
        }
        if (own == 0)
            int8_repair_entry(&block, PARTS, row, column, &dot);
    }
}

/* A copy engine would first finish the panel that it is moving. */
__global__ void __launch_bounds__(THREADS) copy(uint32_t *to, const uint32_t *from, int64_t count)
{
    if (thread_number() < count)
        to[thread_number()] = from ? from[thread_number()] : 0;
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

cudaError_t int8_find_kernels(void)
{
    cudaFuncAttributes attributes;

    return cudaFuncGetAttributes(&attributes, copy);
}

cudaError_t int8_launch_scan(cudaStream_t stream, const int8_vectors *vectors, int8_summary summaries[])
{
    return launch(vectors->parts == 2 ? scan<2> : scan<1>, blocks(vectors->count, VECTORS), SCANNERS, stream, *vectors,
                  summaries);
}

cudaError_t int8_launch_convert(cudaStream_t stream, const int8_vectors *vectors, const int8_encoding *code,
                                const int8_planes *planes)
{
    const auto real = code->surveyed ? convert<1, true> : convert<1, false>;
    const auto complex = code->surveyed ? convert<2, true> : convert<2, false>;

    return launch(vectors->parts == 2 ? complex : real,
                  dim3(blocks(planes->pitch, TERMS), blocks(vectors->count, VECTORS)), CONVERTERS, stream, *vectors,
                  *code, *planes);
}

cudaError_t int8_launch_combine(cudaStream_t stream, const int8_block *block, const int8_decoding *code)
{
    return launch(combiner(block, code->count),
                  dim3(blocks(block->vectors[0].count, COMBINED_ROWS * THREADS), unsigned(block->vectors[1].count)),
                  THREADS, stream, *block, *code);
}

cudaError_t int8_launch_profile(cudaStream_t stream, const int8_vectors *vectors, int8_summary summaries[])
{
    return launch(vectors->parts == 2 ? profile<2> : profile<1>, blocks(vectors->count, VECTORS), SCANNERS, stream,
                  *vectors, summaries);
}

cudaError_t int8_launch_weigh(cudaStream_t stream, const int8_vectors *vectors, float weights[])
{
    return launch(vectors->parts == 2 ? weigh<2> : weigh<1>, blocks(vectors->k, THREADS), THREADS, stream, *vectors,
                  weights);
}

cudaError_t int8_launch_survey(cudaStream_t stream, const int8_survey *block)
{
    return launch(block->parts == 2 ? survey<2> : survey<1>,
                  dim3(blocks(block->rows, THREADS), blocks(block->columns, SURVEYED_COLUMNS)), THREADS, stream,
                  *block);
}

cudaError_t int8_launch_repair(cudaStream_t stream, const int8_block *block)
{
    return launch(block->vectors[0].parts == 2 ? repair<2> : repair<1>, REPAIR_BLOCKS, THREADS, stream, *block);
}

cudaError_t int8_launch_copy(cudaStream_t stream, uint32_t to[], const uint32_t from[], int64_t count)
{
    return launch(copy, blocks(count, THREADS), THREADS, stream, to, from, count);
}
