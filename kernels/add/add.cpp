#include "kernels/add/add.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Add::output_size() const { return OutputSize::like(a); }

int64_t Add::flops(const PairCounter&) const { return 0; }

Bytes Add::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Add::shape_form() { return {"ROWSxWIDTH", "", {"128x768"}}; }

Add Add::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  return {rows, rows, rows};
}

std::string Add::shape_text() const { return sizes_text(y); }

Fills Add::seeded_inputs(Random&) const { return {}; }

ElementError Add::error_bound() const {
  return [](int, int, double expected) { return kFp32Rounding * std::abs(expected); };
}

}  // namespace floorline
