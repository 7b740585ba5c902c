#include <algorithm>
#include <cmath>

#include "kernels/normalize/normalize.h"

namespace floorline {

std::vector<double> reference(const Normalize& op) {
  std::vector<double> y = values_of(op.x);
  for (size_t first = 0; first < y.size(); first += op.x.width) {
    const std::span row(&y[first], op.x.width);
    double squares = 0;
    for (const double value : row) squares += value * value;
    for (double& value : row) value /= std::max<double>(std::sqrt(squares), Normalize::kLeastNorm);
  }
  return y;
}

}  // namespace floorline
