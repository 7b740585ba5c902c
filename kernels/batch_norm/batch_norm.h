#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/image.h"

namespace floorline {

// For each channel, y = (x - mean) / sqrt(variance + epsilon) * gamma + beta, with the running statistics.
struct BatchNorm {
  static constexpr std::string_view kName = "batch_norm";

  Operand x;      // [images, image.size()]
  Operand gamma;  // [1, image.channels], as are the next three
  Operand beta;
  Operand mean;
  Operand variance;
  Operand y;  // [images, image.size()]
  Image image;
  float epsilon = 0;

  auto inputs() { return std::array{&x, &gamma, &beta, &mean, &variance}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static BatchNorm from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<BatchNorm> cpu_variants();
  static Variants<BatchNorm> cuda_variants();
};

std::vector<double> reference(const BatchNorm& op);

}  // namespace floorline
