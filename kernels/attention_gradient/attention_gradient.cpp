#include "kernels/attention_gradient/attention_gradient.h"

#include <algorithm>
#include <utility>

#include "kernels/contract/definitions.h"

namespace floorline {

void AttentionGradient::fit(const PlanSizes& plan) { forward.fit(plan); }

// What it works out again does not count.
int64_t AttentionGradient::flops(const PairCounter& pairs) const { return kForwardPasses * forward.flops(pairs); }

Bytes AttentionGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm AttentionGradient::shape_form() {
  return {"BATCHxSEQxHEADSxHEAD", "causal cross masked dropout", {"1x128x12x64", "1x128x12x64+causal+dropout"}};
}

AttentionGradient AttentionGradient::from_shape(const ParsedShape& text) {
  Attention attention = Attention::from_shape(text);
  const Operand y = std::exchange(attention.y, {});
  return {attention, y, attention.q, attention.k, attention.v};
}

std::string AttentionGradient::shape_text() const { return forward.shape_text(); }

Fills AttentionGradient::seeded_inputs(Random& random) const { return forward.seeded_inputs(random); }

// A weight is a factor of ds twice. Weights and ds may be rounded to the operands' type, where tiny ones vanish.
TermError AttentionGradient::error_bound() const {
  const int terms = std::max(forward.longest, forward.most_keys());
  const double largest_factor =
      std::max({largest_magnitude(forward.q), largest_magnitude(forward.k), largest_magnitude(dy)});
  const double largest_slope = 2 * forward.head_size() * largest_magnitude(dy) * largest_magnitude(forward.v);
  const double each = underflow_of(dy.dtype) + 2 * FLT_MIN * (1 + largest_slope) * forward.noise.of_row(0).scale;
  return {2 * softmax_weight_error(forward) + sum_error(terms), terms * largest_factor * each};
}

}  // namespace floorline
