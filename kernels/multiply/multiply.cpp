#include "kernels/multiply/multiply.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Multiply::output_size() const { return OutputSize::like(a); }

int64_t Multiply::flops(const PairCounter&) const { return 0; }

Bytes Multiply::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Multiply::shape_form() { return {"ROWSxWIDTH", "", {"128x8192"}}; }

Multiply Multiply::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  return {rows, rows, rows};
}

std::string Multiply::shape_text() const { return sizes_text(y); }

Fills Multiply::seeded_inputs(Random&) const { return {}; }

ElementError Multiply::error_bound() const {
  return [](int, int, double expected) { return kFp32Rounding * std::abs(expected); };
}

}  // namespace floorline
