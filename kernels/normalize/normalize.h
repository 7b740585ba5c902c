#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// y[r, :] = x[r, :] / max(‖x[r, :]‖, kLeastNorm), with the L2 norm
struct Normalize {
  static constexpr std::string_view kName = "normalize";
  static constexpr float kLeastNorm = 1e-12F;  // As in PyTorch.

  Operand x;  // [rows, width]
  Operand y;  // [rows, width]

  auto inputs() { return std::array{&x}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Normalize from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Normalize> cpu_variants();
  static Variants<Normalize> cuda_variants();
};

std::vector<double> reference(const Normalize& op);

}  // namespace floorline
