#include "kernels/conv/conv.h"

#include <algorithm>

#include "base/error.h"
#include "kernels/contract/definitions.h"

namespace floorline {

Conv Conv::transposed() const {
  return {.input = output(), .filters = input.channels, .side = side, .padding = side - 1 - padding};
}

OutputSize Conv::output_size() const { return OutputSize::images(output()); }

int64_t Conv::flops(const PairCounter&) const { return gemm_flops(y, weight.width); }

Bytes Conv::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Conv::shape_form() {
  return {"IMAGESxCHANNELSxHEIGHTxWIDTHxFILTERSxSIDE",
          std::string(kFunctionWords) + " padded",
          {"64x1x28x28x32x3+relu", "64x32x26x26x64x3+relu"}};
}

Conv Conv::from_shape(const ParsedShape& text) {
  return conv_of_images(text, text.image(), text.sizes[4], text.sizes[5], function_in(text));
}

std::string Conv::shape_text() const {
  return sizes_text(x, input) + 'x' + sizes_text({filters, side}) + word_of(function) + word_if(padding > 0, "padded");
}

Fills Conv::seeded_inputs(Random&) const {
  return {{&x, {.fits_bf16 = weight.dtype == DType::kBF16}},
          {&weight, Fill::gemm_factor(weight.width, Fill::Kind::kMatrix)},
          {&bias, Fill::weight_vector()}};
}

// As for a linear layer, with the longest that a window can be.
ElementError Conv::error_bound() const {
  Conv only_sums = *this;
  only_sums.function = Function::kIdentity;
  return [this, of_sum = gemm_error(weight.width, allow_tf32) + narrowing_error(x, weight.dtype == DType::kBF16),
          sums = reference(only_sums), window = largest_magnitude(x) * std::sqrt(weight.width),
          norms = row_norms(weight)](int row, int column, double) {
    const double added = magnitude_at(bias, 0, column % filters);
    const double argument = std::abs(sums[row * y.width + column]) + added;
    const double error = of_sum * (window * norms[column % filters] + added) + rounding_of(y.dtype) * argument;
    return error_after(function, argument, error);
  };
}

// As for a linear layer.
ElementError Conv::error_gain() const {
  return [norms = row_norms(weight)](int, int column, double) { return kSteepestSlope * norms[column % norms.size()]; };
}

CheckHints Conv::check_hints() const { return {.repeats_rows = true}; }

Conv conv_of_images(const ParsedShape& text, const Image& input, int filters, int side, Function function) {
  Conv op{.x = text.images(input),
          .weight = text.weight(filters, int64_t{side} * side * input.channels),
          .bias = text.rows(1, filters),
          .input = input,
          .filters = filters,
          .side = side,
          .padding = text.has("padded") ? side / 2 : 0,
          .function = function,
          .allow_tf32 = text.allow_tf32};
  if (std::min(op.output().height, op.output().width) < 1) fail("the window is larger than the image");
  op.y = text.images(op.output());
  return op;
}

}  // namespace floorline
