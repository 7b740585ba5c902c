#include "tests/emulator/wrapper_kernels.h"

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/tma.cuh"
#include "kernels/cuda/wgmma.cuh"

namespace floorline::test {
namespace {

using namespace floorline::cuda;

constexpr unsigned kWholeWarp = 0xFFFFFFFF;
constexpr LaunchShape kOneWarp{.grid = 1, .block = kWarp};

__global__ void reverse_packs_kernel(const uint32_t* from, uint32_t* to) {
  FL_SHARED(uint4[kWarp], packs);
  store_16_bytes(&packs[kWarp - 1 - threadIdx.x], load_16_bytes(from + 4 * threadIdx.x));
  __syncwarp();
  store_16_bytes(to + 4 * threadIdx.x, load_16_bytes(&packs[threadIdx.x]));
}

__global__ void reverse_words_kernel(uint32_t* words, int count) {
  auto* shared = dynamic_shared<uint32_t>();
  for (int i = threadIdx.x; i < count; i += kWarp) shared[count - 1 - i] = words[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += kWarp) words[i] = shared[i];
}

__global__ void raise_two_to_kernel(float* values) { values[threadIdx.x] = exp2_approx(values[threadIdx.x]); }

__global__ void exchange_words_kernel(const uint32_t* offered, uint32_t* received) {
  const uint32_t word = offered[threadIdx.x];
  received[3 * threadIdx.x] = __shfl_sync(kWholeWarp, word, 3);
  received[3 * threadIdx.x + 1] = __shfl_xor_sync(kWholeWarp, word, 5);
  received[3 * threadIdx.x + 2] = __ballot_sync(kWholeWarp, word % 2);
}

__global__ void copy_two_groups_kernel(const uint32_t* from, uint32_t valid_lanes, uint32_t* to) {
  FL_SHARED(uint4[2 * kWarp], packs);
  const int first = threadIdx.x;
  const int second = threadIdx.x + kWarp;
  packs[first] = packs[second] = {1, 1, 1, 1};
  __syncwarp();

  const bool valid = valid_lanes >> threadIdx.x & 1;
  copy_async_16(&packs[first], from + 4 * first, valid);
  commit_copies();
  copy_async_16(&packs[second], from + 4 * second, valid);
  commit_copies();
  commit_copies();  // An empty group counts too.

  wait_for_copies<2>();
  store_16_bytes(to + 4 * first, packs[first]);
  wait_for_copies<1>();
  store_16_bytes(to + 4 * second, packs[second]);
}

__global__ void load_fragments_kernel(const uint16_t* rows, const int32_t* row_of_lane, bool transposed,
                                      uint16_t* fragments) {
  FL_SHARED(uint4[kWarp], shared_rows);
  shared_rows[threadIdx.x] = load_16_bytes(rows + 8 * threadIdx.x);
  __syncwarp();
  uint32_t pairs[4];
  if (transposed) {
    load_matrices_transposed(pairs, &shared_rows[row_of_lane[threadIdx.x]]);
  } else {
    load_matrices(pairs, &shared_rows[row_of_lane[threadIdx.x]]);
  }
  store_16_bytes(fragments + 8 * threadIdx.x, {pairs[0], pairs[1], pairs[2], pairs[3]});
}

template <typename T>
__global__ void multiply_fragments_kernel(MmaRegisters* lanes) {
  MmaRegisters& own = lanes[threadIdx.x];
  mma_16x8x16<T>(own.accumulator, own.a, own.b[0], own.b[1]);
}

__device__ __forceinline__ const uint16_t* publish_in_shared_memory(const uint16_t* values, int count) {
  uint16_t* const shared = &shared_aligned_for_swizzle<uint16_t>();
  for (int i = 8 * threadIdx.x; i < count; i += 8 * kWarpgroupSize) copy_async_16(shared + i, values + i, true);
  commit_copies();
  wait_for_copies<0>();
  fence_shared_for_wgmma();
  __syncthreads();
  return shared;
}

template <typename T, int kColumns>
__global__ void multiply_tiles_kernel(const uint16_t* tiles, bool adds, float* accumulators) {
  const uint16_t* const shared = publish_in_shared_memory(tiles, 2 * kTileValues);
  float* const own = accumulators + threadIdx.x * kColumns / 2;
  float sums[kColumns / 2];
#pragma unroll
  for (int i = 0; i < kColumns / 2; ++i) sums[i] = own[i];
  fence_accumulators(sums);
#pragma unroll
  for (int depth = 0; depth < 64; depth += kWgmmaDepth)
    wgmma_64xNx16<T>(sums, describe_factor(shared_address(shared + kWgmmaRows * 64 + depth)),
                     describe_factor(shared_address(shared + kTileValues + depth)), adds || depth > 0);
  commit_products();
  wait_for_products<0>(sums);
#pragma unroll
  for (int i = 0; i < kColumns / 2; ++i) own[i] = sums[i];
}

template <typename T>
__global__ void multiply_from_registers_kernel(const uint32_t* a, const uint16_t* tile, float* accumulators) {
  const uint64_t b = describe_factor(shared_address(publish_in_shared_memory(tile, 32 * 64)));
  const uint4 words = load_16_bytes(a + 4 * threadIdx.x);
  const uint32_t fragments[4] = {words.x, words.y, words.z, words.w};
  float* const own = accumulators + 64 * threadIdx.x;
  float sums[2][32];
#pragma unroll
  for (int i = 0; i < 64; ++i) sums[i / 32][i % 32] = own[i];
  fence_accumulators(sums[0]);
  fence_accumulators(sums[1]);
  wgmma_64x64x16_from_registers<T>(sums[0], fragments, b);
  wgmma_64x64x16_from_registers<T>(sums[1], fragments, moved_by(b, sizeof(T[kWgmmaDepth][64])));
  commit_products();
  wait_for_products<0>(sums[0]);
  pin_accumulators(sums[1]);
#pragma unroll
  for (int i = 0; i < 64; ++i) own[i] = sums[i / 32][i % 32];
}

struct CopiedTile {
  uint16_t values[kCopiedRows * 64];
  Barrier filled, emptied;
};

__global__ void copy_tiles_kernel(const __grid_constant__ CUtensorMap map, const TileCorner* corners, int count,
                                  uint16_t* tiles) {
  auto& shared = shared_aligned_for_swizzle<CopiedTile>();
  if (threadIdx.x == 0) {
    initialize(shared.filled, 1);
    initialize(shared.emptied, kWarp);
    fence_barriers();
  }
  __syncthreads();

  if (threadIdx.x == kWarp) prefetch_map(map);
  for (int tile = 0; tile < count; ++tile) {
    if (threadIdx.x == kWarp) {
      prefetch_tile(map, corners[tile].row, corners[tile].column);
      wait_for_phase(shared.emptied, tile - 1);
      arrive_and_expect(shared.filled, sizeof shared.values);
      copy_tile(shared.values, map, corners[tile].row, corners[tile].column, shared.filled);
    } else if (threadIdx.x < kWarp) {
      wait_for_phase(shared.filled, tile);
      for (int i = threadIdx.x; i < kCopiedRows * 64; i += kWarp) tiles[tile * kCopiedRows * 64 + i] = shared.values[i];
      arrive(shared.emptied);
    }
  }
}

__global__ void load_past_l1_kernel(const int32_t* word, const uint32_t* pack, uint32_t* to) {
  store_16_bytes(to, __ldcg(reinterpret_cast<const uint4*>(pack)));
  to[4] = __ldcg(word);
}

}  // namespace

void reverse_packs(const uint32_t* from, uint32_t* to, const LaunchContext& context) {
  launch(reverse_packs_kernel, kOneWarp, context, from, to);
}

void reverse_words(uint32_t* words, int count, const LaunchContext& context) {
  const LaunchShape shape{.grid = 1, .block = kWarp, .shared_bytes = count * sizeof(uint32_t)};
  launch(reverse_words_kernel, shape, context, words, count);
}

void raise_two_to(float* values, const LaunchContext& context) {
  launch(raise_two_to_kernel, kOneWarp, context, values);
}

void exchange_words(const uint32_t* offered, uint32_t* received, const LaunchContext& context) {
  launch(exchange_words_kernel, kOneWarp, context, offered, received);
}

void copy_two_groups(const uint32_t* from, uint32_t valid_lanes, uint32_t* to, const LaunchContext& context) {
  launch(copy_two_groups_kernel, kOneWarp, context, from, valid_lanes, to);
}

void load_fragments(const uint16_t* rows, const int32_t* row_of_lane, bool transposed, uint16_t* fragments,
                    const LaunchContext& context) {
  launch(load_fragments_kernel, kOneWarp, context, rows, row_of_lane, transposed, fragments);
}

void multiply_fragments(DType dtype, MmaRegisters* lanes, const LaunchContext& context) {
  launch(dtype == DType::kF16 ? multiply_fragments_kernel<__half> : multiply_fragments_kernel<__nv_bfloat16>, kOneWarp,
         context, lanes);
}

void multiply_tiles(DType dtype, const uint16_t* tiles, int columns, bool adds, float* accumulators,
                    const LaunchContext& context) {
  const LaunchShape shape{.grid = 1, .block = kWarpgroupSize, .shared_bytes = 4 * kTileValues + kSwizzleBytes};
  with_16_bit_type(dtype, [&]<typename T>() {
    with_bound<16, 32, 48, 64, 96, 128, 144, 192, 256>(columns, [&]<int kColumns>() {
      launch(multiply_tiles_kernel<T, kColumns>, shape, context, tiles, adds, accumulators);
    });
  });
}

void multiply_from_registers(DType dtype, const uint32_t* a, const uint16_t* tile, float* accumulators,
                             const LaunchContext& context) {
  const LaunchShape shape{.grid = 1, .block = kWarpgroupSize, .shared_bytes = sizeof(uint16_t[32][64]) + kSwizzleBytes};
  with_16_bit_type(
      dtype, [&]<typename T>() { launch(multiply_from_registers_kernel<T>, shape, context, a, tile, accumulators); });
}

void copy_tiles(const Operand& matrix, const TileCorner* corners, int count, uint16_t* tiles,
                const LaunchContext& context) {
  const LaunchShape shape{.grid = 1, .block = 2 * kWarp, .shared_bytes = sizeof(CopiedTile) + kSwizzleBytes};
  launch(copy_tiles_kernel, shape, context, map_tiles(matrix, kCopiedRows), corners, count, tiles);
}

void load_past_l1(const int32_t* word, const uint32_t* pack, uint32_t* to, const LaunchContext& context) {
  launch(load_past_l1_kernel, {.grid = 1, .block = 1}, context, word, pack, to);
}

}  // namespace floorline::test
