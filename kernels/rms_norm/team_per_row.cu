// y = x / sqrt(mean(x²) + epsilon) * gamma
// Mapping: a warp for a row, or for a head. One pass sums the squares in fp32, and a second, from cache, writes.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/rms_norm/rms_norm.h"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
__global__ void rms_norm_warp_per_head(RmsNorm op) {
  const int64_t row = row_of_team() / op.heads();
  if (row >= op.y.rows) return;
  const int size = op.gamma.width, first = row_of_team() % op.heads() * size;

  float squares = 0;
  for (int i = threadIdx.x; i < size; i += kWarpSize) {
    const float x = load_element<T>(op.x, row, first + i);
    squares += x * x;
  }
  const float scale = rsqrtf(sum_over<kWarpSize>(squares) / size + op.epsilon);
  for (int i = threadIdx.x; i < size; i += kWarpSize)
    store_element<T>(op.y, row, first + i,
                     load_element<T>(op.x, row, first + i) * scale * load_element<T>(op.gamma, 0, i));
}

void launch_rms_norm_warp_per_head(const RmsNorm& op, const LaunchContext& context) {
  const LaunchShape shape = team_per_row<kWarpSize>({.rows = op.y.rows * op.heads()});
  with_type(op.y.dtype, [&]<typename T>() { launch(rms_norm_warp_per_head<T>, shape, context, op); });
}

}  // namespace

Variants<RmsNorm> RmsNorm::cuda_variants() {
  static constexpr Variant<RmsNorm> kTable[] = {{.name = "warp_per_head", .launch = launch_rms_norm_warp_per_head}};
  return kTable;
}

}  // namespace floorline
