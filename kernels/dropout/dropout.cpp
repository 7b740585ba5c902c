#include "kernels/dropout/dropout.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Dropout::output_size() const { return OutputSize::like(x); }

int64_t Dropout::flops(const PairCounter&) const { return 0; }

Bytes Dropout::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Dropout::shape_form() { return {"ROWSxWIDTH", "", {"128x768"}}; }

Dropout Dropout::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  return {rows, rows, {.rate = ParsedShape::kDropoutRate}};
}

std::string Dropout::shape_text() const { return sizes_text(y); }

Fills Dropout::seeded_inputs(Random&) const { return {}; }

ElementError Dropout::error_bound() const { return formula_error; }

}  // namespace floorline
