#include "kernels/loss_gradient/loss_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

LossGradient LossGradient::of(const Loss& forward, const Operand& dlogits) {
  return {.logits = forward.logits, .labels = forward.labels, .dlogits = dlogits, .criterion = forward.criterion};
}

int64_t LossGradient::flops(const PairCounter&) const { return 0; }

Bytes LossGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LossGradient::shape_form() { return {"ROWSxWIDTH", "", {"16x30522"}}; }

LossGradient LossGradient::from_shape(const ParsedShape& text) {
  const Loss forward = Loss::from_shape(text);
  return of(forward, forward.logits);
}

std::string LossGradient::shape_text() const { return sizes_text(logits); }

Fills LossGradient::seeded_inputs(Random& random) const {
  return {{&labels, seeded_labels(criterion, logits, random)}};
}

TermError LossGradient::error_bound() const { return {sum_error(logits.width), FLT_MIN}; }

CheckHints LossGradient::check_hints() const { return hints_for_slopes_of_a_mean(); }

}  // namespace floorline
