#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"

namespace floorline {

// What both gradients of a linear layer are: y = left · right + addend, accumulated in fp32. y may be the addend.
struct GradientProduct {
  Operand left;    // [rows, depth], or if it is transposed [depth, rows]
  Operand right;   // [depth, width]
  Operand addend;  // Optional.
  Operand y;       // [rows, width]
  bool is_transposed = false;
  bool allow_tf32 = false;

  constexpr int depth() const { return right.rows; }
};

// dx = dy · weight + addend. On the CPU the weight may be 16-bit while the rest is fp32. If it is bf16, dy may be
// rounded to that.
struct LinearInputGradient {
  static constexpr std::string_view kName = "linear_input_gradient";

  Operand dy;      // [rows, width]. Its padding may be cleared.
  Operand weight;  // [width, depth], as the forward op has it
  Operand addend;  // [rows, depth], optional
  Operand dx;      // [rows, depth]
  bool allow_tf32 = false;

  GradientProduct product() const { return {dy, weight, addend, dx, false, allow_tf32}; }

  auto inputs() { return std::array{&dy, &weight, &addend}; }
  auto outputs() { return std::array{&dx}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LinearInputGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;
  CheckHints check_hints() const;

  static Variants<LinearInputGradient> cpu_variants();
  static Variants<LinearInputGradient> cuda_variants();
};

std::vector<Sums> reference(const LinearInputGradient& op);

// dweight = dyᵀ · x + addend, which may be dweight. Both have spare rows, up to a multiple of kRowMultiple, as padding.
struct LinearWeightGradient {
  static constexpr std::string_view kName = "linear_weight_gradient";

  Operand dy;       // [rows, width]
  Operand x;        // [rows, depth]
  Operand addend;   // As dweight, optional
  Operand dweight;  // [width, depth], always fp32
  bool allow_tf32 = false;
  bool allow_bf16 = false;  // dy and x may be rounded to it.

  GradientProduct product() const { return {dy, x, addend, dweight, true, allow_tf32}; }

  auto inputs() { return std::array{&dy, &x, &addend}; }
  auto outputs() { return std::array{&dweight}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LinearWeightGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;
  CheckHints check_hints() const;

  static Variants<LinearWeightGradient> cpu_variants();
  static Variants<LinearWeightGradient> cuda_variants();
};

std::vector<Sums> reference(const LinearWeightGradient& op);

}  // namespace floorline
