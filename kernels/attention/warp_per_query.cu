// y = softmax(scale * q · kᵀ) · v, for any head size and alignment
// Mapping:  a block is one warp, with one query. It takes 32 keys at a time: first each lane scores a key, then each
//           lane adds up columns of their values. The softmax runs along, so only those 32 scores ever exist.
// Numerics: fp32 throughout.

#include "kernels/attention/block_work.cuh"
#include "kernels/attention/cuda_variants.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline::cuda {
namespace {

template <typename T>
__device__ float score_of(const Attention& op, const BlockWork& work, int kv_column, int key) {
  if (!is_visible(op, work, key)) return kHidden;
  float sum = 0;
  for (int c = 0; c < work.head_size; ++c)
    sum += load_element<T>(op.q, work.first_query, work.column + c) * load_element<T>(op.k, key, kv_column + c);
  return sum * op.scale;
}

template <typename T>
__global__ void attention_warp_per_query(Attention op) {
  const BlockWork work = work_of_block(op, 1);
  if (work.first_query >= work.end) return;

  FL_SHARED(float[kWarpSize], weights);
  float* output = dynamic_shared<float>();  // [head_size], of which a lane touches only its own columns.
  const int lane = threadIdx.x, kv_column = op.kv_column(work.head);
  for (int c = lane; c < work.head_size; c += kWarpSize) output[c] = 0;

  RunningSoftmax softmax;
  for (int first_key = first_key_of(op, work, work.first_query); first_key < work.end_of_keys; first_key += kWarpSize) {
    const float score = score_of<T>(op, work, kv_column, first_key + lane);
    const float rescale = softmax.raise_to(max_over<kWarpSize>(score));
    weights[lane] = softmax.add(score) * noise_factor(op, work, work.first_query, first_key + lane);
    __syncwarp();

    const int keys = min(kWarpSize, work.end_of_keys - first_key);
    for (int c = lane; c < work.head_size; c += kWarpSize) {
      float sum = output[c] * rescale;
      for (int k = 0; k < keys; ++k) sum += weights[k] * load_element<T>(op.v, first_key + k, kv_column + c);
      output[c] = sum;
    }
    __syncwarp();
  }

  const float scale = inverse_or_zero(sum_over<kWarpSize>(softmax.total));
  for (int c = lane; c < work.head_size; c += kWarpSize)
    store_element<T>(op.y, work.first_query, work.column + c, output[c] * scale);
}

}  // namespace

void launch_attention_warp_per_query(const Attention& op, const LaunchContext& context) {
  const LaunchShape shape{
      .grid = attention_grid(op, 1), .block = dim3(kWarpSize), .shared_bytes = op.head_size() * sizeof(float)};
  with_type(op.y.dtype, [&]<typename T>() { launch(attention_warp_per_query<T>, shape, context, op); });
}

}  // namespace floorline::cuda
