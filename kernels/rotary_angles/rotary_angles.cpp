#include "kernels/rotary_angles/rotary_angles.h"

#include "base/error.h"
#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize RotaryAngles::output_size() const {
  return {.input = positions, .width = 2 * frequencies.width, .is_fp32 = true};
}

int64_t RotaryAngles::flops(const PairCounter&) const { return 0; }

Bytes RotaryAngles::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm RotaryAngles::shape_form() { return {"ROWSxHEAD", "", {"128x64"}}; }

RotaryAngles RotaryAngles::from_shape(const ParsedShape& text) {
  const int rows = text.sizes[0], head_size = text.sizes[1];
  if (head_size % 2 != 0) fail("expected an even head size");
  return {ParsedShape::indices(rows), ParsedShape::fp32(1, head_size / 2), ParsedShape::fp32(rows, head_size), 1.25F};
}

std::string RotaryAngles::shape_text() const { return sizes_text(y); }

// Angles as large as a long context's, which the fast approximations of a sine get wrong.
Fills RotaryAngles::seeded_inputs(Random& random) const {
  constexpr int kPositions = 1 << 17;
  return {{&positions, Fill::indices_below(kPositions, positions, random)},
          {&frequencies, {.kind = Fill::Kind::kVector, .low = 0, .high = 1}}};
}

ElementError RotaryAngles::error_bound() const {
  return [error = kFormulaError * scale](int, int, double) { return error; };
}

}  // namespace floorline
