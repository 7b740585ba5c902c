#include "kernels/rms_norm/rms_norm.h"

#include "base/error.h"
#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize RmsNorm::output_size() const { return OutputSize::like(x); }

int64_t RmsNorm::flops(const PairCounter&) const { return 0; }

Bytes RmsNorm::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm RmsNorm::shape_form() { return {"ROWSxWIDTH", "headsN", {"128x2048"}}; }

RmsNorm RmsNorm::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  const int heads = text.number("heads", 1);
  if (rows.width % heads != 0) fail("expected heads that divide the width");
  return {rows, text.rows(1, rows.width / heads), rows, ParsedShape::kEpsilon};
}

std::string RmsNorm::shape_text() const { return sizes_text(y) + word_if(heads() > 1, "heads", heads()); }

Fills RmsNorm::seeded_inputs(Random&) const { return {{&gamma, Fill::weight_vector()}}; }

ElementError RmsNorm::error_bound() const {
  return [share = sum_error(gamma.width)](int, int, double expected) { return share * std::abs(expected); };
}

// An error reaches an element by itself, and through the root mean square.
ElementError RmsNorm::error_gain() const {
  const std::vector<double> values = values_of(x);
  std::vector<double> mean_squares(values.size() / gamma.width, epsilon);
  for (size_t i = 0; i < values.size(); ++i) mean_squares[i / gamma.width] += values[i] * values[i] / gamma.width;
  return [this, mean_squares](int row, int column, double expected) {
    return (magnitude_at(gamma, 0, column % gamma.width) + std::abs(expected)) /
           std::sqrt(mean_squares[row * heads() + column / gamma.width]);
  };
}

}  // namespace floorline
