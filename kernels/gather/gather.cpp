#include "kernels/gather/gather.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Gather::output_size() const { return OutputSize::rows_of(indices, x.width); }

int64_t Gather::flops(const PairCounter&) const { return 0; }

Bytes Gather::bytes(const PairCounter&) const {
  Gather used = *this;
  used.x.rows = y.rows;
  return whole_operands(used);
}

ShapeForm Gather::shape_form() { return {"ROWSxWIDTH", "", {"8x768"}}; }

Gather Gather::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  return {rows, ParsedShape::indices(rows.rows), rows};
}

std::string Gather::shape_text() const { return sizes_text(y); }

Fills Gather::seeded_inputs(Random& random) const { return {{&indices, Fill::indices_below(x.rows, indices, random)}}; }

ElementError Gather::error_bound() const { return no_error; }

}  // namespace floorline
