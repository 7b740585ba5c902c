#include "kernels/max_pool/max_pool.h"

#include <algorithm>

#include "base/error.h"
#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize MaxPool::output_size() const { return OutputSize::images(output()); }

int64_t MaxPool::flops(const PairCounter&) const { return 0; }

Bytes MaxPool::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm MaxPool::shape_form() { return {"IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"64x64x24x24"}}; }

MaxPool MaxPool::from_shape(const ParsedShape& text) { return max_pool_of_images(text, text.image()); }

std::string MaxPool::shape_text() const { return sizes_text(x, input); }

Fills MaxPool::seeded_inputs(Random&) const { return {}; }

ElementError MaxPool::error_bound() const { return no_error; }

ElementError MaxPool::error_gain() const {
  return [](int, int, double) { return 1; };
}

MaxPool max_pool_of_images(const ParsedShape& text, const Image& input) {
  if (std::min(input.height, input.width) < 2) fail("the window is larger than the image");
  MaxPool op{.x = text.images(input), .input = input};
  op.y = text.images(op.output());
  return op;
}

}  // namespace floorline
