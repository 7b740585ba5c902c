// Appends k and v to the cache, then y = softmax(scale * q · keysᵀ) · values, for any head size and alignment
// Mapping:  a block has one query head of one sequence. First a thread scores a key, into the workspace, and then it
//           adds up a column of the values. Only a group's first block appends, so none reads the new token back.
// Numerics: fp32 throughout.

#include "kernels/cached_attention/cuda_variants.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline::cuda {
namespace {

constexpr int kThreadsPerQuery = 128;

// Element c of the head that starts at column `first`, after the rotation if there is one.
template <typename T>
__device__ float turned_element(const Rotary& turn, int token, int first, int c) {
  if (!turn.cos_sin) return load_element<T>(turn.x, token, first + c);
  const int size = turn.head_size(), half = size / 2, i = c % half;
  float a = load_element<T>(turn.x, token, first + i), b = load_element<T>(turn.x, token, first + half + i);
  if (turn.gamma) {
    float squares = 0;
#pragma unroll 1
    for (int column = first; column < first + size; ++column) {
      const float x = load_element<T>(turn.x, token, column);
      squares += x * x;
    }
    const float scale = rsqrtf(squares / size + turn.epsilon);
    a *= scale * load_element<T>(turn.gamma, 0, i);
    b *= scale * load_element<T>(turn.gamma, 0, half + i);
  }
  const float cosine = turn.cos_sin.row<float>(token)[i], sine = turn.cos_sin.row<float>(token)[half + i];
  return c < half ? a * cosine - b * sine : b * cosine + a * sine;
}

template <typename T>
__global__ void cached_attention_stored_scores(CachedAttention op, float* workspace) {
  const CachedAttention::Head head = op.head(blockIdx.x / op.group());
  const int size = op.head_size(), member = blockIdx.x % op.group();
  const int query_column = op.group() * head.column + member * size;
  const int first_key = op.window_start(head.position);
  float* scores = workspace + int64_t{blockIdx.x} * op.most_keys();  // From first_key on.

  float* query = dynamic_shared<float>();
  T* new_key = reinterpret_cast<T*>(query + size);
  for (int c = threadIdx.x; c < size; c += kThreadsPerQuery) {
    query[c] = turned_element<T>(op.turn_of_q(), head.sequence, query_column, c);
    if (op.k) new_key[c] = static_cast<T>(turned_element<T>(op.turn_of_k(), head.sequence, head.column, c));
    if (!op.k || member > 0) continue;
    op.cache.row<T>(head.first_key + head.position)[c] = new_key[c];
    op.cache.row<T>(head.first_value + head.position)[c] = op.v.row<T>(head.sequence)[head.column + c];
  }
  __syncthreads();

  const auto is_new = [&](int key) { return op.k && key == head.position; };
  RunningSoftmax softmax;
  for (int key = first_key + threadIdx.x; key <= head.position; key += kThreadsPerQuery) {
    const T* row = is_new(key) ? new_key : op.cache.row<T>(head.first_key + op.rows_to(head.sequence, key));
    float sum = 0;
    for (int c = 0; c < size; ++c) sum += query[c] * static_cast<float>(row[c]);
    const float score = scores[key - first_key] = sum * op.scale;
    softmax.raise_to(score);
    softmax.add(score);
  }
  softmax.combine_over<kThreadsPerQuery>();
  __syncthreads();

  for (int c = threadIdx.x; c < size; c += kThreadsPerQuery) {
    float sum = 0;
    for (int key = first_key; key <= head.position; ++key) {
      const T* row = is_new(key) ? op.v.row<T>(head.sequence) + head.column
                                 : op.cache.row<T>(head.first_value + op.rows_to(head.sequence, key));
      sum += softmax.weight(scores[key - first_key]) * static_cast<float>(row[c]);
    }
    store_element<T>(op.y, head.sequence, query_column + c, sum / softmax.total);
  }
}

}  // namespace

size_t cached_attention_stored_scores_workspace_bytes(const CachedAttention& op, const DeviceInfo&) {
  return sizeof(float) * op.all_heads() * op.group() * op.most_keys();
}

void launch_cached_attention_stored_scores(const CachedAttention& op, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() {
    const LaunchShape shape{.grid = dim3(op.all_heads() * op.group()),
                            .block = dim3(kThreadsPerQuery),
                            .shared_bytes = (sizeof(float) + sizeof(T)) * op.head_size()};
    launch(cached_attention_stored_scores<T>, shape, context, op, reinterpret_cast<float*>(context.workspace));
  });
}

}  // namespace floorline::cuda
