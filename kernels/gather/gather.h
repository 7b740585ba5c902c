#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// y[r, :] = x[indices[r], :]
struct Gather {
  static constexpr std::string_view kName = "gather";

  Operand x;        // [any, width]
  Operand indices;  // [rows, 1]
  Operand y;        // [rows, width]

  auto inputs() { return std::array{&x, &indices}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Gather from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Gather> cpu_variants();
  static Variants<Gather> cuda_variants();
};

std::vector<double> reference(const Gather& op);

}  // namespace floorline
