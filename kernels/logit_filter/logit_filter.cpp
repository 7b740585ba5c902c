#include "kernels/logit_filter/logit_filter.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t LogitFilter::flops(const PairCounter&) const { return 0; }

Bytes LogitFilter::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LogitFilter::shape_form() { return {"ROWSxWIDTH", "", {"1x50257"}}; }

LogitFilter LogitFilter::from_shape(const ParsedShape& text) {
  return {text.rows_by_width(), ParsedShape::fp32(text.sizes[0], text.sizes[1]), {.top_k = 50, .min_p = 0.05F}};
}

std::string LogitFilter::shape_text() const { return sizes_text(y); }

Fills LogitFilter::seeded_inputs(Random&) const { return {}; }

ElementError LogitFilter::error_bound() const { return formula_error; }

}  // namespace floorline
