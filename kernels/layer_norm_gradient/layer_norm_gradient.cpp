#include "kernels/layer_norm_gradient/layer_norm_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

LayerNormGradient LayerNormGradient::of(const LayerNorm& forward, const Operand& dy, const Operand& dx) {
  return {.dy = dy,
          .x = forward.x,
          .residual = forward.residual,
          .gamma = forward.gamma,
          .dx = dx,
          .epsilon = forward.epsilon};
}

int64_t LayerNormGradient::flops(const PairCounter&) const { return 0; }

Bytes LayerNormGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LayerNormGradient::shape_form() { return {"ROWSxWIDTH", "residual add", {"128x768+residual"}}; }

LayerNormGradient LayerNormGradient::from_shape(const ParsedShape& text) {
  const LayerNorm forward = LayerNorm::from_shape(text);
  LayerNormGradient op = of(forward, forward.y, forward.x);
  if (text.has("add")) op.addend = forward.x;
  op.dgamma = op.dbeta = ParsedShape::fp32(1, forward.x.width);
  return op;
}

std::string LayerNormGradient::shape_text() const {
  return sizes_text(x) + word_if(bool(residual), "residual") + word_if(bool(addend), "add");
}

Fills LayerNormGradient::seeded_inputs(Random&) const { return {{&gamma, Fill::weight_vector()}}; }

TermError LayerNormGradient::error_bound() const { return {2 * sum_error(x.width) + sum_error(x.rows)}; }

}  // namespace floorline
