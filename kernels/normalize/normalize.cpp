#include "kernels/normalize/normalize.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Normalize::output_size() const { return OutputSize::like(x); }

int64_t Normalize::flops(const PairCounter&) const { return 0; }

Bytes Normalize::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Normalize::shape_form() { return {"ROWSxWIDTH", "", {"32x384"}}; }

Normalize Normalize::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  return {rows, rows};
}

std::string Normalize::shape_text() const { return sizes_text(y); }

Fills Normalize::seeded_inputs(Random&) const { return {}; }

ElementError Normalize::error_bound() const {
  return [this](int, int, double expected) { return sum_error(x.width) * std::abs(expected); };
}

}  // namespace floorline
