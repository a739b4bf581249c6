/* All three kernels are bound by the card's memory. So neighbouring threads read neighbouring entries, whether those
 * belong to one line or to several. */
#include "kernels.h"

namespace
{

constexpr int LINES = 16;    // of a thread block, in the scan and the conversion
constexpr int SCANNERS = 32; // threads for each line
constexpr int TERMS = 128;   // of a thread block, in the conversion
constexpr int RUN = 8;       // the terms whose residues one thread stores at once
constexpr int CONVERTERS = LINES * TERMS / RUN;
constexpr int COMBINERS = 256;

struct place {
    int line, term;
};

/* Where the index-th of LINES x terms entries lies, counting in the order of memory. */
__device__ place place_of(const int8_lines &lines, int index, int terms)
{
    return lines.line_step < lines.term_step ? place{index % LINES, index / LINES}
                                             : place{index / terms, index % terms};
}

template <typename number> __device__ number sum_over_line(number own, place at)
{
    __shared__ number all[LINES][SCANNERS + 1];
    number sum = 0;

    __syncthreads();
    all[at.line][at.term] = own;
    __syncthreads();
    for (int i = 0; i < SCANNERS; i++)
        sum += all[at.line][i];
    return sum;
}

template <int PARTS>
__global__ void __launch_bounds__(LINES *SCANNERS) scan(const int8_lines lines, int8_summary *summaries)
{
    const place at = place_of(lines, threadIdx.x, SCANNERS);
    const int64_t line = int64_t{blockIdx.x} * LINES + at.line;
    const int terms = line < lines.count ? int(lines.k) : 0;
    const double *own = lines.data + line * lines.line_step;
    int8_norms norms = {0, 0};

#pragma unroll 8
    for (int term = at.term; term < terms; term += SCANNERS)
        int8_add_norms(&norms, own + term * lines.term_step, PARTS);
    norms.magnitudes = sum_over_line(norms.magnitudes, at);
    norms.squares = sum_over_line(norms.squares, at);

    const double inverse = int8_inverse(norms);
    int8_cuts cuts = int8_start_cuts(norms, lines.k);
#pragma unroll 8
    for (int term = at.term; term < terms; term += SCANNERS)
        int8_add_cuts(&cuts, own + term * lines.term_step, PARTS, inverse);
#pragma unroll
    for (int i = 0; i < INT8_LEVELS; i++) {
        cuts.magnitudes[i] = sum_over_line(cuts.magnitudes[i], at);
        cuts.squares[i] = sum_over_line(cuts.squares[i], at);
    }
    if (at.term == 0 && line < lines.count) {
        lines.inverses[line] = inverse;
        summaries[line] = int8_make_summary(norms, &cuts, lines.k);
    }
}

/* The integers pass through shared memory, where a gap after each run and each line keeps threads on separate banks. */
template <int PARTS>
__global__ void __launch_bounds__(CONVERTERS)
    convert(const int8_lines lines, const int8_encoding code, const int8_planes planes)
{
    __shared__ uint64_t staged[PARTS][LINES][TERMS + TERMS / RUN + 1];
    const int64_t first_line = int64_t{blockIdx.y} * LINES, first_term = int64_t{blockIdx.x} * TERMS;

#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const place at = place_of(lines, i * CONVERTERS + threadIdx.x, TERMS);
        const int64_t line = first_line + at.line, term = first_term + at.term;
        const bool exists = line < lines.count && term < lines.k;
        const double scale = int8_scale(exists ? lines.inverses[line] : 0, code.limit);
        for (int part = 0; part < PARTS; part++)
            staged[part][at.line][at.term + at.term / RUN] =
                int8_integer(exists ? lines.data[line * lines.line_step + term * lines.term_step + part] : 0,
                             part ? lines.sign * scale : scale);
    }
    __syncthreads();

    const int line = threadIdx.x / (TERMS / RUN), run = threadIdx.x % (TERMS / RUN);
    if (first_line + line >= lines.count || first_term + run * RUN >= planes.pitch)
        return;
    uint64_t integers[RUN][PARTS];
    for (int i = 0; i < RUN; i++)
        for (int part = 0; part < PARTS; part++)
            integers[i][part] = staged[part][line][run * (RUN + 1) + i];

    int8_t *to = planes.data + (first_line + line) * planes.pitch + first_term + run * RUN;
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

cudaError_t int8_launch_scan(cudaStream_t stream, const int8_lines *lines, int8_summary summaries[])
{
    return launch(lines->parts == 2 ? scan<2> : scan<1>, blocks(lines->count, LINES), LINES * SCANNERS, stream, *lines,
                  summaries);
}

cudaError_t int8_launch_convert(cudaStream_t stream, const int8_lines *lines, const int8_encoding *code,
                                const int8_planes *planes)
{
    return launch(lines->parts == 2 ? convert<2> : convert<1>,
                  dim3(blocks(planes->pitch, TERMS), blocks(lines->count, LINES)), CONVERTERS, stream, *lines, *code,
                  *planes);
}

cudaError_t int8_launch_combine(cudaStream_t stream, const int8_block *block, const int8_decoding *code)
{
    return launch(block->parts == 2 ? combine<2> : combine<1>,
                  dim3(blocks(block->rows, COMBINERS), unsigned(block->columns)), COMBINERS, stream, *block, *code);
}
