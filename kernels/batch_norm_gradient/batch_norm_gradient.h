#pragma once

#include "kernels/batch_norm/batch_norm.h"
#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/image.h"

namespace floorline {

// The gradients of a batch norm whose running statistics are constants, as they are in PyTorch's eval mode.
struct BatchNormGradient {
  static constexpr std::string_view kName = "batch_norm_gradient";

  Operand dy;  // [images, image.size()], as are x and dx
  Operand x;
  Operand gamma;  // [1, image.channels], as are the next two
  Operand mean;
  Operand variance;
  Operand dx;
  Operand dgamma;  // [1, image.channels], always fp32, as is dbeta
  Operand dbeta;
  Image image;
  float epsilon = 0;

  constexpr int pixels() const { return image.height * image.width; }
  constexpr int64_t terms() const { return int64_t{x.rows} * pixels(); }

  auto inputs() { return std::array{&dy, &x, &gamma, &mean, &variance}; }
  auto outputs() { return std::array{&dx, &dgamma, &dbeta}; }

  // The caller adds dgamma and dbeta.
  static BatchNormGradient of(const BatchNorm& forward, const Operand& dy, const Operand& dx);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static BatchNormGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<BatchNormGradient> cpu_variants();
  static Variants<BatchNormGradient> cuda_variants();
};

std::vector<Sums> reference(const BatchNormGradient& op);

}  // namespace floorline
