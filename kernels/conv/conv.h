#pragma once

#include "kernels/activation/function.h"
#include "kernels/contract/declarations.h"
#include "kernels/image.h"

namespace floorline {

// y = function(x cross-correlated with the filters + bias), at a stride of 1, accumulated in fp32.
// On the CPU the weight may be 16-bit while the rest is fp32. If it is bf16, x may be rounded to that.
struct Conv {
  static constexpr std::string_view kName = "conv";

  Operand x;       // [images, input.size()]
  Operand weight;  // [filters, side * side * input.channels]: each filter is laid out as an image is.
  Operand bias;    // [1, filters]
  Operand y;       // [images, output().size()]
  Image input;
  int filters = 0;
  int side = 1;     // Of the square window.
  int padding = 0;  // Zeros on each side of the input.
  Function function = Function::kIdentity;
  bool allow_tf32 = false;

  constexpr Image output() const {
    return {filters, input.height + 2 * padding - side + 1, input.width + 2 * padding - side + 1};
  }

  auto inputs() { return std::array{&x, &weight, &bias}; }
  auto outputs() { return std::array{&y}; }

  // The transposed convolution, which gives x's gradient, without its operands. It needs less padding than `side`.
  Conv transposed() const;

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Conv from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError error_gain() const;
  CheckHints check_hints() const;

  static Variants<Conv> cpu_variants();
  static Variants<Conv> cuda_variants();
};

std::vector<double> reference(const Conv& op);

// For as many images as the text's first size.
Conv conv_of_images(const ParsedShape& text, const Image& input, int filters, int side, Function function);

}  // namespace floorline
