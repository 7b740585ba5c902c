#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/image.h"

namespace floorline {

// The largest value in each square window, or NaN if it holds one. Windows do not overlap, and rows and columns that
// are left over are dropped.
struct MaxPool {
  static constexpr std::string_view kName = "max_pool";

  Operand x;  // [images, input.size()]
  Operand y;  // [images, output().size()]
  Image input;
  int side = 2;

  constexpr Image output() const { return {input.channels, input.height / side, input.width / side}; }

  auto inputs() { return std::array{&x}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static MaxPool from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError error_gain() const;

  static Variants<MaxPool> cpu_variants();
  static Variants<MaxPool> cuda_variants();
};

std::vector<double> reference(const MaxPool& op);

// For as many images as the text's first size.
MaxPool max_pool_of_images(const ParsedShape& text, const Image& input);

}  // namespace floorline
