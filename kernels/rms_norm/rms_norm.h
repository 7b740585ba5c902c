#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// y = x / sqrt(mean(x²) + epsilon) * gamma, in fp32, over each row or else over each of its heads.
struct RmsNorm {
  static constexpr std::string_view kName = "rms_norm";

  Operand x;      // [rows, heads * size]
  Operand gamma;  // [1, size]
  Operand y;      // [rows, heads * size]
  float epsilon = 0;

  constexpr int heads() const { return x.width / gamma.width; }

  auto inputs() { return std::array{&x, &gamma}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static RmsNorm from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError error_gain() const;

  static Variants<RmsNorm> cpu_variants();
  static Variants<RmsNorm> cuda_variants();
};

std::vector<double> reference(const RmsNorm& op);

}  // namespace floorline
