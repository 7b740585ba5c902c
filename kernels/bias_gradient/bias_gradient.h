#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"

namespace floorline {

// dbias = the sum of dy's rows, or for images of all their pixels.
struct BiasGradient {
  static constexpr std::string_view kName = "bias_gradient";

  Operand dy;     // [rows, pixels * width]
  Operand dbias;  // [1, width], always fp32

  constexpr int pixels() const { return dy.width / dbias.width; }
  constexpr int64_t terms() const { return int64_t{dy.rows} * pixels(); }

  auto inputs() { return std::array{&dy}; }
  auto outputs() { return std::array{&dbias}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static BiasGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<BiasGradient> cpu_variants();
  static Variants<BiasGradient> cuda_variants();
};

std::vector<Sums> reference(const BiasGradient& op);

}  // namespace floorline
