// y = softmax(scale * q · kᵀ) · v, on Hopper's tensor cores
// Mapping:  a block is one warpgroup with 64 queries. It passes over the keys a tile at a time, with the next on its
//           way to shared memory. wgmma reads q, k and v from there, and the weights from the registers in which the
//           scores came out. A multiprocessor holds several blocks, and one's softmax overlaps another's products.
// Layout:   fp16 or bf16, with every head on 16 bytes. A head is filled out with zeros to one or two slabs of 64
//           columns. The copies are cp.async's, since TMA could not put zeros past the end of a sequence.
// Numerics: scores, softmax and sums are fp32. The weights are rounded to 16 bits for the second product.

#include "kernels/cuda/wgmma.cuh"

#include "kernels/attention/cuda_variants.h"
#include "kernels/attention/tile_softmax.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/slab.cuh"

namespace floorline::cuda {
namespace {

constexpr int kLargestHead = 2 * kSlabColumns;
constexpr int kQueries = kWgmmaRows;

template <int kKeysOfTile, int kBlocks, int kHeadSize = kSlabColumns>
struct KeyTile {
  static constexpr int kKeys = kKeysOfTile, kBlocksAtOnce = kBlocks;
  static constexpr int kHead = kHeadSize, kSlabs = kHead / kSlabColumns;
  static constexpr bool kTakesWindow = kSlabs > 1;  // The loop for narrow heads is tuned without one.
};

template <typename T, typename Block>
struct Slabs {
  Slab<T, kQueries> q[Block::kSlabs];
  struct {
    Slab<T, Block::kKeys> k[Block::kSlabs], v[Block::kSlabs];
  } stages[2];
};

template <int kColumns>
__device__ __forceinline__ auto& registers_of(Accumulators<kColumns>& accumulators) {
  return reinterpret_cast<float(&)[kColumns / 2]>(accumulators.at);
}

template <int kHead>
__device__ __forceinline__ auto& registers_of(Accumulators<kHead>& output, int slab) {
  return reinterpret_cast<float(&)[kSlabColumns / 2]>(output.at[slab * kSlabColumns / 8]);
}

// From a head's first column to another, in slabs of kRows.
template <typename T, int kRows>
constexpr uint32_t bytes_to(int column) {
  return column / kSlabColumns * sizeof(Slab<T, kRows>) + column % kSlabColumns * sizeof(T);
}

template <int kHead, typename T, int kKeys>
__device__ __forceinline__ void score(Accumulators<kKeys>& scores, const T* q, const T* k) {
  const uint64_t a = describe_factor(shared_address(q)), b = describe_factor(shared_address(k));
  fence_accumulators(registers_of(scores));
#pragma unroll
  for (int column = 0; column < kHead; column += kWgmmaDepth)
    wgmma_64xNx16<T>(registers_of(scores), moved_by(a, bytes_to<T, kQueries>(column)),
                     moved_by(b, bytes_to<T, kKeys>(column)), column > 0);
  commit_products();
  wait_for_products<0>(registers_of(scores));
}

template <typename T, int kHead, int kKeys>
__device__ __forceinline__ void add_values(Accumulators<kHead>& output, const Accumulators<kKeys>& weights,
                                           const T* v) {
  uint32_t a[kKeys / kWgmmaDepth][4];
#pragma unroll
  for (int i = 0; i < kKeys / 4; ++i)
    a[i / 4][i % 4] = narrow_pair<T>(weights.at[i / 2][i % 2 * 2], weights.at[i / 2][i % 2 * 2 + 1]);
  const uint64_t b = describe_factor(shared_address(v));
  constexpr int kSlabs = kHead / kSlabColumns;
#pragma unroll
  for (int slab = 0; slab < kSlabs; ++slab) fence_accumulators(registers_of(output, slab));
#pragma unroll
  for (int key = 0; key < kKeys; key += kWgmmaDepth) {
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab)
      wgmma_64x64x16_from_registers<T>(registers_of(output, slab), a[key / kWgmmaDepth],
                                       moved_by(b, sizeof(T[kSlabColumns]) * (slab * kKeys + key)));
  }
  commit_products();
#pragma unroll
  for (int slab = 0; slab < kSlabs; ++slab) wait_for_products<0>(registers_of(output, slab));
}

template <typename T, typename Block>
__global__ void __launch_bounds__(kWarpgroupSize, Block::kBlocksAtOnce) attention_wgmma(Attention op, Overlap overlap) {
  constexpr int kHead = Block::kHead;
  const BlockWork work = work_of_block(op, kQueries);
  const int kv_column = in_keys(op, work).column;
  wait_for_earlier_kernel(overlap);
  if (work.first_query >= work.end) return;

  auto& slabs = shared_aligned_for_swizzle<Slabs<T, Block>>();
  const auto start_copy = [&](auto& head, Operand matrix, int first_token, int end, int column) {
    matrix.rows = end;
    matrix.width = column + work.head_size;
#pragma unroll
    for (int slab = 0; slab < Block::kSlabs; ++slab)
      head[slab].template start_copy<kWarpgroupSize>(matrix, first_token, column + slab * kSlabColumns);
  };
  const auto start_keys = [&](int stage, int first_key) {
    if (first_key < work.end_of_keys) {
      start_copy(slabs.stages[stage].k, op.k, first_key, work.end_of_keys, kv_column);
      start_copy(slabs.stages[stage].v, op.v, first_key, work.end_of_keys, kv_column);
    }
    commit_copies();  // Even of nothing, so that the tile in use is always the last group but one.
  };
  start_copy(slabs.q, op.q, work.first_query, work.end, work.column);
  const int first_tile = WarpAttention<kHead, Block::kTakesWindow>::first_tile(op, work);
  start_keys(0, first_tile);

  const int warp_row = threadIdx.x / kWarpSize * kWarpQueries;
  WarpAttention<kHead, Block::kTakesWindow> attention(op.scale);

  for (int tile = first_tile, stage = 0; tile < work.end_of_keys; tile += Block::kKeys, stage ^= 1) {
    start_keys(stage ^ 1, tile + Block::kKeys);
    const Visibility<Block::kKeys> visibility(op, work, tile);
    wait_for_copies<1>();
    fence_shared_for_wgmma();
    __syncthreads();

    Accumulators<Block::kKeys> scores;
    score<kHead>(scores, slabs.q[0].at(0, 0), slabs.stages[stage].k[0].at(0, 0));
    attention.weigh(scores, visibility, op, work, work.first_query + warp_row, tile);
    add_values(attention.output, scores, slabs.stages[stage].v[0].at(0, 0));
    if (tile + 2 * Block::kKeys < work.end_of_keys) __syncthreads();  // The next round copies over this stage.
  }

  // The output leaves by way of the warp's own queries, so that a lane stores 16 bytes at once, not 4.
  const auto in_queries = [&](int row, int pack) {
    constexpr int kPacksInSlab = kSlabColumns / kPack;
    return slabs.q[pack / kPacksInSlab].at(row, pack % kPacksInSlab);
  };
  attention.finish([&](int row, int pack) { return in_queries(warp_row + row, pack); });
  __syncwarp();
  constexpr int kPacksInRow = kHead / kPack;
  const int pack = lane() % kPacksInRow;
#pragma unroll
  for (int step = 0; step < kWarpQueries; step += kWarpSize / kPacksInRow) {
    const int row = warp_row + step + lane() / kPacksInRow;
    if (work.first_query + row < work.end && pack * kPack < work.head_size)
      store_16_bytes(op.y.row<T>(work.first_query + row) + (work.column + pack * kPack),
                     load_16_bytes(in_queries(row, pack)));
  }
}

template <typename Block>
void launch_with(const Attention& op, const LaunchContext& context) {
  with_16_bit_type(op.y.dtype, [&]<typename T>() {
    using Shared = Slabs<T, Block>;
    const size_t unused_bytes = op.most_keys() <= Block::kKeys ? sizeof(Shared::stages[1]) : 0;
    const LaunchShape shape{.grid = attention_grid(op, kQueries),
                            .block = dim3(kWarpgroupSize),
                            .shared_bytes = sizeof(Shared) - unused_bytes + kSwizzleBytes};
    launch_dependent(attention_wgmma<T, Block>, shape, context, op);
  });
}

// Few blocks each want few rounds, and many want to share a multiprocessor.
constexpr std::array kLaunchers{launch_with<KeyTile<128, 3>>, launch_with<KeyTile<64, 5>>};

}  // namespace

Support supports_attention_wgmma(const Attention& op, const DeviceInfo& device) {
  if (op.head_size() > kLargestHead || op.head_size() % kPack != 0)
    return needs("a head size that is a multiple of 8, up to 128");
  if (op.window > 0 && op.head_size() <= kSlabColumns) return needs("a head size over 64, or no sliding window");
  if (op.most_keys() <= 32) return needs("more than 32 keys");
  return has_wgmma(op.y.dtype, device);
}

int attention_wgmma_candidates(const Attention& op, const DeviceInfo&) {
  return op.head_size() > kSlabColumns ? 1 : kLaunchers.size();
}

void launch_attention_wgmma(const Attention& op, const LaunchContext& context) {
  if (op.head_size() > kSlabColumns) return launch_with<KeyTile<64, 2, kLargestHead>>(op, context);
  const bool is_one_wave = attention_grid(op, kQueries).x <= 3U * context.device.multiprocessors;
  const int guess = is_one_wave && op.most_keys() > 64 ? 0 : 1;
  kLaunchers[(guess + context.candidate) % kLaunchers.size()](op, context);
}

}  // namespace floorline::cuda
