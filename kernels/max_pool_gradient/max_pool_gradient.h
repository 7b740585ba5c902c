#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/image.h"
#include "kernels/max_pool/max_pool.h"

namespace floorline {

// A window's dy goes to its largest x, and of equals to the first, as in PyTorch. The rest of dx is 0.
struct MaxPoolGradient {
  static constexpr std::string_view kName = "max_pool_gradient";

  Operand dy;  // [images, output().size()]
  Operand x;   // [images, input.size()], as is dx
  Operand dx;
  Image input;
  int side = 2;

  constexpr Image output() const { return {input.channels, input.height / side, input.width / side}; }

  auto inputs() { return std::array{&dy, &x}; }
  auto outputs() { return std::array{&dx}; }

  static MaxPoolGradient of(const MaxPool& forward, const Operand& dy, const Operand& dx);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static MaxPoolGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<MaxPoolGradient> cpu_variants();
  static Variants<MaxPoolGradient> cuda_variants();
};

std::vector<Sums> reference(const MaxPoolGradient& op);

}  // namespace floorline
