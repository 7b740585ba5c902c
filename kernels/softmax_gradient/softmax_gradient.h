#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/softmax/softmax.h"

namespace floorline {

// dx = y * (dy - the row's sum of y * dy), or for a log-softmax dy - exp(y) * the row's sum of dy.
struct SoftmaxGradient {
  static constexpr std::string_view kName = "softmax_gradient";

  Operand dy;  // [rows, width], always fp32, as is y
  Operand y;
  Operand dx;
  bool log = false;

  auto inputs() { return std::array{&dy, &y}; }
  auto outputs() { return std::array{&dx}; }

  static SoftmaxGradient of(const Softmax& forward, const Operand& dy, const Operand& dx);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static SoftmaxGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<SoftmaxGradient> cpu_variants();
  static Variants<SoftmaxGradient> cuda_variants();
};

std::vector<Sums> reference(const SoftmaxGradient& op);

}  // namespace floorline
