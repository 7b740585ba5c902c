#include "kernels/softmax/softmax.h"

#include <algorithm>

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Softmax::output_size() const { return {.input = x, .width = x.width, .is_fp32 = true}; }

int64_t Softmax::flops(const PairCounter&) const { return 0; }

Bytes Softmax::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Softmax::shape_form() { return {"ROWSxWIDTH", "log", {"64x10+log", "1x50257"}}; }

Softmax Softmax::from_shape(const ParsedShape& text) { return softmax_of_rows(text, text.sizes[1]); }

std::string Softmax::shape_text() const { return sizes_text(y) + word_if(log, "log"); }

Fills Softmax::seeded_inputs(Random&) const { return {}; }

// The exponent, which is no larger than -log(y), is rounded twice.
ElementError Softmax::error_bound() const {
  return [this](int, int, double expected) {
    if (log) return sum_error(y.width) + kFormulaError * std::abs(expected);
    return expected * (sum_error(y.width) - 3 * kFp32Rounding * std::log(std::max<double>(expected, FLT_MIN)));
  };
}

ElementError Softmax::error_gain() const {
  return [this](int, int, double expected) { return log ? 2 : 2 * expected; };
}

CheckHints Softmax::check_hints() const {
  return {.typical_size = [size = log ? 1.0F : 1.0F / y.width](std::span<const float>) { return size; }};
}

Softmax softmax_of_rows(const ParsedShape& text, int width) {
  return {text.rows(text.sizes[0], width), ParsedShape::fp32(text.sizes[0], width), text.has("log")};
}

}  // namespace floorline
