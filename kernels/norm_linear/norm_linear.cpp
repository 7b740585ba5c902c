#include "kernels/norm_linear/norm_linear.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t NormLinear::flops(const PairCounter& pairs) const { return norm.flops(pairs) + linear.flops(pairs); }

Bytes NormLinear::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm NormLinear::shape_form() {
  return {"ROWSxDEPTHxWIDTH",
          std::string(kFunctionWords) + " add residual no_bias",
          {"1x768x2304", "16x768x3072+gelu+add"}};
}

NormLinear NormLinear::from_shape(const ParsedShape& text) {
  return {layer_norm_of_rows(text, text.sizes[1], text.has("add")), Linear::from_shape(text)};
}

std::string NormLinear::shape_text() const { return linear.shape_text() + word_if(bool(norm.residual), "add"); }

CheckHints NormLinear::check_hints() const { return {.repeats_rows = true}; }

}  // namespace floorline
