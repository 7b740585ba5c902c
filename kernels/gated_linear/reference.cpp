#include "kernels/gated_linear/gated_linear.h"

namespace floorline {

std::vector<double> reference(const GatedLinear& op) {
  const std::vector<double> factors = reference(op.factors());
  std::vector<double> y;
  for (int64_t row = 0; row < op.y.rows; ++row) {
    for (int column = 0; column < op.y.width; ++column) {
      const double* const gate = &factors[row * op.weight.rows + GatedLinear::gate_row(column)];
      y.push_back(reference(op.function, *gate) * gate[GatedLinear::kBand]);
    }
  }
  return y;
}

}  // namespace floorline
