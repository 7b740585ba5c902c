#pragma once

#include "kernels/activation/activation.h"
#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"

namespace floorline {

// dx = dy * function'(x), all [rows, width]. ReLU's slope at 0 is 0, as in PyTorch.
struct ActivationGradient {
  static constexpr std::string_view kName = "activation_gradient";

  Operand dy;
  Operand x;
  Operand dx;
  Function function = Function::kIdentity;

  auto inputs() { return std::array{&dy, &x}; }
  auto outputs() { return std::array{&dx}; }

  // The forward op has no bias.
  static ActivationGradient of(const Activation& forward, const Operand& dy, const Operand& dx);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static ActivationGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<ActivationGradient> cpu_variants();
  static Variants<ActivationGradient> cuda_variants();
};

std::vector<Sums> reference(const ActivationGradient& op);

}  // namespace floorline
