// y[t, :] = scale * (cos(position[t] * frequencies), sin(position[t] * frequencies))
// Mapping:  a warp for a token.
// Numerics: whole turns are taken off an angle in float64. The hardware's approximations are right only for small
//           angles, and sinf() needs local memory for large ones.

#include <numbers>

#include "kernels/cuda/mapping.cuh"
#include "kernels/rotary_angles/rotary_angles.h"

namespace floorline {
namespace {

using namespace cuda;

__global__ void rotary_angles_warp_per_row(RotaryAngles op) {
  const int64_t row = row_of_team();
  if (row >= op.y.rows) return;
  const int half = op.frequencies.width;
  for (int i = threadIdx.x; i < half; i += kWarpSize) {
    const float angle = static_cast<float>(op.positions.index(row)) * op.frequencies.row<float>(0)[i];
    const double turns = angle * (std::numbers::inv_pi / 2);
    float sine, cosine;
    sincospif(static_cast<float>(2 * (turns - rint(turns))), &sine, &cosine);
    op.y.row<float>(row)[i] = op.scale * cosine;
    op.y.row<float>(row)[half + i] = op.scale * sine;
  }
}

void launch_rotary_angles(const RotaryAngles& op, const LaunchContext& context) {
  launch(rotary_angles_warp_per_row, team_per_row<kWarpSize>(op.y), context, op);
}

}  // namespace

Variants<RotaryAngles> RotaryAngles::cuda_variants() {
  static constexpr Variant<RotaryAngles> kTable[] = {{.name = "warp_per_row", .launch = launch_rotary_angles}};
  return kTable;
}

}  // namespace floorline
