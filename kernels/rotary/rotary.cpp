#include "kernels/rotary/rotary.h"

#include "base/error.h"
#include "kernels/contract/definitions.h"
#include "kernels/rms_norm/rms_norm.h"

namespace floorline {

OutputSize Rotary::output_size() const { return OutputSize::like(x); }

int64_t Rotary::flops(const PairCounter&) const { return 0; }

Bytes Rotary::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Rotary::shape_form() { return {"ROWSxHEADSxHEAD", "norm", {"128x32x64", "128x16x128+norm"}}; }

// x is columns of a matrix with room for q, k and v, as in a model.
Rotary Rotary::from_shape(const ParsedShape& text) {
  const int rows = text.sizes[0], head_size = text.sizes[2];
  if (head_size % 2 != 0) fail("expected an even head size");
  const Operand y = text.rows(rows, int64_t{text.sizes[1]} * head_size);
  Operand view = y;
  view.stride = text.rows(rows, int64_t{3} * y.width).stride;
  return {view, ParsedShape::fp32(rows, head_size), text.rows(1, head_size, text.has("norm")), y,
          ParsedShape::kEpsilon};
}

std::string Rotary::shape_text() const {
  return sizes_text({y.rows, heads(), head_size()}) + word_if(bool(gamma), "norm");
}

Fills Rotary::seeded_inputs(Random&) const {
  return {{&x, {.first_column = x.stride >= 2 * x.width ? x.width : 0}},
          {&cos_sin, {.low = -1, .high = 1}},
          {&gamma, Fill::weight_vector()}};
}

// The two products may cancel, so the error goes by their sizes.
ElementError Rotary::error_bound() const {
  const double share = kFormulaError + (gamma ? sum_error(head_size()) : 0);
  return [op = *this, share, turned = gamma ? reference(RmsNorm{x, gamma, y, epsilon}) : values_of(x)](
             int row, int column, double) {
    const int half = op.head_size() / 2, i = column % half;
    const int partner = column % op.head_size() < half ? column + half : column - half;
    const double* const values = &turned[int64_t{row} * op.x.width];
    return share * (std::abs(values[column]) * magnitude_at(op.cos_sin, row, i) +
                    std::abs(values[partner]) * magnitude_at(op.cos_sin, row, half + i));
  };
}

}  // namespace floorline
