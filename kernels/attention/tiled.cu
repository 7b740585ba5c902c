// y = softmax(scale * q · kᵀ) · v, without tensor cores
// Mapping:  a block takes 32 queries, and passes over the keys 64 at a time. Both products go through shared memory.
//           A thread has four queries: their scores for 4 keys of the 64, and 4 columns in every 64 of their output.
// Layout:   any alignment. A head is filled out with zeros to kHead columns.
// Numerics: fp32 throughout.

#include "kernels/attention/block_work.cuh"
#include "kernels/attention/cuda_variants.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/float_tile.cuh"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline::cuda {
namespace {

constexpr int kQueries = kProductRows;
constexpr int kKeys = kProductColumns;
constexpr int kLargestHead = 128;

template <int kHead>
struct Tiles {
  FloatTile<kQueries, kHead> q;
  FloatTile<kKeys, kHead> k_then_v;  // Taking turns keeps the largest head within the 64 KiB of the oldest GPUs.
  FloatTile<kQueries, kKeys> weights;
};

template <typename T, int kHead>
__global__ void attention_tiled(Attention op) {
  const BlockWork work = work_of_block(op, kQueries);
  if (work.first_query >= work.end) return;

  Tiles<kHead>& tiles = *dynamic_shared<Tiles<kHead>>();
  const auto load = [&](auto& tile, const Operand& matrix, int first_token, int end, int column) {
    tile.template load<T>(matrix, first_token, column, end - first_token, work.head_size);
  };
  load(tiles.q, op.q, work.first_query, work.end, work.column);
  const int kv_column = in_keys(op, work).column;

  constexpr int kPatches = kHead / kProductColumns;
  Patch output[kPatches] = {};
  RunningSoftmax softmax[kPatchSize];
  for (int first_key = first_key_of(op, work, work.first_query); first_key < work.end_of_keys; first_key += kKeys) {
    bool visible[kPatchSize];
    for (int j = 0; j < kPatchSize; ++j) visible[j] = is_visible(op, work, first_key + patch_column(j));
    load(tiles.k_then_v, op.k, first_key, work.end_of_keys, kv_column);
    __syncthreads();
    Patch scores = {};
    add_product(scores, tiles.q, tiles.k_then_v, work.head_size);
    __syncthreads();

    load(tiles.k_then_v, op.v, first_key, work.end_of_keys, kv_column);
#pragma unroll
    for (int i = 0; i < kPatchSize; ++i) {
      const int query = work.first_query + patch_row(i), last_column = last_key_of(op, work, query) - first_key;
      const int first_column = first_key_of(op, work, query) - first_key;
      float largest = kHidden;
      for (int j = 0; j < kPatchSize; ++j) {
        const bool is_in_reach = patch_column(j) >= first_column && patch_column(j) <= last_column;
        scores[i][j] = visible[j] && is_in_reach ? scores[i][j] * op.scale : kHidden;
        largest = fmaxf(largest, scores[i][j]);
      }
      const float rescale = softmax[i].raise_to(max_over<kThreadsAcross>(largest));
      for (int j = 0; j < kPatchSize; ++j) {
        tiles.weights.at[patch_row(i)][patch_column(j)] =
            softmax[i].add(scores[i][j]) * noise_factor(op, work, query, first_key + patch_column(j));
        for (Patch& patch : output) patch[i][j] *= rescale;
      }
    }
    __syncthreads();
    add_weighted_rows(output, tiles.weights, tiles.k_then_v, min(kKeys, work.end_of_keys - first_key));
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kPatchSize; ++i) {
    const float scale = inverse_or_zero(sum_over<kThreadsAcross>(softmax[i].total));
    const int query = work.first_query + patch_row(i);
    for (int p = 0; p < kPatches; ++p)
      for (int j = 0; j < kPatchSize; ++j)
        if (const int c = output_column(p) + j; query < work.end && c < work.head_size)
          store_element<T>(op.y, query, work.column + c, output[p][i][j] * scale);
  }
}

}  // namespace

Support supports_attention_tiled(const Attention& op, const DeviceInfo&) {
  return op.head_size() <= kLargestHead ? supported() : needs("a head size of at most 128");
}

void launch_attention_tiled(const Attention& op, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() {
    with_bound<64, kLargestHead>(op.head_size(), [&]<int kHead>() {
      const LaunchShape shape{.grid = attention_grid(op, kQueries),
                              .block = dim3(kThreadsAcross, kThreadsDown),
                              .shared_bytes = sizeof(Tiles<kHead>)};
      launch(attention_tiled<T, kHead>, shape, context, op);
    });
  });
}

}  // namespace floorline::cuda
