#include "kernels/activation_gradient/activation_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

ActivationGradient ActivationGradient::of(const Activation& forward, const Operand& dy, const Operand& dx) {
  return {.dy = dy, .x = forward.x, .dx = dx, .function = forward.function};
}

int64_t ActivationGradient::flops(const PairCounter&) const { return 0; }

Bytes ActivationGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm ActivationGradient::shape_form() { return {"ROWSxWIDTH", std::string(kFunctionWords), {"128x3072+gelu"}}; }

ActivationGradient ActivationGradient::from_shape(const ParsedShape& text) {
  const Activation forward = Activation::from_shape(text);
  return of(forward, forward.y, forward.x);
}

std::string ActivationGradient::shape_text() const { return sizes_text(x) + word_of(function); }

Fills ActivationGradient::seeded_inputs(Random&) const { return {}; }

TermError ActivationGradient::error_bound() const { return {kFormulaError}; }

}  // namespace floorline
