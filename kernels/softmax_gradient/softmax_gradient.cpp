#include "kernels/softmax_gradient/softmax_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

SoftmaxGradient SoftmaxGradient::of(const Softmax& forward, const Operand& dy, const Operand& dx) {
  return {.dy = dy, .y = forward.y, .dx = dx, .log = forward.log};
}

int64_t SoftmaxGradient::flops(const PairCounter&) const { return 0; }

Bytes SoftmaxGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm SoftmaxGradient::shape_form() { return {"ROWSxWIDTH", "log", {"64x10+log"}}; }

SoftmaxGradient SoftmaxGradient::from_shape(const ParsedShape& text) {
  const Softmax forward = Softmax::from_shape(text);
  return of(forward, forward.y, forward.x);
}

std::string SoftmaxGradient::shape_text() const { return sizes_text(y) + word_if(log, "log"); }

Fills SoftmaxGradient::seeded_inputs(Random&) const {
  return {{&y, log ? Fill{.high = 0} : Fill{.low = 0, .high = 1}}};
}

TermError SoftmaxGradient::error_bound() const { return {sum_error(y.width)}; }

}  // namespace floorline
