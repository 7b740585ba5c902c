#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/dropout/noise.h"

namespace floorline {

// y = x * the noise's factors. With the same noise it is its own gradient.
struct Dropout {
  static constexpr std::string_view kName = "dropout";

  Operand x;  // [rows, width]
  Operand y;
  Noise noise;

  auto inputs() { return std::array{&x}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Dropout from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Dropout> cpu_variants();
  static Variants<Dropout> cuda_variants();
};

std::vector<double> reference(const Dropout& op);

}  // namespace floorline
