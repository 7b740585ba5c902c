#include "kernels/scatter_add/scatter_add.h"

#include <algorithm>

#include "kernels/contract/definitions.h"

namespace floorline {

ScatterAdd ScatterAdd::of(const Embedding::Lookup& forward, const Operand& dy, const Operand& addend,
                          const Operand& dtable) {
  return {.x = dy,
          .indices = forward.ids,
          .addend = addend,
          .y = dtable,
          .offset = forward.offset,
          .scale = forward.scale,
          .skipped = forward.frozen_id};
}

int64_t ScatterAdd::flops(const PairCounter&) const { return 0; }

// With an addend, which it updates in place, only the rows that get something count.
Bytes ScatterAdd::bytes(const PairCounter&) const {
  ScatterAdd used = *this;
  if (addend) used.y.rows = used.addend.rows = std::min(y.rows, x.rows);
  return whole_operands(used);
}

ShapeForm ScatterAdd::shape_form() { return {"ROWSxWIDTHxENTRIES", "add", {"128x768x512"}}; }

ScatterAdd ScatterAdd::from_shape(const ParsedShape& text) {
  const Operand table = ParsedShape::fp32(text.sizes[2], text.sizes[1]);
  return {text.rows_by_width(), ParsedShape::indices(text.sizes[0]), text.has("add") ? table : Operand{}, table};
}

std::string ScatterAdd::shape_text() const {
  return sizes_text({x.rows, x.width, y.rows}) + word_if(bool(addend), "add");
}

Fills ScatterAdd::seeded_inputs(Random& random) const {
  return {{&indices, Fill::indices_below(y.rows - offset, indices, random)}};
}

TermError ScatterAdd::error_bound() const { return {sum_error(x.rows)}; }

}  // namespace floorline
