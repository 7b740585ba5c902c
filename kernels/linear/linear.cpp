#include "kernels/linear/linear.h"

#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Linear::output_size() const { return OutputSize::rows_of(x, weight.rows); }

int64_t Linear::flops(const PairCounter&) const { return gemm_flops(y, x.width); }

Bytes Linear::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Linear::shape_form() {
  return {"ROWSxDEPTHxWIDTH",
          std::string(kFunctionWords) + " residual no_bias",
          {"1x3072x768+residual", "16x768x2304", "128x768x3072+gelu"}};
}

Linear Linear::from_shape(const ParsedShape& text) {
  const int rows = text.sizes[0], depth = text.sizes[1], width = text.sizes[2];
  return {.x = text.rows(rows, depth),
          .weight = text.weight(width, depth),
          .bias = text.rows(1, width, !text.has("no_bias")),
          .residual = text.rows(rows, width, text.has("residual")),
          .y = text.rows(rows, width),
          .function = function_in(text),
          .allow_tf32 = text.allow_tf32};
}

std::string Linear::shape_text() const {
  return sizes_text({x.rows, x.width, y.width}) + word_of(function) + word_if(bool(residual), "residual") +
         word_if(!bias, "no_bias");
}

Fills Linear::seeded_inputs(Random&) const {
  return {{&x, {.fits_bf16 = weight.dtype == DType::kBF16}},
          {&weight, Fill::gemm_factor(weight.width, Fill::Kind::kMatrix)},
          {&bias, Fill::weight_vector()}};
}

// The norms of the two rows bound the sum of the products' sizes. The product may be stored in y's type before the
// rest is applied, since cuBLASLt is free to run an epilogue as a kernel of its own.
ElementError Linear::error_bound() const {
  return [this, of_sum = gemm_error(x.width, allow_tf32) + narrowing_error(x, weight.dtype == DType::kBF16),
          products = reference(Linear{.x = x, .weight = weight, .y = y}), x_norms = row_norms(x),
          weight_norms = row_norms(weight)](int row, int column, double) {
    const double added = magnitude_at(bias, 0, column) + magnitude_at(residual, row, column);
    const double argument = std::abs(products[row * y.width + column]) + added;
    const double error = of_sum * (x_norms[row] * weight_norms[column] + added) + rounding_of(y.dtype) * argument;
    return error_after(function, argument, error);
  };
}

// The errors in a row of x are independent, and so add as squares.
ElementError Linear::error_gain() const {
  return [norms = row_norms(weight)](int, int column, double) { return kSteepestSlope * norms[column]; };
}

CheckHints Linear::check_hints() const { return {.repeats_rows = true, .gemm_depth = x.width}; }

}  // namespace floorline
