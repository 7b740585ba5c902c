#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// Rotary position embedding (RoPE), in fp32. Element i of a head's first half, a, and of its second, b, become
// a cos[i] - b sin[i] and b cos[i] + a sin[i]. With gamma, each head first goes through that RmsNorm.
struct Rotary {
  static constexpr std::string_view kName = "rotary";

  Operand x;        // [tokens, heads * head_size]; as Attention's q, it may be columns of a wider matrix.
  Operand cos_sin;  // [tokens, head_size], always fp32: RotaryAngles' result
  Operand gamma;    // [1, head_size], optional
  Operand y;        // [tokens, heads * head_size]
  float epsilon = 0;

  constexpr int head_size() const { return cos_sin.width; }
  constexpr int heads() const { return x.width / head_size(); }

  auto inputs() { return std::array{&x, &cos_sin, &gamma}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Rotary from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Rotary> cpu_variants();
  static Variants<Rotary> cuda_variants();
};

std::vector<double> reference(const Rotary& op);

}  // namespace floorline
