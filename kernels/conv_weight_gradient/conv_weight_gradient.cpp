#include "kernels/conv_weight_gradient/conv_weight_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

ConvWeightGradient ConvWeightGradient::of(const Conv& forward, const Operand& dy, const Operand& dweight) {
  return {.dy = dy,
          .x = forward.x,
          .dweight = dweight,
          .input = forward.input,
          .side = forward.side,
          .padding = forward.padding};
}

int64_t ConvWeightGradient::flops(const PairCounter&) const { return gemm_flops(dy, dweight.width); }

Bytes ConvWeightGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm ConvWeightGradient::shape_form() {
  return {"IMAGESxCHANNELSxHEIGHTxWIDTHxFILTERSxSIDE", "padded", {"8x32x26x26x64x3"}};
}

ConvWeightGradient ConvWeightGradient::from_shape(const ParsedShape& text) {
  const Conv forward = Conv::from_shape(text);
  return of(forward, forward.y, ParsedShape::fp32(forward.filters, forward.weight.width));
}

std::string ConvWeightGradient::shape_text() const {
  return sizes_text(x, input) + 'x' + sizes_text({dweight.rows, side}) + word_if(padding > 0, "padded");
}

Fills ConvWeightGradient::seeded_inputs(Random&) const { return {}; }

TermError ConvWeightGradient::error_bound() const { return {sum_error(terms())}; }

}  // namespace floorline
