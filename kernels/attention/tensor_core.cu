// y = softmax(scale * q · kᵀ) · v, on tensor cores, in the manner of FlashAttention-2
// Mapping:  a warp takes 16 queries, and its block passes over the keys a tile at a time. While the warps work on one
//           tile of k and v, the next is on its way to shared memory. Scores never leave the registers: they come out
//           of the first product laid out as the second one needs them. Where there are too few queries to fill the
//           GPU, a block's warps share theirs and split the keys instead.
// Layout:   fp16 or bf16, with every head on 16 bytes. A head is filled out with zeros to kHead columns.
// Numerics: scores, softmax and sums are fp32. The weights are rounded to 16 bits for the second product.

#include "kernels/attention/cuda_variants.h"
#include "kernels/attention/tile_softmax.cuh"
#include "kernels/cuda/dispatch.cuh"

namespace floorline::cuda {
namespace {

constexpr int kLargestHead = 128;

template <int kDown, int kAcross, int kKeysOfWarp, bool kWindow = false>
struct Warps {
  static constexpr bool kTakesWindow = kWindow;
  static constexpr int kKeyWarps = kAcross, kWarpKeys = kKeysOfWarp;
  static constexpr int kThreads = kDown * kAcross * kWarpSize;
  static constexpr int kQueries = kDown * kWarpQueries, kKeys = kAcross * kWarpKeys;
};

using FewKeys = Warps<1, 1, 32>;
using FewQueries = Warps<1, 4, 32>;  // One sequence of 128 tokens makes 96 blocks of BERT's, each with a single tile.
using Square = Warps<4, 1, 64>;
using ManyQueries = Warps<8, 1, 64>;  // Reads k and v half as often.
using SquareInWindow = Warps<4, 1, 64, true>;

template <typename T, int kHead, typename Block>
struct Tiles {
  Row<T, kHead> q[Block::kQueries];
  union {
    struct {
      Row<T, kHead> k[Block::kKeys], v[Block::kKeys];
    } stages[2];
    float partials[Block::kKeyWarps][kHead / 2 + 4]
                  [kWarpSize];  // Each lane's output and softmax, once the keys are done.
  };
};

// Leaves in the first warp what all of them have made of their keys.
template <int kHead, int kWarps>
__device__ __forceinline__ void combine_warps(float (&partials)[kWarps][kHead / 2 + 4][kWarpSize],
                                              Accumulators<kHead>& output, RunningSoftmax (&softmax)[2]) {
  const auto slot = [&](int warp, int half, int column) -> float& {
    return partials[warp][column / 8 * 4 + 2 * half + column % 2][lane()];
  };
  constexpr int kLargest = kHead, kTotal = kHead + 1;
  const int own = threadIdx.x / kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    output.for_each(half, [&](float& value, int column) { slot(own, half, column) = value; });
    slot(own, half, kLargest) = softmax[half].largest;
    slot(own, half, kTotal) = softmax[half].total;
  }
  __syncthreads();
  if (own > 0) return;
#pragma unroll 1
  for (int warp = 1; warp < kWarps; ++warp) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float ours = softmax[half].raise_to(slot(warp, half, kLargest));
      const float theirs = softmax[half].weight(slot(warp, half, kLargest));
      softmax[half].total += theirs * slot(warp, half, kTotal);
      output.for_each(half,
                      [&](float& value, int column) { value = ours * value + theirs * slot(warp, half, column); });
    }
  }
}

