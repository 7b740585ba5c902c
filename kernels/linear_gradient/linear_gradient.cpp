#include "kernels/linear_gradient/linear_gradient.h"

#include <algorithm>

#include "kernels/contract/definitions.h"
#include "kernels/linear/linear.h"

namespace floorline {

int64_t LinearInputGradient::flops(const PairCounter&) const { return gemm_flops(dx, product().depth()); }

Bytes LinearInputGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LinearInputGradient::shape_form() { return {"ROWSxDEPTHxWIDTH", "add", {"128x768x768+add"}}; }

LinearInputGradient LinearInputGradient::from_shape(const ParsedShape& text) {
  const Linear forward = Linear::from_shape(text);
  return {forward.y, forward.weight, text.has("add") ? forward.x : Operand{}, forward.x, text.allow_tf32};
}

std::string LinearInputGradient::shape_text() const {
  return sizes_text({dx.rows, dx.width, dy.width}) + word_if(bool(addend), "add");
}

Fills LinearInputGradient::seeded_inputs(Random&) const {
  return {{&dy, {.fits_bf16 = weight.dtype == DType::kBF16}},
          {&weight, Fill::gemm_factor(weight.rows, Fill::Kind::kMatrix)}};
}

TermError LinearInputGradient::error_bound() const {
  return {gemm_error(product().depth(), allow_tf32) + narrowing_error(dy, weight.dtype == DType::kBF16)};
}

CheckHints LinearInputGradient::check_hints() const { return {.may_clear_padding_of = dy, .gemm_depth = dy.width}; }

int64_t LinearWeightGradient::flops(const PairCounter&) const { return gemm_flops(dweight, product().depth()); }

Bytes LinearWeightGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LinearWeightGradient::shape_form() { return {"ROWSxDEPTHxWIDTH", "add", {"128x768x768"}}; }

LinearWeightGradient LinearWeightGradient::from_shape(const ParsedShape& text) {
  const Linear forward = Linear::from_shape(text);
  const Operand sums = ParsedShape::fp32(forward.y.width, forward.x.width);
  return {forward.y, forward.x,       text.has("add") ? sums : Operand{},
          sums,      text.allow_tf32, text.weights == DType::kBF16};
}

std::string LinearWeightGradient::shape_text() const {
  return sizes_text({x.rows, x.width, dy.width}) + word_if(bool(addend), "add");
}

Fills LinearWeightGradient::seeded_inputs(Random&) const {
  Fill scaled = Fill::gemm_factor(dy.rows, Fill::Kind::kActivation);
  scaled.fits_bf16 = allow_bf16;
  return {{&dy, scaled}, {&x, {.fits_bf16 = allow_bf16}}, {&addend, {.has_spare_rows = true}}};
}

TermError LinearWeightGradient::error_bound() const {
  const double of_factors = (1 + narrowing_error(dy, allow_bf16)) * (1 + narrowing_error(x, allow_bf16)) - 1;
  return {gemm_error(product().depth(), allow_tf32) + of_factors};
}

// dweight is fp32, but tensor cores sum its 16-bit factors less exactly than that. And seeded rows repeat, so a sum
// over all of them grows faster than one of independent terms.
CheckHints LinearWeightGradient::check_hints() const {
  const auto root_mean_square = [](std::span<const float> values) {
    float squares = 0;
    for (const float value : values) squares += value * value;
    return std::max(1.0F, std::sqrt(squares / values.size()));
  };
  return {.output_has_spare_rows = true,
          .rounds_as = x.dtype,
          .gemm_depth = x.rows,
          .sums_over_rows = true,
          .typical_size = root_mean_square};
}

}  // namespace floorline
