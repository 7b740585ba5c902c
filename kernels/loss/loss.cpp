#include "kernels/loss/loss.h"

#include <algorithm>

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Loss::output_size() const { return OutputSize::fp32_scalar(); }

int64_t Loss::flops(const PairCounter&) const { return 0; }

Bytes Loss::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Loss::shape_form() { return {"ROWSxWIDTH", "", {"16x30522"}}; }

Loss Loss::from_shape(const ParsedShape& text) {
  return {text.rows_by_width(), ParsedShape::indices(text.sizes[0]), ParsedShape::fp32(1, 1)};
}

std::string Loss::shape_text() const { return sizes_text(logits); }

Fills Loss::seeded_inputs(Random& random) const { return {{&labels, seeded_labels(criterion, logits, random)}}; }

ElementError Loss::error_bound() const {
  const double error = sum_error(logits.width) + sum_error(logits.rows);
  return
      [error, largest = largest_magnitude(logits)](int, int, double expected) { return error * (largest + expected); };
}

Fill seeded_labels(Criterion criterion, const Operand& logits, Random& random) {
  if (criterion != Criterion::kCrossEntropy) return {.low = 0, .high = 1};
  Fill classes = Fill::indices_below(logits.width, logits, random);
  for (int row = 1; row < logits.rows; row += 3) classes.values[row] = Loss::kIgnoredLabel;
  return classes;
}

// They shrink with the number of rows, though fp16 rounds no finer below its least normal number.
CheckHints hints_for_slopes_of_a_mean() {
  const auto largest = [](std::span<const float> slopes) {
    float size = 0x1p-14F;
    for (const float slope : slopes) size = std::max(size, std::abs(slope));
    return size;
  };
  return {.typical_size = largest};
}

}  // namespace floorline
