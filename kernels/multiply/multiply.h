#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// y = a * b, element by element, all [rows, width].
struct Multiply {
  static constexpr std::string_view kName = "multiply";

  Operand a;
  Operand b;
  Operand y;

  auto inputs() { return std::array{&a, &b}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Multiply from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Multiply> cpu_variants();
  static Variants<Multiply> cuda_variants();
};

std::vector<double> reference(const Multiply& op);

}  // namespace floorline
