/* A block's int8 products on cards of compute capability 9.0, in one kernel that reduces each sum before it stores it.
 * cuBLAS must store four bytes for that one, and the recombination read them.
 *
 * A cluster of two thread blocks takes a tile of 256 x 256 in one plane. Each has half of its columns and needs all of
 * its rows, so it fetches half of those for both. In each, one warp fetches and two warpgroups multiply. */
#include "hopper.h"

extern "C" {
#include "context.h"
}

namespace
{

constexpr int SIDE = 256, HALF = SIDE / 2;
constexpr int DEPTH = 128, STEP = 32; // the terms of a stage, and of an instruction
constexpr int STAGES = 4, WARP = 32, WARPGROUP = 128, MULTIPLIERS = 2 * WARPGROUP;
constexpr int SUMS = SIDE * HALF / MULTIPLIERS; // of a thread
constexpr int BAND = 8;                         // tiles: those that run together make a square, and share the cache
/* A cluster ends after about so many terms, since the kernels of other streams can start only then. */
constexpr int TERMS_OF_A_CLUSTER = 16384;

struct alignas(1024) stage {
    int8_t columns[HALF][DEPTH], rows[SIDE][DEPTH];
};

struct work {
    CUtensorMap vectors[2]; // the rows and the columns
    int swaps[2];
    int rows, columns, depth, parts;
    int down, across, tiles; // tiles of a plane each way, and of all planes
    int together, turns;     // the clusters that run at once, and the tiles of each
    uint8_t *residues;
    int8_decoding code;
};

struct tile {
    int plane, row, column;
};

/* This thread block's half of its cluster's tile. False if there is none. */
__device__ bool find_tile(const work &w, int turn, tile *found)
{
    const int cluster = blockIdx.x / 2;
    const int number = (cluster / w.together * w.turns + turn) * w.together + cluster % w.together;
    const int in_plane = number % (w.down * w.across), first = in_plane / (BAND * w.across) * BAND;
    const int in_band = in_plane % (BAND * w.across), height = min(BAND, w.down - first);

    *found = {number / (w.down * w.across), (first + in_band % height) * SIDE,
              in_band / height * SIDE + int(blockIdx.x % 2) * HALF};
    return turn < w.turns && number < w.tiles;
}

/* The stages, of which `filled` tells that the copies have arrived, and `emptied` that both thread blocks have read
 * theirs. All three are addresses in shared memory. */
struct ring {
    uint32_t stages, barriers;
    uint32_t used = 0;

