// Appends k and v to the cache, then y = softmax(scale * q · keysᵀ) · values, for any head size and alignment
// Mapping:  a block has one head of one sequence. First a thread scores a key, into the workspace, and then it adds up
//           a column of the values.
// Numerics: fp32 throughout.

#include "kernels/cached_attention/cuda_variants.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline::cuda {
namespace {

constexpr int kThreadsPerQuery = 128;

template <typename T>
__global__ void cached_attention_stored_scores(CachedAttention op, float* workspace) {
  const CachedAttention::Head head = op.head(blockIdx.x);
  float* scores = workspace + int64_t{blockIdx.x} * op.shape.context;

  for (int c = threadIdx.x; op.k && c < op.head_size(); c += kThreadsPerQuery) {
    op.cache.row<T>(head.first_key + head.position)[c] = op.k.row<T>(head.sequence)[head.column + c];
    op.cache.row<T>(head.first_value + head.position)[c] = op.v.row<T>(head.sequence)[head.column + c];
  }
  __syncthreads();

  RunningSoftmax softmax;
  for (int key = threadIdx.x; key <= head.position; key += kThreadsPerQuery) {
    float sum = 0;
    for (int c = 0; c < op.head_size(); ++c)
      sum += load_element<T>(op.q, head.sequence, head.column + c) *
             load_element<T>(op.cache, head.first_key + op.rows_to(head.sequence, key), c);
    scores[key] = sum * op.scale;
    softmax.raise_to(scores[key]);
    softmax.add(scores[key]);
  }
  softmax.combine_over<kThreadsPerQuery>();
  __syncthreads();

  for (int c = threadIdx.x; c < op.head_size(); c += kThreadsPerQuery) {
    float sum = 0;
    for (int key = 0; key <= head.position; ++key)
      sum +=
          softmax.weight(scores[key]) * load_element<T>(op.cache, head.first_value + op.rows_to(head.sequence, key), c);
    store_element<T>(op.y, head.sequence, head.column + c, sum / softmax.total);
  }
}

}  // namespace

size_t cached_attention_stored_scores_workspace_bytes(const CachedAttention& op, const DeviceInfo&) {
  return sizeof(float) * op.all_heads() * op.shape.context;
}

void launch_cached_attention_stored_scores(const CachedAttention& op, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.all_heads()), .block = dim3(kThreadsPerQuery)};
  with_type(op.y.dtype, [&]<typename T>() {
    launch(cached_attention_stored_scores<T>, shape, context, op, reinterpret_cast<float*>(context.workspace));
  });
}

}  // namespace floorline::cuda
