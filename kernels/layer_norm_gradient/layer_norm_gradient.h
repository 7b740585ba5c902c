#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/layer_norm/layer_norm.h"

namespace floorline {

// The gradients of a layer norm. dx is that of x and of the residual alike, plus the addend. A row's statistics are
// worked out again, as the forward op does.
struct LayerNormGradient {
  static constexpr std::string_view kName = "layer_norm_gradient";

  Operand dy;  // [rows, width], as are x and dx
  Operand x;
  Operand residual;  // Optional.
  Operand gamma;     // [1, width]
  Operand addend;    // [rows, width], optional
  Operand dx;
  Operand dgamma;  // [1, width], always fp32, as is dbeta
  Operand dbeta;
  float epsilon = 0;

  auto inputs() { return std::array{&dy, &x, &residual, &gamma, &addend}; }
  auto outputs() { return std::array{&dx, &dgamma, &dbeta}; }

  // The caller adds dgamma, dbeta and any addend.
  static LayerNormGradient of(const LayerNorm& forward, const Operand& dy, const Operand& dx);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LayerNormGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<LayerNormGradient> cpu_variants();
  static Variants<LayerNormGradient> cuda_variants();
};

std::vector<Sums> reference(const LayerNormGradient& op);

}  // namespace floorline
