#include "tests/emulator/wrapper_kernels.h"

#include "kernels/cuda/dispatch.cuh"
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

template <typename T, int kColumns>
__global__ void multiply_tiles_kernel(const uint16_t* tiles, float* accumulators) {
  auto& shared = shared_aligned_for_swizzle<uint16_t[2 * kTileValues]>();
  for (int i = 8 * threadIdx.x; i < 2 * kTileValues; i += 8 * kWarpgroupSize)
    copy_async_16(shared + i, tiles + i, true);
  commit_copies();
  wait_for_copies<0>();
  fence_shared_for_wgmma();
  __syncthreads();

  float sums[kColumns / 2] = {};
  fence_accumulators(sums);
#pragma unroll
  for (int depth = 0; depth < 64; depth += kWgmmaDepth)
    wgmma_64xNx16<T>(sums, describe_factor(shared_address(shared + kWgmmaRows * 64 + depth)),
                     describe_factor(shared_address(shared + kTileValues + depth)));
  commit_products();
  wait_for_products<0>(sums);
#pragma unroll
  for (int i = 0; i < kColumns / 2; ++i) accumulators[threadIdx.x * kColumns / 2 + i] = sums[i];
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

void multiply_tiles(DType dtype, const uint16_t* tiles, int columns, float* accumulators,
                    const LaunchContext& context) {
  const LaunchShape shape{.grid = 1, .block = kWarpgroupSize, .shared_bytes = 4 * kTileValues + kSwizzleBytes};
  with_16_bit_type(dtype, [&]<typename T>() {
    with_bound<64, 128, 256>(columns, [&]<int kColumns>() {
      launch(multiply_tiles_kernel<T, kColumns>, shape, context, tiles, accumulators);
    });
  });
}

}  // namespace floorline::test
