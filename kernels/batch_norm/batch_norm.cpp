#include "kernels/batch_norm/batch_norm.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize BatchNorm::output_size() const { return OutputSize::images(image); }

int64_t BatchNorm::flops(const PairCounter&) const { return 0; }

Bytes BatchNorm::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm BatchNorm::shape_form() { return {"IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"64x32x26x26"}}; }

BatchNorm BatchNorm::from_shape(const ParsedShape& text) {
  const Operand rows = text.images(text.image()), vector = text.rows(1, text.sizes[1]);
  return {rows, vector, vector, vector, vector, rows, text.image(), ParsedShape::kEpsilon};
}

std::string BatchNorm::shape_text() const { return sizes_text(x, image); }

Fills BatchNorm::seeded_inputs(Random&) const {
  return {{&gamma, Fill::weight_vector()},
          {&beta, Fill::weight_vector()},
          {&mean, Fill::weight_vector()},
          {&variance, Fill::variances()}};
}

ElementError BatchNorm::error_bound() const {
  return [this](int, int column, double expected) {
    return kFormulaError * (std::abs(expected) + magnitude_at(beta, 0, column % image.channels));
  };
}

}  // namespace floorline
