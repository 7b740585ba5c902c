#include "kernels/linear_norm/linear_norm.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t LinearNorm::flops(const PairCounter& pairs) const { return linear.flops(pairs) + norm.flops(pairs); }

Bytes LinearNorm::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LinearNorm::shape_form() {
  return {"ROWSxDEPTHxWIDTH",
          std::string(kFunctionWords) + " add residual no_bias",
          {"16x768x768+add", "128x3072x768+add"}};
}

LinearNorm LinearNorm::from_shape(const ParsedShape& text) {
  return {Linear::from_shape(text), layer_norm_of_rows(text, text.sizes[2], text.has("add"))};
}

std::string LinearNorm::shape_text() const { return linear.shape_text() + word_if(bool(norm.residual), "add"); }

CheckHints LinearNorm::check_hints() const { return {.repeats_rows = true}; }

}  // namespace floorline
