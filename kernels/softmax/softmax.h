#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// y[r, :] = exp(x[r, :]) / sum(exp(x[r, :])), with no overflow for large x.
struct Softmax {
  static constexpr std::string_view kName = "softmax";

  Operand x;         // [rows, width]
  Operand y;         // [rows, width], always fp32
  bool log = false;  // Gives the logarithm, which stays finite where the quotient would underflow.

  auto inputs() { return std::array{&x}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Softmax from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError error_gain() const;
  CheckHints check_hints() const;

  static Variants<Softmax> cpu_variants();
  static Variants<Softmax> cuda_variants();
};

std::vector<double> reference(const Softmax& op);

// For as many rows as the text's first size.
Softmax softmax_of_rows(const ParsedShape& text, int width);

}  // namespace floorline