template <typename T, int kHead, typename Block>
__global__ void __launch_bounds__(Block::kThreads) attention_tensor_core(Attention op, Overlap overlap) {
  constexpr int kWarpKeys = Block::kWarpKeys;
  const BlockWork work = work_of_block(op, Block::kQueries), kv_work = in_keys(op, work);
  wait_for_earlier_kernel(overlap);
  if (work.first_query >= work.end) return;

  auto& tiles = *dynamic_shared<Tiles<T, kHead, Block>>();
  const auto copy = [](T* to, const T* from, bool inside) { copy_async_16(to, from, inside); };  // Or zeros.
  const auto start_keys = [&](int stage, int first_key) {
    if (first_key < work.end_of_keys) {
      for_each_pack<Block::kKeys, Block::kThreads, kHead>(tiles.stages[stage].k, op.k, first_key, work.end_of_keys,
                                                          kv_work, copy);
      for_each_pack<Block::kKeys, Block::kThreads, kHead>(tiles.stages[stage].v, op.v, first_key, work.end_of_keys,
                                                          kv_work, copy);
    }
    commit_copies();  // Even of nothing, so that the tile in use is always the last group but one.
  };
  for_each_pack<Block::kQueries, Block::kThreads, kHead>(tiles.q, op.q, work.first_query, work.end, work, copy);
  const int first_tile = WarpAttention<kHead, Block::kTakesWindow>::first_tile(op, work);
  start_keys(0, first_tile);

  const int warp_row = threadIdx.x / kWarpSize / Block::kKeyWarps * kWarpQueries;
  const int warp_key = threadIdx.x / kWarpSize % Block::kKeyWarps * kWarpKeys;
  const int first_query = work.first_query + warp_row;
  const bool has_queries = first_query < work.end;  // If not, the warp only helps to copy.
  const int last_common_key = last_key_of(op, work, first_query);
  Row<T, kHead>* queries = tiles.q + warp_row;
  WarpAttention<kHead, Block::kTakesWindow> attention(op.scale);

  for (int tile = first_tile, stage = 0; tile < work.end_of_keys; tile += Block::kKeys, stage ^= 1) {
    start_keys(stage ^ 1, tile + Block::kKeys);
    const int first_key = tile + warp_key;
    const Visibility<kWarpKeys> visibility(op, work, first_key);
    wait_for_copies<1>();
    __syncthreads();

    if (has_queries && first_key <= last_common_key) {
      auto scores = score<T, kHead, kWarpKeys>(queries, tiles.stages[stage].k + warp_key);
      attention.weigh(scores, visibility, op, work, first_query, first_key);
      add_values<T>(attention.output, scores, tiles.stages[stage].v + warp_key);
    }
    __syncthreads();  // The next round copies over this stage.
  }
  if constexpr (Block::kKeyWarps > 1) combine_warps(tiles.partials, attention.output, attention.softmax);

  // The output leaves by way of the warp's own queries, so that a lane stores 16 bytes at once, not 4.
  if (!has_queries || warp_key > 0) return;
  attention.finish([&](int row, int pack) { return &queries[row][pack * kPack]; });
  __syncwarp();
  const auto store = [](const T* from, T* to, bool inside) {
    if (inside) store_16_bytes(to, load_16_bytes(from));
  };
  for_each_pack<kWarpQueries, kWarpSize, kHead>(queries, op.y, first_query, work.end, work, store);
}

template <int kHead, typename Block>
void launch_with(const Attention& op, const LaunchContext& context) {
  with_16_bit_type(op.y.dtype, [&]<typename T>() {
    using Shared = Tiles<T, kHead, Block>;
    static_assert(sizeof(Shared::partials) <= sizeof(Shared::stages[0]));
    const size_t unused_bytes = op.most_keys() <= Block::kKeys ? sizeof(Shared::stages[1]) : 0;
    const LaunchShape shape{.grid = attention_grid(op, Block::kQueries),
                            .block = dim3(Block::kThreads),
                            .shared_bytes = sizeof(Shared) - unused_bytes};
    launch_dependent(attention_tensor_core<T, kHead, Block>, shape, context, op);
  });
}

// Nearly every model has heads of 64, so only those are worth the code for a choice.
constexpr std::array kForHeadsOf64{launch_with<64, FewQueries>, launch_with<64, Square>, launch_with<64, ManyQueries>};

}  // namespace

Support supports_attention_tensor_core(const Attention& op, const DeviceInfo& device) {
  if (op.head_size() > kLargestHead || op.head_size() % kPack != 0)
    return needs("a head size that is a multiple of 8, up to 128");
  return has_tensor_cores(op.y.dtype, device);
}

int attention_tensor_core_candidates(const Attention& op, const DeviceInfo&) {
  if (op.window > 0) return 1;
  return op.head_size() > 32 && op.head_size() <= 64 && op.most_keys() > FewKeys::kKeys ? kForHeadsOf64.size() : 1;
}

void launch_attention_tensor_core(const Attention& op, const LaunchContext& context) {
  if (op.head_size() > 64) return launch_with<kLargestHead, SquareInWindow>(op, context);
  if (op.window > 0) return launch_with<64, SquareInWindow>(op, context);
  if (op.head_size() <= 32) return launch_with<32, Square>(op, context);
  if (op.most_keys() <= FewKeys::kKeys) return launch_with<64, FewKeys>(op, context);
  const int rounds = attention_grid(op, Square::kQueries).x / context.device.multiprocessors;
  const int guess = rounds == 0 ? 0 : rounds < 4 || op.longest <= Square::kQueries ? 1 : 2;
  kForHeadsOf64[(guess + context.candidate) % kForHeadsOf64.size()](op, context);
}

}  // namespace floorline::cuda
