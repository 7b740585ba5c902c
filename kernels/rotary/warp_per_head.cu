// Turns each head of x by its token's angles, perhaps after an RMSNorm
// Mapping: a warp for a head of a token. A lane takes an element from each half.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/rotary/cuda_variants.h"

namespace floorline::cuda {
namespace {

template <typename T>
__global__ void rotary_warp_per_head(Rotary op) {
  const int64_t token = row_of_team() / op.heads();
  if (token >= op.y.rows) return;
  const int size = op.head_size(), half = size / 2, first = row_of_team() % op.heads() * size;

  float squares = 0;
  for (int i = threadIdx.x; op.gamma && i < size; i += kWarpSize) {
    const float x = load_element<T>(op.x, token, first + i);
    squares += x * x;
  }
  const float scale = rsqrtf(sum_over<kWarpSize>(squares) / size + op.epsilon);
  const auto input_at = [&](int i) {
    const float x = load_element<T>(op.x, token, first + i);
    return op.gamma ? x * scale * load_element<T>(op.gamma, 0, i) : x;
  };
  for (int i = threadIdx.x; i < half; i += kWarpSize) {
    const float a = input_at(i), b = input_at(half + i);
    const float cosine = op.cos_sin.row<float>(token)[i], sine = op.cos_sin.row<float>(token)[half + i];
    store_element<T>(op.y, token, first + i, a * cosine - b * sine);
    store_element<T>(op.y, token, first + half + i, b * cosine + a * sine);
  }
}

}  // namespace

void launch_rotary_warp_per_head(const Rotary& op, const LaunchContext& context) {
  const LaunchShape shape = team_per_row<kWarpSize>({.rows = op.y.rows * op.heads()});
  with_type(op.y.dtype, [&]<typename T>() { launch(rotary_warp_per_head<T>, shape, context, op); });
}

}  // namespace floorline::cuda