    __device__ uint32_t place() const
    {
        return stages + used % STAGES * uint32_t{sizeof(stage)};
    }
    __device__ uint32_t filled(uint32_t number) const
    {
        return barriers + number % STAGES * 16;
    }
    __device__ uint32_t emptied(uint32_t number) const
    {
        return filled(number) + 8;
    }
};

__device__ void await(uint32_t barrier, uint32_t round)
{
    for (uint32_t passed = 0; !passed;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(passed)
                     : "r"(barrier), "r"(round % 2)
                     : "memory");
}

__device__ void await_cluster()
{
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

#define COPY "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"

__device__ void fetch(const work &w, ring &r, tile at)
{
    const int half = blockIdx.x % 2 * HALF;

    for (int term = 0; term < w.depth; term += DEPTH, r.used++) {
        const uint32_t filled = r.filled(r.used);
        await(r.emptied(r.used), r.used / STAGES + 1);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(filled), "n"(sizeof(stage))
                     : "memory");
        asm volatile(COPY " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(r.place()), "l"(&w.vectors[1]), "r"(term),
                     "r"(at.column), "r"(at.plane ^ w.swaps[1]), "r"(filled)
                     : "memory");
        asm volatile(
            COPY ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(r.place() + (HALF + half) * DEPTH),
            "l"(&w.vectors[0]), "r"(term), "r"(at.row + half), "r"(at.plane ^ w.swaps[0]), "r"(filled), "h"(uint16_t{3})
            : "memory");
    }
}

/* Each warp tells both thread blocks. */
__device__ void release(uint32_t barrier)
{
    if (threadIdx.x % WARP < 2)
        asm volatile("{ .reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
                     "mbarrier.arrive.shared::cluster.b64 _, [far]; }" ::"r"(barrier),
                     "r"(threadIdx.x % WARP)
                     : "memory");
}

/* Vectors of 128 bytes, swizzled in eights. */
__device__ uint64_t descriptor(uint32_t address)
{
    return uint64_t{1} << 62 | uint64_t{8 * DEPTH / 16} << 32 | uint64_t{1} << 16 | address % 0x40000 / 16;
}

#define SUMS_4(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define TEN(t) "%" t "0, %" t "1, %" t "2, %" t "3, %" t "4, %" t "5, %" t "6, %" t "7, %" t "8, %" t "9, "
#define FORTY(a, b, c, d) TEN(a) TEN(b) TEN(c) TEN(d)
#define REGISTERS                                                                                                      \
    FORTY("", "1", "2", "3")                                                                                           \
    FORTY("4", "5", "6", "7") FORTY("8", "9", "10", "11") "%120, %121, %122, %123, %124, %125, %126, %127"

/* A warpgroup's 64 columns by the tile's rows. The instruction's rows are our columns. */
__device__ __forceinline__ void multiply(const work &w, ring &r, int32_t (&sums)[SUMS])
{
    for (int term = 0; term < w.depth; term += DEPTH, r.used++) {
        const uint64_t columns = descriptor(r.place() + threadIdx.x / WARPGROUP * (HALF / 2 * DEPTH));
        const uint64_t rows = descriptor(r.place() + HALF * DEPTH);
        await(r.filled(r.used), r.used / STAGES);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int step = 0; step < DEPTH; step += STEP)
            asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %130, 0;"
                         "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" REGISTERS "}, %128, %129, adds; }"
                         : SUMS_64(0), SUMS_64(64)
                         : "l"(columns + step / 16), "l"(rows + step / 16), "r"(term + step));
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (term > 0)
            release(r.emptied(r.used - 1));
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
    release(r.emptied(r.used - 1));
}

__device__ uint32_t residue_of(int32_t sum, const int8_modulus &m)
{
    const uint32_t nearly = int8_reduce(uint32_t(sum) + m.lift, m.modulus, m.reciprocal);

    return min(nearly, nearly - m.modulus);
}

/* Of each 8 rows of a column, four neighbouring threads hold 2 each. For 32 rows they swap those, to hold 8 each. */
__device__ uint2 adjoining(uint32_t first, uint32_t second)
{
    const bool later = threadIdx.x & 2, odd = threadIdx.x & 1;
    const uint32_t got = __shfl_xor_sync(~0U, later ? first : second, 2);
    const uint32_t low = later ? got : first, high = later ? second : got;
    const uint32_t kept = __byte_perm(low, high, odd ? 0x7632 : 0x5410);
    const uint32_t others = __shfl_xor_sync(~0U, __byte_perm(low, high, odd ? 0x5410 : 0x7632), 1);

    return make_uint2(__byte_perm(kept, others, odd ? 0x1054 : 0x5410),
                      __byte_perm(kept, others, odd ? 0x3276 : 0x7632));
}

__device__ __forceinline__ void store(const work &w, tile at, const int32_t (&sums)[SUMS])
{
    const int8_modulus &m = w.code.of[at.plane / w.parts];
    const int row = at.row + threadIdx.x % 4 * 8;

#pragma unroll
    for (int lower = 0; lower < 2; lower++) {
        const int column = at.column + threadIdx.x / WARP * 16 + lower * 8 + threadIdx.x % WARP / 4;
        uint8_t *to = w.residues + (int64_t{at.plane} * w.columns + column) * w.rows + row;
#pragma unroll
        for (int first = 0; first < SIDE; first += 32) {
            uint32_t words[2] = {0, 0};
#pragma unroll
            for (int byte = 0; byte < 8; byte++)
                words[byte / 4] += residue_of(sums[first / 2 + byte / 2 * 4 + 2 * lower + byte % 2], m) << byte % 4 * 8;
            const uint2 bytes = adjoining(words[0], words[1]);
            if (column < w.columns && row + first < w.rows)
                *reinterpret_cast<uint2 *>(to + first) = bytes;
        }
    }
}

