#include "kernels/multiply/multiply.h"

namespace floorline {

std::vector<double> reference(const Multiply& op) {
  std::vector<double> y = values_of(op.a);
  const std::vector<double> b = values_of(op.b);
  for (size_t i = 0; i < y.size(); ++i) y[i] *= b[i];
  return y;
}

}  // namespace floorline
