#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

enum class Arithmetic { kAdd, kMultiply };

// y = a + b or y = a * b, element by element, all [rows, width].
template <Arithmetic kArithmetic>
struct Elementwise {
  static constexpr std::string_view kName = kArithmetic == Arithmetic::kAdd ? "add" : "multiply";

  Operand a;
  Operand b;
  Operand y;

  auto inputs() { return std::array{&a, &b}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Elementwise from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Elementwise> cpu_variants();
  static Variants<Elementwise> cuda_variants();
};

using Add = Elementwise<Arithmetic::kAdd>;
using Multiply = Elementwise<Arithmetic::kMultiply>;

template <>
Variants<Add> Add::cpu_variants();
template <>
Variants<Add> Add::cuda_variants();
template <>
Variants<Multiply> Multiply::cpu_variants();
template <>
Variants<Multiply> Multiply::cuda_variants();

std::vector<double> reference(const Add& op);
std::vector<double> reference(const Multiply& op);

}  // namespace floorline
