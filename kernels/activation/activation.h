#pragma once

#include "kernels/activation/function.h"
#include "kernels/contract/declarations.h"

namespace floorline {

// y = function(x + bias). y may be x.
struct Activation {
  static constexpr std::string_view kName = "activation";

  Operand x;     // [rows, width]
  Operand bias;  // [1, width], optional
  Operand y;     // [rows, width]
  Function function = Function::kIdentity;

  auto inputs() { return std::array{&x, &bias}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Activation from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Activation> cpu_variants();
  static Variants<Activation> cuda_variants();
};

std::vector<double> reference(const Activation& op);

}  // namespace floorline
