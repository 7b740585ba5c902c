#include "kernels/extend/extend.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t Extend::flops(const PairCounter&) const { return 0; }

Bytes Extend::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Extend::shape_form() { return {"BATCHxBEAMSxCONTEXT", "", {"1x4x128"}}; }

Extend Extend::from_shape(const ParsedShape& text) {
  const Operand each = ParsedShape::indices(int64_t{text.sizes[0]} * text.sizes[1]);
  const Operand table = ParsedShape::indices(each.rows, text.sizes[2]);
  return {table, each, each, each, table, text.sizes[1]};
}

std::string Extend::shape_text() const { return sizes_text({prompts(), beams, y.width}); }

Fills Extend::seeded_inputs(Random& random) const {
  constexpr int kLimit = 1 << 20;
  return {{&x, Fill::each(x, [&](int, int) { return random.below(kLimit); })},
          {&parents, Fill::each(parents, [&](int row, int) { return any_beam_beside(row, y.rows, beams, random); })},
          {&values, Fill::indices_below(kLimit, values, random)},
          {&positions, Fill::indices_below(y.width, positions, random)}};
}

ElementError Extend::error_bound() const { return no_error; }

}  // namespace floorline
