#include "kernels/linear_softmax/linear_softmax.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t LinearSoftmax::flops(const PairCounter& pairs) const { return linear.flops(pairs) + softmax.flops(pairs); }

Bytes LinearSoftmax::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LinearSoftmax::shape_form() { return {"ROWSxDEPTHxWIDTH", "log", {"64x128x10+log"}}; }

LinearSoftmax LinearSoftmax::from_shape(const ParsedShape& text) {
  return {Linear::from_shape(text), softmax_of_rows(text, text.sizes[2])};
}

std::string LinearSoftmax::shape_text() const { return linear.shape_text() + word_if(softmax.log, "log"); }

CheckHints LinearSoftmax::check_hints() const { return {.repeats_rows = true}; }

}  // namespace floorline
