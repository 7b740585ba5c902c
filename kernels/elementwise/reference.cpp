#include <algorithm>
#include <functional>

#include "kernels/elementwise/elementwise.h"

namespace floorline {
namespace {

std::vector<double> reference_pairs(const Operand& a, const Operand& b, const auto& operation) {
  std::vector<double> y = values_of(a);
  std::ranges::transform(y, values_of(b), y.begin(), operation);
  return y;
}

}  // namespace

std::vector<double> reference(const Add& op) { return reference_pairs(op.a, op.b, std::plus()); }
std::vector<double> reference(const Multiply& op) { return reference_pairs(op.a, op.b, std::multiplies()); }

}  // namespace floorline
