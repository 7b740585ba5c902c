#pragma once

#include "kernels/activation/function.h"
#include "kernels/contract/declarations.h"

namespace floorline {

// y = function(x · weightᵀ + bias + residual), accumulated in fp32.
// On the CPU the weight may be 16-bit while the rest is fp32. If it is bf16, x may be rounded to that,
// and x and y may be stored so for a variant that says it can take them.
struct Linear {
  static constexpr std::string_view kName = "linear";

  Operand x;         // [rows, depth]
  Operand weight;    // [width, depth]
  Operand bias;      // [1, width], optional
  Operand residual;  // [rows, width], optional
  Operand y;         // [rows, width]
  Function function = Function::kIdentity;
  bool allow_tf32 = false;  // An fp32 product may round its factors to 10 bits of mantissa.

  auto inputs() { return std::array{&x, &weight, &bias, &residual}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Linear from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError error_gain() const;
  CheckHints check_hints() const;

  static Variants<Linear> cpu_variants();
  static Variants<Linear> cuda_variants();
};

std::vector<double> reference(const Linear& op);

}  // namespace floorline