__global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(MULTIPLIERS + WARP, 1)
    multiply_and_reduce(const __grid_constant__ work w)
{
    extern __shared__ uint8_t room[];
    __shared__ uint64_t barriers[2 * STAGES];
    ring r = {(uint32_t(__cvta_generic_to_shared(room)) + 1023) / 1024 * 1024,
              uint32_t(__cvta_generic_to_shared(barriers))};
    tile at;

    if (threadIdx.x < STAGES)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; mbarrier.init.shared::cta.b64 [%1], %2;"
                     "fence.mbarrier_init.release.cluster;" ::"r"(r.filled(threadIdx.x)),
                     "r"(r.emptied(threadIdx.x)), "n"(2 * MULTIPLIERS / WARP)
                     : "memory");
    await_cluster();
    if (__shfl_sync(~0U, threadIdx.x, 0) < MULTIPLIERS) {
        int32_t sums[SUMS];
        for (int turn = 0; find_tile(w, turn, &at); turn++) {
            multiply(w, r, sums);
            store(w, at, sums);
        }
    } else if (threadIdx.x == MULTIPLIERS) {
        for (int turn = 0; find_tile(w, turn, &at); turn++)
            fetch(w, r, at);
    }
    /* The other thread block may still signal to this one. */
    __syncwarp();
    await_cluster();
}

/* What lies past the vectors or their pitch arrives as zeros. */
bool describe(CUtensorMap *map, const int8_planes *planes, int64_t vectors, int count)
{
    const cuuint64_t sizes[] = {cuuint64_t(planes->pitch), cuuint64_t(vectors), cuuint64_t(count)};
    const cuuint64_t steps[] = {cuuint64_t(planes->pitch), cuuint64_t(planes->plane_step)};
    const cuuint32_t box[] = {DEPTH, HALF, 1}, ones[] = {1, 1, 1};
    const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(cuda_tensor_map_encoder());

    return encode && encode(map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 3, planes->data, sizes, steps, box, ones,
                            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                            CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

int divided_up(int64_t count, int64_t each)
{
    return int((count + each - 1) / each);
}

} // namespace

cudaError_t int8_launch_products(cudaStream_t stream, int processors, const int8_products *products,
                                 const int8_decoding *code)
{
    constexpr int BYTES = STAGES * sizeof(stage) + alignof(stage);
    const int planes = products->parts * code->count;
    work w = {};

    for (int side = 0; side < 2; side++) {
        if (!describe(&w.vectors[side], &products->planes[side], products->sizes[side], planes))
            return cudaErrorInvalidValue;
        w.swaps[side] = products->swaps[side];
    }
    w.rows = int(products->sizes[0]), w.columns = int(products->sizes[1]), w.depth = int(products->planes[0].pitch);
    w.parts = products->parts, w.residues = products->residues, w.code = *code;
    w.down = divided_up(w.rows, SIDE), w.across = divided_up(w.columns, SIDE), w.tiles = planes * w.down * w.across;
    w.together = min(processors / 2, w.tiles);
    w.turns = divided_up(TERMS_OF_A_CLUSTER, w.depth);

    const dim3 grid(2 * w.together * divided_up(w.tiles, w.together * w.turns));
    void *arguments[] = {&w};
    const cudaError_t result =
        cudaFuncSetAttribute(multiply_and_reduce, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES);
    return result ? result
                  : cudaLaunchKernel(multiply_and_reduce, grid, dim3(MULTIPLIERS + WARP), arguments, BYTES, stream);
}
