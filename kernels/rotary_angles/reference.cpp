#include <cmath>

#include "kernels/rotary_angles/rotary_angles.h"

namespace floorline {

std::vector<double> reference(const RotaryAngles& op) {
  const int half = op.frequencies.width;
  std::vector<double> y;
  for (int row = 0; row < op.y.rows; ++row) {
    for (int column = 0; column < op.y.width; ++column) {
      const double angle = static_cast<float>(op.positions.index(row)) * value_at(op.frequencies, 0, column % half);
      y.push_back(op.scale * (column < half ? std::cos(angle) : std::sin(angle)));
    }
  }
  return y;
}

}  // namespace floorline
