#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// The cosines and then the sines of position * frequency, each times `scale`, by which every layer's Rotary turns.
// The angle is rounded to fp32, as in transformers: far into a long text that changes it by more than any other error.
struct RotaryAngles {
  static constexpr std::string_view kName = "rotary_angles";

  Operand positions;    // [tokens, 1]
  Operand frequencies;  // [1, head_size / 2], always fp32
  Operand y;            // [tokens, head_size], always fp32
  float scale = 1;

  auto inputs() { return std::array{&positions, &frequencies}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static RotaryAngles from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<RotaryAngles> cpu_variants();
  static Variants<RotaryAngles> cuda_variants();
};

std::vector<double> reference(const RotaryAngles& op);

}  // namespace floorline
