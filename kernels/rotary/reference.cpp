#include "kernels/rms_norm/rms_norm.h"
#include "kernels/rotary/rotary.h"

namespace floorline {

std::vector<double> reference(const Rotary& op) {
  std::vector<double> y = op.gamma ? reference(RmsNorm{op.x, op.gamma, op.y, op.epsilon}) : values_of(op.x);
  const int half = op.head_size() / 2;
  for (size_t first = 0; first < y.size(); first += op.head_size()) {
    const size_t token = first / op.x.width;
    for (int i = 0; i < half; ++i) {
      const double cosine = value_at(op.cos_sin, token, i), sine = value_at(op.cos_sin, token, half + i);
      const double a = y[first + i], b = y[first + half + i];
      y[first + i] = a * cosine - b * sine;
      y[first + half + i] = b * cosine + a * sine;
    }
  }
  return y;
}

}  // namespace floorline
