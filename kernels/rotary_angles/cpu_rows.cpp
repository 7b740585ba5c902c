// It runs once for all of a pass's layers, so the C library's sine is fast enough, and it is right for any angle.

#include <cmath>

#include "kernels/cpu/threads.h"
#include "kernels/rotary_angles/rotary_angles.h"

namespace floorline {
namespace {

void write_cosines_and_sines(const RotaryAngles& op, const LaunchContext& context) {
  const int half = op.frequencies.width;
  cpu::for_each_row(context.device, op.y, [&](int row) {
    float* const y = op.y.row<float>(row);
    for (int i = 0; i < half; ++i) {
      const float angle = static_cast<float>(op.positions.index(row)) * op.frequencies.row<float>(0)[i];
      y[i] = op.scale * std::cos(angle);
      y[half + i] = op.scale * std::sin(angle);
    }
  });
}

}  // namespace

Variants<RotaryAngles> RotaryAngles::cpu_variants() {
  static constexpr Variant<RotaryAngles> kTable[] = {{.name = "rows", .launch = write_cosines_and_sines}};
  return kTable;
}

}  // namespace floorline
