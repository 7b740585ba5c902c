#include "kernels/conv_block/conv_block.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t ConvBlock::flops(const PairCounter& pairs) const {
  return first.flops(pairs) + second.flops(pairs) + pool.flops(pairs);
}

Bytes ConvBlock::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm ConvBlock::shape_form() { return {"IMAGESxHEIGHTxWIDTH", "", {"64x28x28"}}; }

ConvBlock ConvBlock::from_shape(const ParsedShape& text) {
  ConvBlock op{.first = conv_of_images(text, {1, text.sizes[1], text.sizes[2]}, 32, 3, Function::kRelu)};
  op.second = conv_of_images(text, op.first.output(), 64, 3, Function::kRelu);
  op.pool = max_pool_of_images(text, op.second.output());
  return op;
}

std::string ConvBlock::shape_text() const { return sizes_text({first.x.rows, first.input.height, first.input.width}); }

CheckHints ConvBlock::check_hints() const { return {.repeats_rows = true}; }

}  // namespace floorline
