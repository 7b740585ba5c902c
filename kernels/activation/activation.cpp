#include "kernels/activation/activation.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Activation::output_size() const { return OutputSize::like(x); }

int64_t Activation::flops(const PairCounter&) const { return 0; }

Bytes Activation::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Activation::shape_form() {
  return {"ROWSxWIDTH", std::string(kFunctionWords) + " bias", {"128x3072+gelu+bias"}};
}

Activation Activation::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  return {rows, text.rows(1, rows.width, text.has("bias")), rows, function_in(text)};
}

std::string Activation::shape_text() const { return sizes_text(y) + word_of(function) + word_if(bool(bias), "bias"); }

Fills Activation::seeded_inputs(Random&) const { return {{&bias, Fill::weight_vector()}}; }

ElementError Activation::error_bound() const {
  return [this](int row, int column, double) {
    return kFormulaError * (1 + magnitude_at(x, row, column) + magnitude_at(bias, 0, column));
  };
}

}  // namespace floorline
