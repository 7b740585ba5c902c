#pragma once

#include "kernels/linear/linear.h"

namespace floorline {

// y = function(x · gateᵀ + its bias) * (x · upᵀ + its bias), as in SwiGLU. Types and rounding are as for Linear.
// One weight holds both matrices, padded: kBand rows of gate, the same rows of up, and so on. So one GEMM does the
// work, and each of its tiles has both factors of its results.
struct GatedLinear {
  static constexpr std::string_view kName = "gated_linear";
  static constexpr int kBand = kRowMultiple;

  Operand x;       // [rows, depth]
  Operand weight;  // [2 * y.padded_width(), depth]
  Operand bias;    // [1, 2 * y.padded_width()], in the same order; optional
  Operand y;       // [rows, width]
  Function function = Function::kSilu;
  bool allow_tf32 = false;

  // The weight's row for a column of y. That of up is kBand further on.
  static constexpr int gate_row(int column) { return column + column / kBand * kBand; }

  // The GEMM alone, with both factors as its result.
  constexpr Linear factors(void* result = nullptr) const {
    Linear gemm{.x = x, .weight = weight, .bias = bias, .y = matrix(y.dtype, y.rows, weight.rows)};
    gemm.y.data = result;
    gemm.allow_tf32 = allow_tf32;
    return gemm;
  }

  auto inputs() { return std::array{&x, &weight, &bias}; }
  auto outputs() { return std::array{&y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static GatedLinear from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError error_gain() const;
  CheckHints check_hints() const;

  static Variants<GatedLinear> cpu_variants();
  static Variants<GatedLinear> cuda_variants();
};

std::vector<double> reference(const GatedLinear& op);

}  // namespace floorline
