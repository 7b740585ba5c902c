#include "kernels/batch_norm_gradient/batch_norm_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

BatchNormGradient BatchNormGradient::of(const BatchNorm& forward, const Operand& dy, const Operand& dx) {
  return {.dy = dy,
          .x = forward.x,
          .gamma = forward.gamma,
          .mean = forward.mean,
          .variance = forward.variance,
          .dx = dx,
          .image = forward.image,
          .epsilon = forward.epsilon};
}

int64_t BatchNormGradient::flops(const PairCounter&) const { return 0; }

Bytes BatchNormGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm BatchNormGradient::shape_form() { return {"IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"64x32x26x26"}}; }

BatchNormGradient BatchNormGradient::from_shape(const ParsedShape& text) {
  const BatchNorm forward = BatchNorm::from_shape(text);
  BatchNormGradient op = of(forward, forward.y, forward.x);
  op.dgamma = op.dbeta = ParsedShape::fp32(1, forward.image.channels);
  return op;
}

std::string BatchNormGradient::shape_text() const { return sizes_text(x, image); }

Fills BatchNormGradient::seeded_inputs(Random&) const {
  return {{&gamma, Fill::weight_vector()}, {&mean, Fill::weight_vector()}, {&variance, Fill::variances()}};
}

TermError BatchNormGradient::error_bound() const { return {kFormulaError + sum_error(terms())}; }

}  // namespace floorline
