// y[t, :] = scale * (cos(position[t] * frequencies), sin(position[t] * frequencies))
// Mapping:  a warp for a token, or a thread for each of its angles.
// Numerics: whole turns are taken off an angle in float64. The hardware's approximations are right only for small
//           angles, and sinf() needs local memory for large ones.

#include <numbers>

#include "kernels/cuda/mapping.cuh"
#include "kernels/rotary_angles/rotary_angles.h"

namespace floorline {
namespace {

using namespace cuda;

__device__ __forceinline__ void store_cos_sin(const RotaryAngles& op, int64_t row, int i, float frequency) {
  const float angle = static_cast<float>(op.positions.index(row)) * frequency;
  const double turns = angle * (std::numbers::inv_pi / 2);
  float sine, cosine;
  sincospif(static_cast<float>(2 * (turns - rint(turns))), &sine, &cosine);
  op.y.row<float>(row)[i] = op.scale * cosine;
  op.y.row<float>(row)[op.frequencies.width + i] = op.scale * sine;
}

__global__ void rotary_angles_thread_per_angle(RotaryAngles op, Overlap overlap) {
  const int i = blockIdx.y * kWarpSize + threadIdx.x;
  const float frequency = load_element<float>(op.frequencies, 0, i);
  wait_for_earlier_kernel(overlap);
  if (row_of_team() < op.y.rows && i < op.frequencies.width) store_cos_sin(op, row_of_team(), i, frequency);
}

__global__ void rotary_angles_warp_per_row(RotaryAngles op) {
  const int64_t row = row_of_team();
  if (row >= op.y.rows) return;
  for (int i = threadIdx.x; i < op.frequencies.width; i += kWarpSize)
    store_cos_sin(op, row, i, op.frequencies.row<float>(0)[i]);
}

void launch_rotary_angles_thread_per_angle(const RotaryAngles& op, const LaunchContext& context) {
  LaunchShape shape = team_per_row<kWarpSize>(op.y);
  shape.grid.y = ceil_div(op.frequencies.width, kWarpSize);
  shape.precedes_gemm = true;
  launch_dependent(rotary_angles_thread_per_angle, shape, context, op);
}

void launch_rotary_angles_warp_per_row(const RotaryAngles& op, const LaunchContext& context) {
  launch(rotary_angles_warp_per_row, team_per_row<kWarpSize>(op.y), context, op);
}

}  // namespace

Variants<RotaryAngles> RotaryAngles::cuda_variants() {
  static constexpr Variant<RotaryAngles> kTable[] = {
      {.name = "thread_per_angle", .launch = launch_rotary_angles_thread_per_angle},
      {.name = "warp_per_row", .launch = launch_rotary_angles_warp_per_row},
  };
  return kTable;
}

}  // namespace floorline
