#include "kernels/gated_linear/gated_linear.h"

#include <algorithm>
#include <memory>

#include "kernels/contract/definitions.h"

namespace floorline {
namespace {

// Of function(gate) * up, where the two factors have these errors.
double product_error(Function function, double gate, double gate_error, double up, double up_error) {
  const double activated_error = error_after(function, std::abs(gate), gate_error);
  return activated_error * (std::abs(up) + up_error) + std::abs(reference(function, gate)) * up_error;
}

}  // namespace

int64_t GatedLinear::flops(const PairCounter&) const { return 2 * gemm_flops(y, x.width); }

Bytes GatedLinear::bytes(const PairCounter&) const {
  GatedLinear unpadded = *this;
  unpadded.weight.rows = 2 * y.width;
  if (bias) unpadded.bias.width = 2 * y.width;
  return whole_operands(unpadded);
}

ShapeForm GatedLinear::shape_form() {
  return {"ROWSxDEPTHxWIDTH",
          std::string(kFunctionWords) + " no_bias",
          {"1x576x1536+silu+no_bias", "128x576x1536+silu+no_bias"}};
}

GatedLinear GatedLinear::from_shape(const ParsedShape& text) {
  const Operand x = text.rows_by_width(), y = text.rows(x.rows, text.sizes[2]);
  return {.x = x,
          .weight = text.weight(2 * y.padded_width(), x.width),
          .bias = text.rows(1, 2 * y.padded_width(), !text.has("no_bias")),
          .y = y,
          .function = function_in(text),
          .allow_tf32 = text.allow_tf32};
}

std::string GatedLinear::shape_text() const {
  return sizes_text({x.rows, x.width, y.width}) + word_of(function) + word_if(!bias, "no_bias");
}

Fills GatedLinear::seeded_inputs(Random&) const {
  return {{&x, {.fits_bf16 = weight.dtype == DType::kBF16}},
          {&weight, Fill::gemm_factor(weight.width, Fill::Kind::kMatrix)},
          {&bias, Fill::weight_vector()}};
}

ElementError GatedLinear::error_bound() const {
  const auto gemm = std::make_shared<const Linear>(factors());
  return [this, gemm, values = reference(*gemm), error_of = gemm->error_bound()](int row, int column, double expected) {
    const int at = gate_row(column);
    const double gate = values[row * weight.rows + at], up = values[row * weight.rows + at + kBand];
    return product_error(function, gate, error_of(row, at, gate), up, error_of(row, at + kBand, up)) +
           kFp32Rounding * std::abs(expected);
  };
}

ElementError GatedLinear::error_gain() const {
  return [this, values = reference(factors()), norms = row_norms(weight)](int row, int column, double) {
    const int at = gate_row(column);
    const double gate = values[row * weight.rows + at], up = values[row * weight.rows + at + kBand];
    return kSteepestSlope * (norms[at] * std::abs(up) + std::abs(gate) * norms[at + kBand]);
  };
}

// One factor's rounding is multiplied by the other, even where their product is near 0. Each reaches about the root of
// the largest product.
CheckHints GatedLinear::check_hints() const {
  const auto largest_factor = [](std::span<const float> products) {
    float largest = 1;
    for (const float product : products) largest = std::max(largest, std::abs(product));
    return std::sqrt(largest);
  };
  return {.repeats_rows = true, .gemm_depth = x.width, .typical_size = largest_factor};
}

}  // namespace floorline
