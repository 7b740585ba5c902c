#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/conv/conv.h"
#include "kernels/image.h"

namespace floorline {

// dweight[filter, :] = the sum over all output pixels of dy[pixel, filter] * the pixel's window of x, in fp32.
// A convolution's other gradient, that of x, is a Conv of dy with the filters turned round.
struct ConvWeightGradient {
  static constexpr std::string_view kName = "conv_weight_gradient";

  Operand dy;       // [images, output().size()]
  Operand x;        // [images, input.size()]
  Operand dweight;  // [filters, side * side * input.channels], always fp32
  Image input;
  int side = 1;
  int padding = 0;

  constexpr Image output() const {
    return {dweight.rows, input.height + 2 * padding - side + 1, input.width + 2 * padding - side + 1};
  }
  constexpr int pixels() const { return output().height * output().width; }
  constexpr int64_t terms() const { return int64_t{x.rows} * pixels(); }

  auto inputs() { return std::array{&dy, &x}; }
  auto outputs() { return std::array{&dweight}; }

  static ConvWeightGradient of(const Conv& forward, const Operand& dy, const Operand& dweight);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static ConvWeightGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<ConvWeightGradient> cpu_variants();
  static Variants<ConvWeightGradient> cuda_variants();
};

std::vector<Sums> reference(const ConvWeightGradient& op);

}  // namespace floorline
