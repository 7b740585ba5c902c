#include "kernels/choose/choose.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t Choose::flops(const PairCounter&) const { return 0; }

Bytes Choose::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Choose::shape_form() { return {"ROWSxWIDTH", "sample", {"1x50257"}}; }

Choose Choose::from_shape(const ParsedShape& text) {
  const Operand each = ParsedShape::indices(text.sizes[0]);
  return {text.rows_by_width(), each, each, each, {.temperature = text.has("sample") ? 1.F : 0.F}};
}

std::string Choose::shape_text() const { return sizes_text(logits) + word_if(!sampling.is_greedy(), "sample"); }

Fills Choose::seeded_inputs(Random& random) const {
  constexpr int kLimit = 1 << 20;
  return {{&seeds, Fill::indices_below(kLimit, seeds, random)},
          {&positions, Fill::indices_below(kLimit, positions, random)}};
}

ElementError Choose::update_error() const { return no_error; }

ElementError Choose::error_bound() const { return no_error; }

}  // namespace floorline
