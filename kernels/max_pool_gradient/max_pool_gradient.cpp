#include "kernels/max_pool_gradient/max_pool_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

MaxPoolGradient MaxPoolGradient::of(const MaxPool& forward, const Operand& dy, const Operand& dx) {
  return {.dy = dy, .x = forward.x, .dx = dx, .input = forward.input, .side = forward.side};
}

int64_t MaxPoolGradient::flops(const PairCounter&) const { return 0; }

Bytes MaxPoolGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm MaxPoolGradient::shape_form() { return {"IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"8x64x24x24"}}; }

MaxPoolGradient MaxPoolGradient::from_shape(const ParsedShape& text) {
  const MaxPool forward = MaxPool::from_shape(text);
  return of(forward, forward.y, forward.x);
}

std::string MaxPoolGradient::shape_text() const { return sizes_text(x, input); }

Fills MaxPoolGradient::seeded_inputs(Random&) const { return {}; }

TermError MaxPoolGradient::error_bound() const { return {.share = 0}; }

}  // namespace floorline
