#include <cmath>
#include <numeric>
#include <span>

#include "kernels/rms_norm/rms_norm.h"

namespace floorline {

std::vector<double> reference(const RmsNorm& op) {
  std::vector<double> y = values_of(op.x);
  const int size = op.gamma.width;
  for (size_t first = 0; first < y.size(); first += size) {
    const std::span head(&y[first], size);
    const double root = std::sqrt(std::inner_product(head.begin(), head.end(), head.begin(), 0.0) / size + op.epsilon);
    for (int i = 0; i < size; ++i) head[i] = head[i] / root * value_at(op.gamma, 0, i);
  }
  return y;
}

}  // namespace floorline
